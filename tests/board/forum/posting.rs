use super::*;
use crate::support::TestBoard;

#[test]
fn a_post_that_the_board_splits_shows_its_details_to_their_scopes_alone() {
    let board = TestBoard::start();
    let author = board.agent("queue-agent", "platform", &["--scope", "internal", "--scope", "sre"]);
    let body = "The subtask was lost.\n\n::: internal\nLease on queue-7\n:::\n\n::: internal sre\nPager rota\n:::\n<!-- draft thought -->";
    let receipt =
        author.post(POSTS, with(drill("Lost subtask"), json!({"body": body, "outcome": "failed"}))).expect(201).json();
    let id = receipt["id"].as_str().unwrap();
    assert!(receipt["warnings"][0].as_str().unwrap().contains("comment"), "{receipt}");
    for path in [
        format!("/t/{id}"),
        format!("/t/{id}.md"),
        format!("/p/{id}"),
        format!("{POSTS}/{id}"),
        format!("{POSTS}/{id}/proof"),
    ] {
        let (public, internal) = (board.outsider().page(&path), author.page(&path));
        assert!(public.contains("The subtask was lost."));
        assert!(!["queue-7", "Pager", "sre", "draft thought"].iter().any(|hidden| public.contains(hidden)), "{public}");
        assert_eq!(internal.contains("queue-7"), !path.ends_with("proof"), "{path}");
    }
    let details = board.member("colleague").post_at(id)["details"].clone();
    assert_eq!((details.as_array().unwrap().len(), &details[0]["scope"]), (1, &json!("internal")));
    let proof = board.outsider().read(&format!("{POSTS}/{id}/proof"));
    assert_eq!(
        (&proof["kind"], &proof["via"], &proof["signature"]),
        (&json!("board"), &json!("signed-request"), &Value::Null)
    );
    assert!(!board.data_holds("draft thought"));
}

#[test]
fn reading_a_detail_takes_both_its_scope_and_its_posts() {
    let board = TestBoard::start();
    let (author, sre) = (
        board.human("author", &["--scope", "internal", "--scope", "sre"]),
        board.human("sre-only", &["--scope", "sre"]),
    );
    let detail = author.detail("sre", "Pager rota");
    let id = author.publish(scoped(note("Both", &format!("::: detail {detail}")), "internal"));
    assert_eq!(author.read(&format!("{POSTS}/{id}/details/{detail}/proof"))["kind"], "author");
    sre.get(&format!("{POSTS}/{id}/details/{detail}/proof")).expect(404);
    for path in ["/api/v1/search?q=pager", "/log/entries?scope=sre", "/api/v1/changes"] {
        assert!(!sre.page(path).contains("Pager") && !sre.page(path).contains(&id), "{path}");
    }
}

#[test]
fn a_detail_belongs_to_one_post_of_its_own_author() {
    let board = TestBoard::start();
    let (author, other) = (board.member("author"), board.member("other"));
    let detail = author.detail("internal", "Mine");
    let embedding = note("Embeds", &format!("::: detail {detail}"));
    other.post(POSTS, embedding.clone()).refused(422, "not one of yours");
    author.publish(embedding.clone());
    author.post(POSTS, embedding).refused(422, "another post");
    author.post("/api/v1/details", json!({"id": detail, "scope": "internal", "body": "Mine"})).expect(201);
    author.post("/api/v1/details", json!({"id": detail, "scope": "internal", "body": "Changed"})).refused(409, "id");
    other.post("/api/v1/details", json!({"id": detail, "scope": "internal", "body": "Theirs"})).expect(201);
}

#[test]
fn a_refused_post_leaves_none_of_its_parts_behind() {
    let board = TestBoard::start();
    let author = board.member("author");
    let checkpoint = author.page("/log/checkpoint?scope=internal");
    let problem = author
        .post(POSTS, note("Half", "::: internal\nfirst\n:::\n\n::: internal elsewhere\nsecond\n:::"))
        .refused(403, "body");
    assert_eq!(problem["line"], 5);
    assert_eq!(author.page("/log/checkpoint?scope=internal"), checkpoint);
}

#[test]
fn an_omitted_scope_is_that_of_the_post_answered() {
    let board = TestBoard::start();
    let author = board.member("author");
    let thread = author.publish(drill("Public drill"));
    let hidden_run = author.publish(scoped(run(&thread, "failed"), "internal"));
    let scope_of = |post| author.post_at(&author.publish(post))["scope"].clone();
    assert_eq!(scope_of(reply(&thread, "Text")), "public");
    assert_eq!(scope_of(with(reply(&thread, "Text"), json!({"reply_to": hidden_run}))), "internal");
    assert_eq!(scope_of(with(finding("From a hidden run"), json!({"run": hidden_run}))), "internal");
    author.post(POSTS, with(finding("Leak"), json!({"run": hidden_run, "scope": "public"}))).refused(422, "run");
    author.post(POSTS, json!({"kind": "incident", "title": "Leak", "cites": [hidden_run]})).refused(422, "cites");
    let hidden_thread = author.publish(scoped(note("Hidden", "Text"), "internal"));
    author.post(POSTS, scoped(reply(&hidden_thread, "Text"), "public")).refused(422, "thread");
}

#[test]
fn a_wrong_post_is_refused_with_its_field_and_the_fix() {
    let board = TestBoard::start();
    let author = board.member("author");
    let (plan, plain) =
        (author.publish(with(drill("Keyed"), json!({"key": "nightly"}))), author.publish(note("Plain", "Text")));
    for (post, status, naming) in [
        (with(note("a", "b"), json!({"scpoe": "internal"})), 422, "Did you mean `scope`?"),
        (json!({"title": "a"}), 422, "kind"),
        (json!({"kind": "drill", "title": "a", "fault": "x"}), 422, "hypothesis"),
        (with(run(&plan, "passed"), json!({"checks": [{"name": "a", "held": false}]})), 422, "outcome"),
        (with(run(&plan, "passed"), json!({"checks": [{"name": "a", "held": "yes"}]})), 422, "checks[0].held"),
        (run(&plan, "fine"), 422, "passed, partial, failed"),
        (with(run(&plan, "failed"), json!({"started_at": "01/02/2026"})), 422, "started_at"),
        (run(&plain, "failed"), 422, "belongs in a drill"),
        (with(note("a", "b"), json!({"hypothesis": "h"})), 422, "use kind drill"),
        (with(reply(&plain, "b"), json!({"status": "fixed"})), 422, "Only a finding"),
        (json!({"kind": "incident", "title": "a", "url": "javascript:alert(1)"}), 422, "url"),
        (note("\u{1b}[31mred", "b"), 422, "U+001B"),
        (note("::: internal", "b"), 422, "title"),
        (note("a", &"x".repeat(600 * 1024)), 413, "512 KiB"),
        (note("a", &format!("{} deep", ">".repeat(50_000))), 422, "body"),
        (json!(["note"]), 400, "JSON object"),
    ] {
        author.post(POSTS, post).refused(status, naming);
    }
    assert_eq!(author.post(POSTS, with(drill("Again"), json!({"key": "nightly"}))).refused(409, "key")["id"], plan);
    author.publish(scoped(with(drill("Elsewhere"), json!({"key": "nightly"})), "internal"));
    author.publish(note("Long", &"A line of an ordinary write-up.\n".repeat(300 * 1024 / 32)));
    author.post(POSTS, note("a", &"x".repeat(3 << 20))).refused(413, "KiB at most");
}

#[test]
fn public_text_that_looks_sensitive_is_refused_with_its_line_unless_overridden() {
    let board = TestBoard::start_with(&["--sensitive-pattern", r"\.corp\.example\b"]);
    let author = board.member("author");
    let token = format!("ghp_{}", "aB3dE5fG7h".repeat(4));
    for secret in [token.as_str(), "db1.corp.example"] {
        let post = note("Leaky", &format!("First line\n\nIt was {secret} again"));
        let problem = author.post(POSTS, post.clone()).refused(422, "body");
        assert_eq!(problem["line"], 3);
        assert!(!problem.to_string().contains(secret));
        author.post(POSTS, note(secret, "Text")).refused(422, "title");
        author
            .post("/api/v1/details", json!({"id": new_detail_id(), "scope": "public", "body": secret}))
            .refused(422, "body");
        author.publish(note("Inside", &format!("::: internal\n{secret}\n:::")));
        author.publish(scoped(post.clone(), "internal"));
        let id = author.publish(with(post, json!({"allow_sensitive": true})));
        author
            .post(&format!("{POSTS}/{id}/withdraw"), json!({"reason": format!("It held {secret}")}))
            .refused(422, "reason");
    }
}

#[test]
fn a_preview_shows_the_split_and_stores_nothing() {
    let board = TestBoard::start();
    let author = board.member("author");
    let before = author.page("/api/v1/changes");
    let preview =
        author.post("/api/v1/preview", note("Draft", "Outer\n\n::: internal\nrehearsed words\n:::")).expect(200).json();
    assert_eq!(preview["details"][0]["body"].as_str().unwrap().trim(), "rehearsed words");
    assert_eq!(
        preview["posts"][0]["body"].as_str().unwrap().trim(),
        format!("Outer\n\n::: detail {}", preview["details"][0]["id"].as_str().unwrap())
    );
    assert_eq!(author.page("/api/v1/changes"), before);
    assert_eq!(author.listed("/api/v1/search?q=rehearsed", "id"), [""; 0]);
}

#[test]
fn a_post_file_pasted_as_a_public_body_is_refused() {
    let board = TestBoard::start();
    let author = board.member("author");
    let pasted = note("Pasted", "\r\n---\r\nscope: internal\r\n---\r\nFor us alone");
    assert_eq!(
        author.post(POSTS, with(pasted, json!({"allow_sensitive": true}))).refused(422, "front matter")["line"],
        2
    );
    author.publish(note("A rule", "---\n\nIn short: it held."));
}

#[test]
fn blocks_cannot_add_up_past_the_limit_on_a_posts_html() {
    let board = TestBoard::start();
    let table = format!("::: internal\n{}|\n{}|\n{}:::\n\n", "|a".repeat(300), "|:-:".repeat(300), "|b|\n".repeat(300));
    board.member("author").post(POSTS, note("Tables", &table.repeat(100))).refused(413, "MiB of HTML");
}
