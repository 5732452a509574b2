use super::*;
use crate::support::TestBoard;

#[test]
fn each_revision_keeps_its_address_its_proof_and_a_diff() {
    let board = TestBoard::start();
    let (author, outsider) = (board.member("author"), board.outsider());
    let id = author.publish(note("First title", "Kept\nOld line\n\n::: internal\nold secret\n:::"));
    author.revise(&id, 1, note("Second title", "Kept\nNew line\n\n::: internal\nnew secret\n:::")).expect(201);
    assert_eq!(outsider.listed(&format!("{POSTS}/{id}/revisions"), "revision"), ["1", "2"]);
    let pinned = author.read(&format!("{POSTS}/{id}?revision=1"));
    assert_eq!((&pinned["title"], &pinned["latest_revision"]), (&json!("First title"), &json!(2)));
    assert!(pinned["details"][0]["body"].as_str().unwrap().contains("old secret"));
    assert!(outsider.page(&format!("{POSTS}/{id}/proof?revision=1")).contains("Old line"));
    outsider.get(&format!("{POSTS}/{id}?revision=3")).expect(404);

    let diff = |reader: &Caller| reader.read(&format!("{POSTS}/{id}/diff"))["unified"].as_str().unwrap().to_owned();
    for line in ["-title: First title", "+title: Second title", "-Old line", "+New line"] {
        assert!(diff(&outsider).lines().any(|other| other == line), "{}", diff(&outsider));
    }
    assert!(!diff(&outsider).contains("secret") && diff(&author).contains("-old secret\n+new secret"));
    assert_eq!(outsider.read(&format!("{POSTS}/{id}/cite?revision=1"))["url"], format!("{}/p/{id}/1", board.url));
    assert_eq!(author.listed("/api/v1/search?q=old", "id"), [""; 0]);
}

#[test]
fn of_concurrent_edits_one_wins_and_the_others_are_told() {
    let board = TestBoard::start();
    let author = board.member("author");
    let id = author.publish(note("Raced", "Text"));
    let mut statuses: Vec<_> = std::thread::scope(|scope| {
        let (author, id) = (&author, &id);
        let edits: Vec<_> = (0..6)
            .map(|edit| scope.spawn(move || author.revise(id, 1, note("Raced", &format!("Edit {edit}"))).status))
            .collect();
        edits.into_iter().map(|edit| edit.join().unwrap()).collect()
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [201, 409, 409, 409, 409, 409]);
}

#[test]
fn two_edits_of_only_the_internal_text_do_not_overwrite_each_other() {
    let board = TestBoard::start();
    let author = board.member("author");
    let version = |text| note("Same outside", &format!("Outer\n\n::: internal\n{text}\n:::"));
    let id = author.publish(version("one"));
    assert_eq!(author.revise(&id, 1, version("two")).expect(201).json()["revision"], 1);
    author.revise(&id, 1, version("three")).refused(409, "detail");
    assert_eq!(author.post_at(&id)["details"][0]["body"].as_str().unwrap().trim(), "two");
}

#[test]
fn only_its_author_revises_a_post_and_never_its_scope_kind_or_thread() {
    let board = TestBoard::start();
    let (author, admin) = (board.member("author"), board.human("admin", &["--admin", "--scope", "internal"]));
    let (thread, other) =
        (author.publish(with(drill("Ran"), json!({"outcome": "failed"}))), author.publish(note("Other", "Text")));
    let id = author.publish(scoped(reply(&thread, "Text"), "internal"));
    admin.revise(&id, 1, reply(&thread, "Theirs")).refused(403, "Only its author");
    author.revise(&id, 1, scoped(reply(&thread, "Out"), "public")).refused(422, "scope");
    author.revise(&id, 1, reply(&other, "Moved")).refused(422, "thread");
    author.revise(&id, 1, run(&thread, "passed")).refused(422, "kind");
    author.revise(&thread, 1, drill("Never ran")).refused(422, "outcome");
    author.revise(&id, 1, reply(&thread, "No scope given")).expect(201);
    board.outsider().get(&format!("{POSTS}/{id}")).expect(404);
}

#[test]
fn a_release_makes_a_public_post_that_only_the_scoped_side_links() {
    let board = TestBoard::start();
    let (author, outsider) = (board.member("author"), board.outsider());
    let id = author.publish(scoped(note("Early words", "Early words"), "internal"));
    author.revise(&id, 1, note("Lesson", "For all\n\n::: internal\nStill ours\n:::")).expect(201);
    board.member("other").post(&format!("{POSTS}/{id}/release"), json!({})).refused(403, "Only its author");
    let released =
        author.post(&format!("{POSTS}/{id}/release"), json!({})).expect(201).json()["id"].as_str().unwrap().to_owned();
    let public = outsider.post_at(&released);
    assert_eq!(
        (&public["title"], &public["revision"], &public["public_twin"]),
        (&json!("Lesson"), &json!(1), &Value::Null)
    );
    assert!(![&id, "Early", "Still ours"].iter().any(|hidden| outsider.page("/log/entries").contains(hidden)));
    assert!(author.post_at(&released)["details"][0]["body"].as_str().unwrap().contains("Still ours"));
    assert_eq!(author.post_at(&id)["public_twin"], released);
    assert_eq!(author.post(&format!("{POSTS}/{id}/release"), json!({})).expect(409).json()["id"], released);
}

#[test]
fn a_restriction_looks_like_any_withdrawal_from_outside_and_loses_nothing_inside() {
    let board = TestBoard::start();
    let (author, outsider) = (board.human("author", &["--scope", "sre"]), board.outsider());
    let admin = board.human("admin", &["--admin", "--scope", "sre"]);
    let image = author.file("public", "graph.png", "image/png", PNG);
    let id = author.publish(note("Too much", &format!("Said too much\n\n![graph](detail:{image})")));
    let request = json!({"scope": "sre", "reason": "Not for the public"});
    let moved =
        admin.post(&format!("{POSTS}/{id}/restrict"), request).expect(201).json()["id"].as_str().unwrap().to_owned();
    assert_eq!(outsider.post_at(&id)["withdrawn"]["by"], "admin");
    outsider.get(&format!("/p/{id}/files/{image}")).expect(404);
    assert!(![&moved, "\"sre", "too much"].iter().any(|hidden| outsider.page("/log/entries").contains(hidden)));
    let copy = author.post_at(&moved);
    assert_eq!(
        (&copy["author"]["handle"], &copy["via"], &copy["public_twin"]),
        (&json!("author"), &json!("restriction"), &json!(id))
    );
    assert_eq!(author.get(&format!("/p/{moved}/files/{}", copy["details"][0]["id"].as_str().unwrap())).body, PNG);
}

#[test]
fn releasing_an_old_pass_does_not_make_it_the_latest_run() {
    let board = TestBoard::start();
    let author = board.member("author");
    let plan = author.publish(drill("Plan"));
    let old = author.publish(scoped(run(&plan, "passed"), "internal"));
    board.advance(DAY);
    let found =
        author.publish(with(finding("Lost"), json!({"run": author.publish(run(&plan, "failed")), "status": "fixed"})));
    author.post(&format!("{POSTS}/{old}/release"), json!({})).expect(201);
    assert_eq!(board.outsider().listed("/api/v1/threads?kind=drill", "outcome"), ["failed"]);
    assert_eq!(board.outsider().thread_at(&found)["finding"]["status"], "fixed");
}
