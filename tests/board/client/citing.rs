use serde_json::Value;

use super::user::{DRILL, User, hides, shows};
use crate::support::TestBoard;

const FINDING: &str = "---\nkind: finding\n---\n# Leases never expire\n";

#[test]
fn a_review_gets_the_status_of_each_link_and_fails_on_dead_ones() {
    let board = TestBoard::start();
    let (user, url) = (User::member(&board, "oncall"), &board.url);
    let finding = user.post(FINDING);
    user.write("post.md", format!("{FINDING}\nMore is known.\n"));
    user.ok(&format!("revise {finding} post.md"));
    let drill = user.post(&DRILL.replace("system: queue", "outcome: failed"));
    let gone = user.post("# A mistake\n");
    user.ok(&format!("withdraw {gone} --reason Wrong"));
    let review = format!(
        "# Review\r\nSee [the finding]({url}/p/{finding}/1), <{url}/t/{drill}> and {url}/t/{drill}.\r\n\
         <a href=\"{url}/p/{gone}\">this</a> {url}/p/000000000000 {url}/p/cutshort {url}/p/{finding}/9\r\n\
         https://other.example/p/{finding}\r\n"
    );
    user.write("review.md", format!("\u{feff}{review}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());

    let outcome = user.run("cite review.md --json");
    assert_eq!(outcome.code, Some(3), "{}", outcome.stderr);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let links = report["links"].as_array().unwrap();
    let found: Vec<_> =
        links.iter().map(|link| (link["line"].as_u64().unwrap(), link["status"].as_str().unwrap())).collect();
    assert_eq!(found, [(2, "open"), (2, "failed"), (3, "withdrawn"), (3, "dead"), (3, "dead"), (3, "dead")]);
    shows(&user.run("cite review.md").stdout, &["Leases never expire (finding, public, revised since)"]);
}

#[test]
fn recording_a_review_posts_one_internal_incident_without_its_text() {
    let board = TestBoard::start();
    let user = User::member(&board, "oncall");
    let finding = user.post(FINDING);
    let review = format!("# Lost subtasks\n\nA customer lost work. See {}/p/{finding}\n", board.url);
    user.write("review.md", &review);
    shows(&user.refused("cite review.md --record"), &["--occurred-at"]);
    user.write("review.md", format!("---\nlayout: post\ndate: 2099-01-01\n---\n{review}"));
    let record = "cite review.md --record --review-url https://wiki.example/inc-1042";
    let incident = user.json(record)["incident"]["id"].take();
    assert_eq!(user.json(record)["incident"]["id"], incident);

    shows(&user.ok("incidents --predicted"), &["Lost subtasks", &finding]);
    let posted = user.ok(&format!("read {incident}"));
    shows(&posted, &["https://wiki.example/inc-1042", "2099-01-01"]);
    hides(&posted, &["customer"]);
    assert_eq!(User::new().count(&format!("incidents --url {}", board.url)), 0);
}

#[test]
fn a_public_incident_cannot_be_recorded_from_a_review_that_links_a_scoped_post() {
    let board = TestBoard::start();
    let user = User::member(&board, "oncall");
    let finding = user.post(&FINDING.replace("kind:", "scope: internal\nkind:"));
    user.write("review.md", format!("# Review\n{}/p/{finding}\n", board.url));
    shows(&user.refused("cite review.md --record --scope public --occurred-at 2026-01-01"), &["cannot cite", &finding]);
}

#[test]
fn a_post_is_cited_by_a_pinned_link() {
    let board = TestBoard::start();
    let user = User::member(&board, "oncall");
    let id = user.post(FINDING);
    let pinned = format!("{}/p/{id}/1", board.url);
    shows(&user.ok(&format!("cite {id}")), &["[Leases never expire", &format!("]({pinned})")]);
    let plain = user.ok(&format!("cite {pinned} --text"));
    shows(&plain, &[&pinned]);
    hides(&plain, &["]("]);
}
