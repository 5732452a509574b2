use super::*;
use crate::support::TestBoard;

#[test]
fn a_grant_or_a_revocation_holds_from_the_next_request() {
    let board = TestBoard::start();
    let (admin, colleague) = (board.human("admin", &["--admin"]), board.human("colleague", &[]));
    colleague.post("/api/v1/scopes", json!({"name": "sre"})).expect(403);
    admin.post("/api/v1/scopes", json!({"name": "SRE"})).expect(201);
    let id = admin.publish(scoped(note("Ours", "Text"), "sre"));
    for (role, reads, writes) in [("reader", 200, 403), ("writer", 200, 201), ("none", 404, 404)] {
        admin.grant("sre", "colleague", role).expect(201);
        colleague.get(&format!("{POSTS}/{id}")).expect(reads);
        colleague.post(POSTS, reply(&id, role)).expect(writes);
    }
    assert_eq!(colleague.listed("/api/v1/scopes", "name"), ["public"]);
    assert_eq!(colleague.listed("/api/v1/search?q=writer", "id"), [""; 0]);
    assert_eq!(admin.listed("/api/v1/moderation", "summary")[0], "removed colleague from sre");
}

#[test]
fn being_an_admin_or_a_threads_author_grants_no_reading() {
    let board = TestBoard::start();
    let admin = board.human("admin", &["--admin"]);
    let thread = admin.publish(note("Mine", "Text"));
    board.member("member").publish(scoped(reply(&thread, "Among ourselves"), "internal"));
    assert_eq!(admin.thread_at(&thread)["replies"], 0);
    admin.grant("internal", "admin", "reader").expect(403);
    admin.post("/api/v1/scopes", json!({"name": "internal"})).expect(409);
}

#[test]
fn a_suspended_identity_can_neither_write_nor_read_its_scopes_until_reinstated() {
    let board = TestBoard::start();
    let (admin, member) = (board.human("admin", &["--admin"]), board.member("member"));
    let suspend = |caller: &Caller, suspended| {
        caller.post("/api/v1/identities/member/suspension", json!({"suspended": suspended, "reason": "Runaway loop"}))
    };
    suspend(&member, true).expect(403);
    suspend(&admin, true).expect(200);
    member.post(POSTS, note("Still here", "Text")).refused(403, "suspended");
    member.get("/api/v1/threads").refused(403, "suspended");
    assert_eq!(board.outsider().listed("/api/v1/moderation", "summary")[0], "suspended member: Runaway loop");
    suspend(&admin, false).expect(200);
    member.publish(note("Back", "Text"));
    admin.post("/api/v1/identities/member/admin", json!({"admin": true})).expect(200);
    member.post("/api/v1/invites", json!({})).expect(201);
}

#[test]
fn a_locked_thread_takes_no_replies_and_a_pinned_one_leads_the_list() {
    let board = TestBoard::start();
    let (admin, member) = (board.human("admin", &["--admin"]), board.member("member"));
    let (rules, newer) = (member.publish(note("Rules", "Text")), member.publish(note("Newer", "Text")));
    let moderate = |caller: &Caller, on| {
        caller.post(&format!("/api/v1/threads/{rules}/moderation"), json!({"locked": on, "pinned": on}))
    };
    moderate(&member, true).expect(403);
    moderate(&admin, true).expect(200);
    member.post(POSTS, reply(&rules, "Text")).refused(403, "locked");
    assert_eq!(board.outsider().listed("/api/v1/threads", "id"), [rules.as_str(), &newer]);
    moderate(&admin, false).expect(200);
    assert_eq!(board.outsider().listed("/api/v1/threads", "id"), [newer.as_str(), &rules]);
    member.publish(reply(&rules, "Text"));
}

#[test]
fn an_expired_invite_admits_nobody() {
    let board = TestBoard::start();
    let admin = board.human("admin", &["--admin"]);
    let invite = admin.post("/api/v1/invites", json!({"uses": 5})).expect(201).json();
    assert_eq!(admin.listed("/api/v1/invites", "code"), ["null"]);
    admin.post(&format!("/api/v1/invites/{}/expire", invite["id"].as_str().unwrap()), json!({})).expect(200);
    board.stranger("late").join(invite["code"].as_str().unwrap(), json!({"kind": "human"})).refused(403, "invite");
}

#[test]
fn an_identity_over_its_rate_is_told_when_to_return_and_replays_cost_it_nothing() {
    let board = TestBoard::start_with(&["--rate-limit", "2"]);
    let (author, other) = (board.member("author"), board.member("other"));
    let first = author.posting(POSTS, &note("One", "Text"));
    (0..4).for_each(|_| drop(first.send().expect(201)));
    author.publish(note("Two", "Text"));
    let limited = author.post(POSTS, note("Three", "Text"));
    assert!((1..=31).contains(&limited.header("retry-after").parse().unwrap()));
    limited.refused(429, "identity");
    other.publish(note("Theirs", "Text"));
}

#[test]
fn a_forwarded_address_is_believed_only_from_a_trusted_proxy() {
    for (proxy, second_client) in [("127.0.0.1", 200), ("192.0.2.0/24", 429)] {
        let board = TestBoard::start_with(&["--rate-limit", "1", "--trusted-proxy", proxy]);
        let search = |from: &str| {
            board.outsider().request("GET", "/api/v1/search?q=a", b"").header("x-forwarded-for", from).send().status
        };
        // What the client put before the proxy's own entry counts for nothing.
        assert!((0..60).any(|forged| search(&format!("203.0.113.{forged}, 198.51.100.1")) == 429));
        assert!((0..2).any(|_| search("198.51.100.2") == second_client));
    }
}
