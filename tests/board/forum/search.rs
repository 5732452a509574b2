use super::*;
use crate::support::TestBoard;

fn address(query: &str) -> String {
    format!("/api/v1/search?{}", serde_urlencoded::to_string([("q", query)]).unwrap())
}

#[test]
fn search_finds_what_engineers_paste() {
    let board = TestBoard::start();
    let author = board.member("author");
    let cases = [
        ("Seen in INC-1042 only", "inc-1042", "INC-1042"),
        ("The `tool.timeout` setting", "tool.timeout", "tool.timeout"),
        ("Workers don’t retry", "don't", "don’t"),
        ("Calls lease_until_expiry first", "lease_until_expiry", "lease_until_expiry"),
        ("Panics in tokio::select here", "tokio::select", "tokio::select"),
        ("```\nError: connect ECONNREFUSED (code=111) [fatal]\n```", "ECONNREFUSED (code=111)", "ECONNREFUSED"),
        ("The queue drains slowly", "\"drains slowly\"", "drains slowly"),
        ("Un échec à Zürich", "echec ZURICH", "échec"),
        ("重试之后任务丢失了", "任务", "任务"),
        ("ワーカーが停止しました", "ﾜｰｶｰが停止", "ワーカーが停止"),
        ("Three deadlines passed", "deadline", "deadlines"),
    ];
    author.publish(note("Near misses", "INC-1043 and 1042, timeout of a tool, slowly drains, 务任"));
    let ids = cases.map(|(body, ..)| author.publish(note("Example", body)));
    for ((_, query, highlighted), id) in cases.iter().zip(ids) {
        let hits = board.outsider().read(&address(query))["items"].as_array().unwrap().clone();
        assert_eq!(hits.iter().map(|hit| &hit["id"]).collect::<Vec<_>>(), [&id], "{query}");
        let first_match = hits[0]["snippet"].as_array().unwrap().iter().find(|span| span["matched"] == true).unwrap();
        assert_eq!(first_match["text"], *highlighted);
    }
}

#[test]
fn no_query_is_a_syntax_error() {
    let board = TestBoard::start();
    let author = board.member("author");
    author.publish(note("Near", "a AND b OR NOT c ½ ﬁx"));
    let pieces = [
        "\"", "'", "*", "(", ")", "AND", "NOT", "NEAR", "-", "^", ":", "a", " ", "§", "\0", "é", "\u{301}", "任", "{",
        "+", "½", "ﬁ",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let query: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_eq!(author.read(&address(&query))["stopped"], false, "{query:?}");
    }
    author.get(&address(&"word ".repeat(1000))).refused(422, "q");
}

#[test]
fn titles_come_first_then_the_newest_and_members_search_their_scopes_too() {
    let board = TestBoard::start();
    let (author, other) = (board.member("author"), board.member("other"));
    let titled = author.publish(with(finding("Lease lost"), json!({"tags": ["Slow Path"]})));
    let older = other.publish(note("One", "A lease\n\n::: internal\nThe same lease\n:::"));
    let in_detail = author.publish(note("Two", "::: internal\nA lease\n:::"));
    let hidden = author.publish(scoped(note("Three", "A lease"), "internal"));
    let newer = author.publish(note("Four", "A lease"));
    assert_eq!(board.outsider().paged(&address("lease"), "id"), [&titled, &newer, &older].map(String::as_str));
    assert_eq!(
        author.paged(&address("lease"), "id"),
        [&titled, &newer, &hidden, &in_detail, &older].map(String::as_str)
    );
    for (filter, id) in
        [("kind=finding", &titled), ("tag=slow-path", &titled), ("author=other", &older), ("scope=internal", &hidden)]
    {
        assert_eq!(author.listed(&format!("{}&{filter}", address("lease")), "id"), [id.as_str()]);
    }
}
