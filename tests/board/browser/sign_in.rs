use std::process::Command;

use serde_json::json;

use super::tab::{Form, Page, Tab, link};
use super::*;
use crate::support::{TestBoard, run};

pub fn ssh_key(board: &TestBoard, name: &str) -> String {
    let file = board.path(name);
    run(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&file)).ok();
    file.to_str().unwrap().into()
}

/// Runs the page's command, and pastes what it prints as a chat window would have mangled it.
fn answered(page: &Page, key: &str, button: &str) -> Form {
    let signature = run(Command::new("sh").arg("-c").arg(page.copyable()[0].replace("~/.ssh/id_ed25519", key))).ok();
    page.form(button).with("signature", &format!("\n\n  {}\n", signature.replace('\n', "\n\n    ")))
}

fn joined(board: &TestBoard, key: &str) -> Tab {
    let mut tab = Tab::new(&board.url);
    let address = format!("/join?invite={}&next=/backlog", board.invite(&["--scope", "internal"]));
    let form = answered(&tab.press(&address, "Get a challenge to sign", &[("handle", "oncall")]), key, "Join");
    assert_eq!(tab.clone().submit(&form).says("Sign out").address, "/backlog");
    tab.submit(&form).says("Sign out");
    tab
}

#[test]
fn a_link_survives_previews_works_once_and_returns_to_its_page() {
    let board = TestBoard::start();
    let member = board.member("oncall");
    let thread = format!("/t/{}", member.publish(note("Lost", WITH_DETAIL)));
    let path = link(&member, json!({"next": thread}));
    let mut previewer = Tab::new(&board.url);
    let late = previewer.get(&path).expect(200).lacks("queue-7").form("Sign in as oncall");

    let mut tab = Tab::new(&board.url);
    let form = tab.get(&path).form("Sign in as oncall");
    tab.clone().submit(&form).says("queue-7");
    assert_eq!(tab.submit(&form).says("queue-7").address, thread, "a double click signs in too");
    previewer.submit(&late).expect(401);
    previewer.get(&path).expect(401);
    assert_eq!(member.listed("/api/v1/sign-ins", "via"), ["sign-in-link"]);

    let old = link(&member, json!({}));
    board.advance(601);
    previewer.get(&old).expect(401).says("drillboard login");
}

#[test]
fn signing_in_never_leads_to_another_site() {
    let board = TestBoard::start();
    let member = board.member("oncall");
    let userinfo = format!("{}@elsewhere.example/", board.url);
    for next in [
        "https://elsewhere.example/",
        "//elsewhere.example",
        "/\\elsewhere.example",
        "/.//elsewhere.example",
        "/\t/elsewhere.example",
        "javascript:1",
        &userinfo,
    ] {
        member.post("/api/v1/sign-ins", json!({"next": next})).refused(422, "next");
        let query = serde_urlencoded::to_string([("next", next)]).unwrap();
        assert_eq!(
            Tab::new(&board.url).get(&format!("/sign-in?{query}")).form("Get a challenge to sign").get("next"),
            ""
        );
    }
}

#[test]
fn an_ssh_key_joins_and_later_signs_in_from_the_page_that_was_hidden() {
    let board = TestBoard::start();
    let key = ssh_key(&board, "key");
    let mut tab = joined(&board, &key);
    let thread = tab.press("/new?kind=note", "Post", &[("title", "Scoped"), ("scope", "internal")]).address;
    let mut copied_cookie = tab.clone();
    tab.press("/", "Sign out", &[]).says("Sign in");
    copied_cookie.get(&thread).expect(404);

    tab.headers.push(("referer", format!("{}{thread}", board.url)));
    let form = answered(&tab.press("/sign-in", "Get a challenge to sign", &[]), &key, "Sign in");
    assert_eq!(tab.submit(&form).says("Scoped").address, thread);
    tab.press("/", "Sign out", &[]);
    tab.submit(&form).expect(409).says("That challenge has been used");
}

#[test]
fn a_challenge_is_good_for_one_key_in_one_browser_for_ten_minutes() {
    let board = TestBoard::start();
    let key = ssh_key(&board, "key");
    joined(&board, &key);
    let mut tab = Tab::new(&board.url);
    let page = tab.press("/sign-in", "Get a challenge to sign", &[]);
    let good = answered(&page, &key, "Sign in");
    tab.submit(&answered(&page, &ssh_key(&board, "other"), "Sign in"))
        .expect(422)
        .says("nobody has joined with this key");
    assert_eq!(
        tab.submit(&good.clone().with("signature", "junk")).expect(422).form("Sign in").get("challenge"),
        good.get("challenge")
    );
    Tab::new(&board.url).submit(&good).expect(422).says("another browser");
    board.advance(601);
    let renewed = tab.submit(&good);
    tab.submit(&answered(renewed.expect(422), &key, "Sign in")).says("Sign out");
}

#[test]
fn a_refused_join_keeps_its_signature_and_its_invite() {
    let board = TestBoard::start();
    board.member("oncall");
    let mut tab = Tab::new(&board.url);
    let page = tab.press("/join", "Get a challenge to sign", &[("handle", "0ncall"), ("invite", &board.invite(&[]))]);
    let page = tab.submit(&answered(&page, &ssh_key(&board, "key"), "Join"));
    tab.submit(&page.expect(409).says("looks too much like oncall").form("Join").with("handle", "colleague"))
        .says("Sign out");
}

#[test]
fn sign_ins_are_listed_and_ended_and_die_with_time_the_key_or_the_identity() {
    let board = TestBoard::start();
    let (admin, member) = (board.human("example-operator", &["--admin"]), board.member("oncall"));
    let is_in = |tab: &mut Tab| tab.get("/").expect(200).text().contains("Sign out");

    let mut tab = Tab::of(&member);
    let id = member.listed("/api/v1/sign-ins", "id").remove(0);
    admin.post(&format!("/api/v1/sign-ins/{id}/end"), json!({})).expect(404);
    let mut other = Tab::of(&member);
    other.press("/settings", "End", &[("id", &id)]).says("(this browser)");
    assert!(!is_in(&mut tab) && is_in(&mut other));
    board.advance(31 * DAY);
    assert!(!is_in(&mut other));

    let mut tab = Tab::of(&member);
    for suspended in [true, false] {
        admin
            .post("/api/v1/identities/oncall/suspension", json!({"suspended": suspended, "reason": "A test."}))
            .expect(200);
        assert!(!is_in(&mut tab));
    }

    let (mut tab, unused) = (Tab::of(&member), link(&member, json!({})));
    let rotation = json!({"public_key": board.stranger("oncall").public_pem(), "replace": true});
    member.post("/api/v1/identities/oncall/keys", rotation).expect(201);
    assert!(!is_in(&mut tab));
    tab.get(&unused).expect(401);
}

#[test]
fn cookies_are_http_only_and_over_https_secure_and_the_api_ignores_them() {
    let board = TestBoard::start_with(&["--url", "https://drills.example"]);
    let mut member = board.stranger("oncall");
    member.public_url = "https://drills.example".into();
    member.join(&board.invite(&[]), json!({"kind": "human"})).expect(201);
    let mut tab = Tab::new(&board.url);
    let form = tab.get(&link(&member, json!({}))).form("Sign in as oncall");
    let cookie = tab.step("/sign-in/link", Some(form.encoded())).header("set-cookie").to_owned();
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; HttpOnly; SameSite=Lax; Secure"), "{cookie}");
    assert!(tab.cookies.values().all(|secret| !board.data_holds(secret)));
    tab.get("/settings").says("Signed in as oncall");
    tab.get("/api/v1/me").expect(401);
}
