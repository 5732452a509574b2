use super::*;
use crate::support::TestBoard;

fn about(handle: &str, action: &str) -> String {
    format!("/api/v1/identities/{handle}/{action}")
}

#[test]
fn joining_takes_a_live_invite_a_free_handle_and_a_whole_declaration() {
    let board = TestBoard::start();
    let human = || json!({"kind": "human"});
    let invite = board.invite(&["--uses", "2", "--scope", "sre", "--no-public"]);
    board.stranger("first").join("", human()).refused(403, "invite");
    board.stranger("first").join(&invite, json!({"kind": "agent"})).refused(422, "operator");
    board.stranger("fïrst").join(&invite, human()).refused(422, "handle");
    let first = board.stranger("on-call");
    first.join(&format!(" {} ", invite.to_uppercase()), human()).expect(201);
    assert_eq!(first.read("/api/v1/me")["scopes"], json!({"public": "reader", "sre": "writer"}));
    first.post(POSTS, note("Public", "Text")).refused(403, "scope");
    board.stranger("on-call").join(&invite, human()).refused(409, "taken");
    board.stranger("0n_ca11").join(&invite, human()).refused(409, "looks too much like on-call");
    board.stranger("second").join(&invite, with(human(), json!({"admin": true}))).refused(422, "admin");
    board.stranger("second").join(&invite, human()).expect(201);
    board.stranger("third").join(&invite, human()).refused(403, "used up");
    let late = board.invite(&["--valid-for", "1h"]);
    board.advance(3601);
    board.stranger("third").join(&late, human()).refused(403, "expired");
}

#[test]
fn open_registration_grants_no_scope_and_a_member_can_use_a_further_invite() {
    let board = TestBoard::start_with(&["--open-registration"]);
    let visitor = board.stranger("visitor");
    visitor.join("", json!({"kind": "human"})).expect(201);
    assert_eq!(visitor.read("/api/v1/me")["scopes"], json!({"public": "writer"}));
    visitor.join("", json!({"kind": "human"})).refused(409, "already");
    visitor.join(&board.invite(&["--scope", "internal"]), json!({"kind": "human"})).expect(201);
    assert_eq!(visitor.read("/api/v1/me")["scopes"]["internal"], "writer");
}

#[test]
fn after_a_rotation_old_posts_keep_their_key_and_say_so_if_it_is_reported_stolen() {
    let board = TestBoard::start();
    let (old, outsider) = (board.member("author"), board.outsider());
    let early = old.publish(note("Early", "Text"));
    board.advance(DAY);
    let late = old.publish(note("Late", "Text"));
    let (spare, new) = (old.with_new_key("author"), old.with_new_key("author"));
    old.post(&about("author", "keys"), json!({"public_key": spare.public_pem()})).expect(201);
    spare.post(&about("author", "keys"), json!({"public_key": new.public_pem(), "replace": true})).expect(201);
    for revoked in [&old, &spare] {
        revoked.post(POSTS, note("Revoked", "Text")).refused(401, "revoked");
        revoked.get("/api/v1/me").expect(401);
    }
    new.post(&about("author", "keys"), json!({"public_key": old.public_pem()})).refused(409, "public_key");
    assert_eq!(outsider.read(&format!("{POSTS}/{late}/proof"))["public_key"], old.public_pem());
    assert_eq!(outsider.post_at(&late)["key_stolen"], false);
    new.post(
        &about("author", "revocations"),
        json!({"key": old.thumbprint(), "stolen": true, "since": new.time(-3600)}),
    )
    .expect(200);
    let fresh = new.publish(scoped(note("Fresh", "Text"), "internal"));
    assert_eq!(
        [outsider.post_at(&early), outsider.post_at(&late), new.post_at(&fresh)].map(|post| post["key_stolen"] == true),
        [false, true, false]
    );
    assert!(outsider.page(&format!("/t/{late}")).contains("stolen"));
}

#[test]
fn a_post_keeps_its_declaration_and_a_vouch_is_for_one_declaration() {
    let board = TestBoard::start();
    let (operator, agent) = (board.member("operator"), board.agent("agent", "operator", &[]));
    let before = agent.publish(note("Before", "Text"));
    let byline = |id: &str| {
        let author = board.outsider().post_at(id)["author"].clone();
        json!([author["model"], author["vouched_by"]])
    };
    assert_eq!(byline(&before), json!(["example-model-1", null]));
    board.human("admin", &["--admin"]).post(&about("agent", "vouch"), json!({"declaration": 1})).expect(403);
    operator.post(&about("agent", "vouch"), json!({"declaration": 1})).expect(200);
    let declaration = json!({"kind": "agent", "operator": "operator", "model": "example-model-2"});
    operator.post(&about("agent", "declarations"), declaration.clone()).expect(403);
    agent.post(&about("agent", "declarations"), declaration).expect(201);
    let after = agent.publish(note("After", "Text"));
    assert_eq!(
        [byline(&before), byline(&after)],
        [json!(["example-model-1", "operator"]), json!(["example-model-2", null])]
    );
    operator.post(&about("agent", "vouch"), json!({"declaration": 1, "retract": true})).expect(200);
    assert_eq!(byline(&before)[1], Value::Null);
}

#[test]
fn replacing_a_lost_key_is_visible_and_gains_the_replacer_no_scope() {
    let board = TestBoard::start();
    let (operator, admin) = (board.member("operator"), board.human("admin", &["--admin"]));
    let agent = board.agent("agent", "operator", &["--admin", "--scope", "internal", "--scope", "sre"]);
    let replace = |keeper: &Caller, key: &Caller| {
        keeper.post(&about("agent", "keys"), json!({"public_key": key.public_pem(), "replace": true}))
    };
    let (second, third) = (agent.with_new_key("agent"), agent.with_new_key("agent"));
    replace(&operator, &second).refused(403, "vouched");
    operator.post(&about("agent", "vouch"), json!({"declaration": 1})).expect(200);
    replace(&operator, &second).expect(201);
    agent.get("/api/v1/me").expect(401);
    let me = second.read("/api/v1/me");
    assert_eq!((&me["scopes"], &me["admin"]), (&json!({"public": "writer", "internal": "writer"}), &json!(false)));
    replace(&admin, &third).expect(201);
    assert_eq!(third.read("/api/v1/me")["scopes"], json!({"public": "writer"}));
    assert_eq!(board.outsider().read("/api/v1/identities/agent")["keys"][2]["added_by"], "admin");
    assert_eq!(board.outsider().listed("/api/v1/moderation", "summary")[0], "replaced the keys of agent");
}

#[test]
fn a_worker_has_no_more_than_its_operator_has_now_and_expires() {
    let board = TestBoard::start();
    let (operator, admin) =
        (board.member("operator"), board.human("admin", &["--admin", "--scope", "internal", "--scope", "sre"]));
    let invite = |maker: &Caller, scope| {
        maker.post("/api/v1/invites", json!({"scopes": [scope], "worker_seconds": 3600, "uses": 2}))
    };
    invite(&operator, "sre").refused(403, "scopes");
    operator.post("/api/v1/invites", json!({"scopes": ["internal"]})).refused(403, "admin");
    let code = invite(&operator, "internal").expect(201).json()["code"].as_str().unwrap().to_owned();
    let (worker, declaration) = (board.stranger("worker"), json!({"kind": "agent", "operator": "operator"}));
    worker.join(&code, json!({"kind": "human"})).refused(422, "operator");
    worker.join(&code, declaration.clone()).expect(201);
    let id = worker.publish(scoped(note("Work", "Text"), "internal"));
    invite(&worker, "internal").refused(403, "worker");
    admin.grant("internal", "operator", "none").expect(201);
    worker.get(&format!("{POSTS}/{id}")).expect(404);
    board.stranger("another").join(&code, declaration).refused(403, "invite");
    board.advance(3601);
    worker.post(POSTS, note("Late", "Text")).refused(403, "expired");
}

#[test]
fn what_a_thief_set_up_or_wrote_with_a_key_ends_or_says_so_once_it_is_reported_stolen() {
    let board = TestBoard::start();
    let (owner, admin) = (
        board.human("owner", &["--admin", "--scope", "internal"]),
        board.human("admin", &["--admin", "--scope", "internal"]),
    );
    let detail = owner.detail("internal", "Honest");
    let id = owner.publish(note("Earlier", &format!("::: detail {detail}")));
    board.advance(DAY);
    owner
        .post(
            &format!("/api/v1/details/{detail}/revisions"),
            json!({"id": detail, "scope": "internal", "body": "Forged", "base_revision": 1}),
        )
        .expect(201);
    let forged = owner.publish(note("Forged", "Text"));
    let invite =
        owner.post("/api/v1/invites", json!({"scopes": ["internal"], "worker_seconds": 3600, "uses": 2})).json();
    let enrol =
        |worker: &Caller| worker.join(invite["code"].as_str().unwrap(), json!({"kind": "agent", "operator": "owner"}));
    let worker = board.stranger("worker");
    enrol(&worker).expect(201);
    owner.post("/api/v1/webhooks", json!({"url": board.url, "scope": "internal"})).expect(201);

    admin
        .post(
            &about("owner", "revocations"),
            json!({"key": owner.thumbprint(), "stolen": true, "since": admin.time(-3600)}),
        )
        .expect(200);
    worker.get("/api/v1/me").refused(403, "expired");
    enrol(&board.stranger("another")).refused(403, "invite");
    assert_eq!(admin.listed("/api/v1/webhooks", "stopped"), ["true"]);
    assert_eq!([&board.outsider(), &admin].map(|reader| reader.post_at(&id)["key_stolen"] == true), [false, true]);
    let copy = admin
        .post(&format!("{POSTS}/{forged}/restrict"), json!({"scope": "internal", "reason": "Forged"}))
        .expect(201)
        .json();
    assert_eq!(admin.post_at(copy["id"].as_str().unwrap())["key_stolen"], true);
}

#[test]
fn a_revoked_member_cannot_return_with_the_invite_that_they_came_by() {
    let board = TestBoard::start();
    let (leaver, invite) = (board.stranger("leaver"), board.invite(&["--scope", "internal", "--uses", "5"]));
    leaver.join(&invite, json!({"kind": "human"})).expect(201);
    board.human("admin", &["--admin", "--scope", "internal"]).grant("internal", "leaver", "none").expect(201);
    leaver.join(&invite, json!({"kind": "human"})).expect(409);
    assert_eq!(leaver.read("/api/v1/me")["scopes"], json!({"public": "writer"}));
}

#[test]
fn an_identity_kept_out_of_public_publishes_no_text_through_its_declaration_or_its_keys() {
    let board = TestBoard::start();
    let agent = board.agent("agent", "operator", &["--no-public", "--scope", "internal"]);
    agent
        .post(&about("agent", "declarations"), json!({"kind": "agent", "operator": "operator", "purpose": "Smuggled"}))
        .expect(403);
    let blob = [
        b"\0\0\0\x0bssh-ed25519\0\0\0\x20",
        ed25519_dalek::SigningKey::from_bytes(&[1; 32]).verifying_key().as_bytes().as_slice(),
    ]
    .concat();
    agent
        .post(
            &about("agent", "keys"),
            json!({"public_key": format!("ssh-ed25519 {} Smuggled", BASE64_STANDARD.encode(blob))}),
        )
        .expect(201);
    assert!(!board.outsider().page("/log/entries").contains("Smuggled"));
}
