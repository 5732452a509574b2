use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use serde_json::json;

use super::chromium::node;
use super::tab::{Page, Tab};
use super::*;
use crate::support::TestBoard;

/// It stops when its standard input closes.
struct Provider(Child);

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

fn start(more_settings: &str) -> (TestBoard, Provider) {
    let mut provider = Provider(
        node("provider.js").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(),
    );
    let mut printed = BufReader::new(provider.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let issuer =
        printed.find(|line| line.starts_with("http")).expect("the provider starts after `npm ci` in tests/browser");
    let mut board = TestBoard::unstarted(&[]);
    board.invite(&[]);
    let settings = format!(
        "[oidc]\nissuer = '{issuer}'\nclient_id = 'drillboard'\nclient_secret = 'example-secret'\nlabel = 'Example'\n\
         {more_settings}\n[oidc.scopes]\nengineers = ['internal']\nsre = ['sre']"
    );
    std::fs::write(board.data().join("drillboard.toml"), settings).unwrap();
    board.restart();
    writeln!(provider.0.stdin.as_mut().unwrap(), "{}", board.url).unwrap();
    printed.find(|line| line == "ready").unwrap();
    (board, provider)
}

/// Logs in afresh at the provider, and returns the address that it sends the browser back to.
fn callback(tab: &mut Tab, start: &str, login: &str) -> String {
    tab.cookies.retain(|name, _| name.starts_with("drillboard"));
    let interaction = tab.get(start).address;
    let resume =
        tab.step(&format!("{interaction}?login={}", login.replace('+', "%2B")), None).header("location").to_owned();
    tab.step(&resume, None).header("location").to_owned()
}

fn come_back(tab: &mut Tab, login: &str) -> Page {
    let start = tab.get("/sign-in?next=/backlog").link("Sign in with Example");
    let callback = callback(tab, &start, login);
    tab.get(&callback)
}

#[test]
#[ignore = "needs Node"]
fn a_colleague_without_a_key_joins_and_their_scopes_follow_their_groups() {
    let (board, _provider) = start("");
    let thread = format!("/t/{}", board.member("colleague").publish(note("Lost", WITH_DETAIL)));
    let mut tab = Tab::new(&board.url);
    let form = come_back(&mut tab, "On.Call+engineers+sre").form("Join");
    assert_eq!(form.get("handle"), "on-call");
    assert_eq!(tab.submit(&form).address, "/backlog");
    tab.get(&thread).says("queue-7");
    tab.get("/id/on-call").says("rests on the provider");
    let id = tab.press("/new?kind=note", "Post", &[("title", "For sre"), ("scope", "sre")]).post_id();
    tab.get(&format!("/p/{id}/proof")).says("after single sign-on");
    let key = board.stranger("on-call").public_pem();
    tab.press("/id/on-call/manage", "Declare", &[("do", "add-key"), ("public_key", &key)]).expect(403);

    board.advance(13 * 3600);
    tab.get(&thread).says("Sign in").lacks("queue-7");
    assert_eq!(come_back(&mut tab, "On.Call+sre").address, "/backlog");
    tab.get(&thread).says("Sign out").lacks("queue-7");
    tab.get(&format!("/t/{id}")).expect(200);
}

#[test]
#[ignore = "needs Node"]
fn an_existing_identity_is_linked_only_by_its_signed_in_holder() {
    let (board, _provider) = start("");
    let holder = board.member("oncall");
    let mut stranger = Tab::new(&board.url);
    let form = come_back(&mut stranger, "oncall").form("Join");
    stranger.submit(&form).expect(409).says("The handle oncall is taken");
    stranger.submit(&form.clone().with("do", "link")).expect(401);

    let mut tab = Tab::of(&holder);
    let start = tab.get("/settings").link("Link your Example account");
    let address = callback(&mut tab, &start, "holder");
    let link = tab.get(&address).form("Link it to oncall");
    tab.submit(&link.clone().with("claim", form.get("claim"))).expect(401);
    tab.submit(&link).says("Your Example account signs you in here");

    let mut elsewhere = Tab::new(&board.url);
    come_back(&mut elsewhere, "holder").says("Sign out");
    assert_eq!(
        holder.read("/api/v1/me")["scopes"],
        json!({"internal": "writer", "public": "writer"}),
        "an invite's scopes stay"
    );
    tab.sign_in(&holder);
    tab.press("/settings", "Unlink it", &[]).says("Link your Example account");
    elsewhere.get("/").lacks("Sign out");
}

#[test]
#[ignore = "needs Node"]
fn an_answer_from_the_provider_works_once_in_the_browser_that_asked_and_for_the_required_group() {
    let (board, _provider) = start("required_group = 'engineers'");
    let (mut tab, mut other) = (Tab::new(&board.url), Tab::new(&board.url));
    come_back(&mut tab, "visitor+sre").expect(403).says("for the group engineers");

    let address = callback(&mut tab, "/sign-in/provider", "oncall+engineers");
    let own = callback(&mut other, "/sign-in/provider", "other+engineers");
    other.get(&address).expect(401).says("did not begin that sign-in");
    let mut again = tab.clone();
    tab.get(&address).says("Choose a handle");
    again.get(&address).expect(502);

    let code = |address: &str| address.split(['?', '&']).find(|pair| pair.starts_with("code=")).unwrap().to_owned();
    let stolen = callback(&mut tab, "/sign-in/provider", "oncall+engineers");
    other.get(&own.replace(&code(&own), &code(&stolen))).expect(502);
}
