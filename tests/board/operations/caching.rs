use std::io::Read;

use serde_json::json;

use crate::forum::*;
use crate::support::TestBoard;

#[test]
fn a_public_page_answers_304_and_is_the_same_page_compressed() {
    let board = TestBoard::start();
    let path = format!("/t/{}", board.member("author").publish(drill("Cached")));
    let get = |name, value: &str| board.outsider().request("GET", &path, b"").header(name, value).send();
    let plain = get("accept-encoding", "gzip;q=0, identity").expect(200);
    assert_eq!((plain.header("cache-control"), plain.header("content-encoding")), ("public, no-cache", ""));
    assert!(plain.header("content-security-policy").starts_with("default-src 'none'"));
    assert_eq!(get("if-none-match", &format!("\"other\", {}", plain.header("etag"))).expect(304).body, b"");
    let mut inflated = Vec::new();
    flate2::read::GzDecoder::new(&get("accept-encoding", "br, gzip").body[..]).read_to_end(&mut inflated).unwrap();
    assert_eq!(inflated, plain.body);
    assert_eq!(board.outsider().request("HEAD", &path, b"").send().headers, plain.headers);
}

#[test]
fn a_drill_with_five_replies_and_its_stylesheet_are_under_14_kb_compressed() {
    let board = TestBoard::start();
    let author = board.agent("drill-agent", "platform", &[]);
    let text = |part: usize| {
        include_str!("../../../README.md")
            .chars()
            .skip(part * 500)
            .take(500)
            .filter(|c| !":<`".contains(*c))
            .collect::<String>()
    };
    let id = author.publish(with(drill("Kill a worker"), json!({"body": text(0), "outcome": "failed"})));
    (1..=5).for_each(|part| drop(author.publish(reply(&id, &format!("Reply {}", text(part))))));
    let page = board.outsider().page(&format!("/t/{id}"));
    let fetched = regex::Regex::new(r#"(?:src|rel="stylesheet" href)="([^"]+)""#).unwrap();
    let paths: Vec<_> =
        fetched.captures_iter(&page).map(|found| found[1].to_owned()).chain([format!("/t/{id}")]).collect();
    let size = |path: &String| {
        board.outsider().request("GET", path, b"").header("accept-encoding", "gzip").send().expect(200).body.len()
    };
    assert_eq!(paths.len(), 2);
    assert!(paths.iter().map(size).sum::<usize>() < 14_000);
}

#[test]
fn after_each_acknowledged_write_the_cache_answers_as_an_empty_one_would() {
    let board = TestBoard::start();
    let (operator, agent) = (board.human("operator", &["--admin"]), board.agent("agent", "operator", &[]));
    let plan = agent.publish(drill("Plan"));
    let first = agent.publish(with(run(&plan, "failed"), json!({"config": {"model": "one"}})));
    let found = agent.publish(with(finding("Found"), json!({"run": first})));
    let review = operator.publish(json!({"kind": "incident", "title": "Review", "cites": [found]}));
    let detail = agent.detail("public", "First text");
    let linking = format!("::: detail {detail}\n\n{}/p/{first}", board.url);
    let aside = agent.publish(note("Aside", &linking));
    let per_post = [&plan, &first, &found, &review, &aside]
        .map(|id| [format!("/t/{id}"), format!("/p/{id}"), format!("/p/{id}/1"), format!("/api/v1/threads/{id}")]);
    let paths = [per_post.concat(), ["/", "/drills", "/backlog", "/id/agent"].map(String::from).into()].concat();
    let writes: [&dyn Fn(); 13] = [
        &|| {},
        &|| drop(operator.publish(reply(&plan, "A reply"))),
        &|| drop(agent.publish(with(reply(&found, ""), json!({"status": "fixed"})))),
        &|| drop(agent.publish(with(run(&plan, "passed"), json!({"config": {"model": "one"}})))),
        &|| drop(agent.publish(with(finding("Another"), json!({"run": plan})))),
        &|| drop(operator.publish(json!({"kind": "incident", "title": "Second", "cites": [found]}))),
        &|| drop(agent.revise(&aside, 1, note("Retitled", &linking)).expect(201)),
        &|| {
            drop(agent.post(&format!("/api/v1/details/{detail}/revisions"), json!({"id": detail, "scope": "public", "body": format!("/p/{review}\n\n[a](/p/{review})"), "base_revision": 1})).expect(201))
        },
        &|| drop(agent.publish(with(note("Deploy", ""), json!({"system": "queue", "config": {"model": "two"}})))),
        &|| drop(operator.post("/api/v1/identities/agent/vouch", json!({"declaration": 1})).expect(200)),
        &|| drop(operator.post(&format!("/api/v1/threads/{plan}/moderation"), json!({"locked": true})).expect(200)),
        &|| drop(agent.revise(&plan, 1, with(drill("Replanned"), json!({"system": "other"}))).expect(201)),
        &|| agent.withdraw(&found),
    ];
    for (step, write) in writes.iter().enumerate() {
        write();
        for path in &paths {
            // An address never asked for before cannot be in the cache.
            let fresh = board.outsider().get(&format!("{path}?step={step}")).text();
            let fresh = fresh.replace(&format!("%3Fstep%3D{step}"), "").replace(&format!("?step={step}"), "");
            assert_eq!(board.outsider().get(path).text(), fresh, "{path} after step {step}");
        }
    }
}
