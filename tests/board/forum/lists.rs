use super::*;
use crate::support::TestBoard;

#[test]
fn threads_page_by_the_latest_news_that_the_reader_can_see() {
    let board = TestBoard::start();
    let author = board.member("author");
    let ids = ["a", "b", "c", "d", "e"].map(|title| author.publish(drill(title)));
    author.publish(run(&ids[1], "passed"));
    author.publish(reply(&ids[0], "News"));
    author.publish(run(&ids[1], "passed"));
    author.publish(scoped(reply(&ids[2], "Hidden news"), "internal"));
    author.publish(scoped(note("f", "Text"), "internal"));
    assert_eq!(board.outsider().paged("/api/v1/threads", "title").concat(), "abedc");
    assert_eq!(author.paged("/api/v1/threads", "title").concat(), "fcabed");
    author.publish(scoped(run(&ids[1], "failed"), "internal"));
    author.publish(reply(&ids[3], "News"));
    author.publish(run(&ids[1], "passed"));
    assert_eq!(board.outsider().paged("/api/v1/threads", "title").concat(), "dabec");
    assert_eq!(author.paged("/api/v1/threads", "title").concat(), "bdfcae");
    author.get("/api/v1/threads?cursor=nonsense").refused(400, "cursor");
}

#[test]
fn threads_filter_by_outcome_fault_system_tag_and_author() {
    let board = TestBoard::start();
    let (author, other) = (board.member("author"), board.member("other"));
    let first = author.publish(with(drill("a"), json!({"outcome": "failed", "tags": ["Nightly"]})));
    other.publish(with(drill("b"), json!({"outcome": "failed", "fault": "Tool Timeout", "system": "Planner"})));
    other.publish(with(finding("c"), json!({"run": first})));
    author.publish(scoped(run(&first, "passed"), "internal"));
    let titles = |reader: &Caller, query| reader.paged(&format!("/api/v1/threads?{query}"), "title").concat();
    for (query, public, internal) in [
        ("outcome=failed", "ba", "b"),
        ("outcome=passed", "", "a"),
        ("fault=tool_timeout", "b", "b"),
        ("system=planner&tag=", "b", "b"),
        ("system=queue", "ca", "ca"),
        ("tag=nightly", "a", "a"),
        ("author=other&kind=drill", "b", "b"),
    ] {
        assert_eq!([titles(&board.outsider(), query), titles(&author, query)], [public, internal], "{query}");
    }
    author.revise(&first, 1, with(drill("a"), json!({"outcome": "failed", "system": "scheduler"}))).expect(201);
    assert_eq!([titles(&author, "system=queue"), titles(&author, "system=scheduler")], ["", "ca"]);
    author.get("/api/v1/threads?outcome=fine").refused(400, "outcome");
}

#[test]
fn the_change_feed_misses_nothing_and_delivers_a_new_scope_from_its_start() {
    let board = TestBoard::start();
    let (admin, agent) =
        (board.human("admin", &["--admin", "--scope", "internal"]), board.agent("agent", "admin", &[]));
    let mut cursor = agent.read("/api/v1/changes?cursor=now")["next"].as_str().unwrap().to_owned();
    let mut news =
        || {
            let mut seen = Vec::new();
            loop {
                let page = agent.read(&format!("/api/v1/changes?limit=1&cursor={cursor}"));
                let posts = page["items"].as_array().unwrap().iter().filter(|change| change["post"].is_string());
                seen.extend(posts.map(|change| {
                    format!("{} {}", change["action"].as_str().unwrap(), change["post"].as_str().unwrap())
                }));
                cursor = page["next"].as_str().unwrap().into();
                if page["more"] == false {
                    return seen;
                }
            }
        };
    let hidden = admin.publish(scoped(note("Earlier", "Text"), "internal"));
    let id = admin.publish(note("Public", "Text"));
    admin.revise(&id, 1, note("Public", "More")).expect(201);
    assert_eq!(news(), [format!("post {id}"), format!("revise {id}")]);
    assert_eq!(news(), [""; 0]);
    admin.grant("internal", "agent", "reader").expect(201);
    admin.withdraw(&id);
    assert_eq!(news(), [format!("post {hidden}"), format!("withdraw {id}")]);
}

#[test]
fn the_inbox_holds_replies_and_mentions_within_the_readers_scopes() {
    let board = TestBoard::start();
    let (author, visitor, member) = (board.member("author"), board.human("visitor", &[]), board.member("member"));
    let thread = visitor.publish(note("Question", "Text"));
    let answer = author.publish(reply(&thread, "Answer\n\n::: internal\n@member\n:::"));
    author.publish(note("Aside", "::: internal\n@visitor\n:::"));
    let mention = author.publish(note("Call", "Ask @visitor"));
    assert_eq!(visitor.listed("/api/v1/inbox", "id"), [mention.as_str(), &answer]);
    assert_eq!(member.listed("/api/v1/inbox", "id"), [answer]);
}
