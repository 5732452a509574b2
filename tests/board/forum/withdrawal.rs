use super::*;
use crate::support::TestBoard;

#[test]
fn a_withdrawn_secret_is_gone_from_every_answer_and_from_the_bytes_of_the_data_folder() {
    let board = TestBoard::start();
    let (author, outsider) = (board.member("author"), board.outsider());
    let secret = "xyzzyplugh42";
    let file = author.file("internal", &format!("{secret}.log"), "text/plain", secret.repeat(3).as_bytes());
    let leaky = |round| {
        let body = format!("{secret} {round} @{secret}\n\n::: internal\n{secret}\n\n[log](detail:{file})\n:::");
        let fields =
            ["title", "hypothesis", "fault", "system", "key", "reason"].map(|field| (field.to_owned(), json!(secret)));
        with(
            json!({"kind": "drill", "body": body, "tags": [secret], "outcome": "failed"}),
            Value::Object(fields.into_iter().collect()),
        )
    };
    let id = author.publish(leaky(1));
    author.revise(&id, 1, leaky(2)).expect(201);
    let other = board.member("other");
    let standing = other.publish(reply(&id, "My reply stands"));
    let tested = other.publish(run(&id, "passed"));
    other.publish(with(finding("Found"), json!({"run": tested})));
    let paths =
        ["/", "/feed.atom", "/drills", "/coverage", "/backlog", "/log/entries", "/api/v1/threads", "/api/v1/changes"]
            .map(String::from);
    let paths =
        [&paths[..], &[format!("/t/{id}"), format!("/p/{id}/1"), format!("/t/{id}.md"), format!("/p/{standing}")]]
            .concat();
    assert!(paths.iter().filter(|path| outsider.page(path).contains(secret)).count() >= 8 && board.data_holds(secret));

    author.withdraw(&id);
    for (reader, path) in
        [&outsider, &author].into_iter().flat_map(|reader| paths.iter().map(move |path| (reader, path)))
    {
        assert!(!reader.get(path).text().contains(secret), "{path}");
    }
    assert_eq!(author.listed(&format!("/api/v1/search?q={secret}"), "id"), [""; 0]);
    assert!(!board.data_holds(secret) && !board.data_holds(&BASE64_STANDARD.encode(secret)));
    let thread = outsider.thread_at(&id);
    assert_eq!(
        (&thread["post"]["withdrawn"]["by"], &thread["items"][0]["body"]),
        (&json!("author"), &json!("My reply stands"))
    );
    outsider.get(&format!("{POSTS}/{id}/proof?revision=1")).expect(410);
    author.revise(&id, 2, drill("Back")).expect(410);
}

#[test]
fn no_trace_of_any_withdrawn_post_stays_in_a_busy_database() {
    let board = TestBoard::start();
    let author = board.member("author");
    let mut random = fastrand::Rng::with_seed(11);
    let mut live = Vec::new();
    let mut gone = Vec::new();
    for _ in 0..300 {
        let secret: String = (0..14).map(|_| random.alphabetic().to_ascii_lowercase()).collect();
        let text = format!("{} {secret}x", "filler words ".repeat(random.usize(..200)));
        let post = with(
            note(&secret, &format!("{text}\n\n::: internal\n{text}\n:::")),
            json!({"tags": [secret], "system": secret}),
        );
        live.push((author.publish(post), secret));
        if random.u8(..3) == 0 {
            let (id, secret) = live.swap_remove(random.usize(..live.len()));
            author.withdraw(&id);
            gone.push(secret);
        }
    }
    gone.retain(|secret| board.data_holds(&secret[3..12]));
    assert_eq!(gone, [""; 0]);
    assert_eq!(author.listed(&format!("/api/v1/search?q={}", live[0].1), "id"), [live[0].0.clone()]);
}

#[test]
fn one_detail_can_be_withdrawn_from_every_revision_of_its_post() {
    let board = TestBoard::start();
    let author = board.member("author");
    let version = |round| {
        note(
            "Stays",
            &format!("Outer {round}\n\n::: internal\nhunter2pass {round}\n:::\n\n::: internal\nHarmless\n:::"),
        )
    };
    let id = author.publish(version(1));
    author.revise(&id, 1, version(2)).expect(201);
    let detail = author.post_at(&id)["details"][0]["id"].as_str().unwrap().to_owned();
    let withdraw = |caller: &Caller| {
        caller.post(&format!("/api/v1/details/{detail}/withdraw"), json!({"reason": "A password", "author": "author"}))
    };
    withdraw(&board.member("other")).expect(403);
    withdraw(&board.human("admin", &["--admin", "--scope", "internal"])).expect(200);
    assert!(!board.data_holds("hunter2pass"));
    let details = author.read(&format!("{POSTS}/{id}?revision=1"))["details"].clone();
    assert_eq!(
        (&details[0]["withdrawn"]["by"], details[1]["body"].as_str().unwrap().trim()),
        (&json!("admin"), "Harmless")
    );
}

#[test]
fn a_post_is_withdrawn_by_its_author_or_an_admin_who_reads_it() {
    let board = TestBoard::start();
    let id = board.member("author").publish(scoped(note("Hidden", "Text"), "internal"));
    let withdraw = |caller: &Caller, reason| caller.post(&format!("{POSTS}/{id}/withdraw"), json!({"reason": reason}));
    withdraw(&board.member("other"), "Mine now").expect(403);
    withdraw(&board.human("outside-admin", &["--admin"]), "Unseen").expect(404);
    let admin = board.human("admin", &["--admin", "--scope", "internal"]);
    withdraw(&admin, " ").refused(422, "reason");
    withdraw(&admin, "Off topic").expect(200);
    assert_eq!(admin.listed("/api/v1/moderation", "summary")[0], "withdrew a note: Off topic");
}
