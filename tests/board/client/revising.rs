use super::evidence::PNG;
use super::user::{DRILL, SECRET, User, hides, shows};
use crate::support::TestBoard;

fn public_bytes(board: &TestBoard, id: &str) -> Vec<String> {
    let paths = [format!("/t/{id}"), format!("/api/v1/posts/{id}"), "/log/checkpoint".into()];
    paths.map(|path| User::new().curl(&format!("{}{path}", board.url))).into()
}

#[test]
fn a_change_to_internal_text_or_files_alone_changes_nothing_public() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    author.write("depth.png", PNG);
    author.write("hosts.png", PNG);
    author.write("worker.log", "first");
    let text = DRILL.replace(SECRET, &format!("{SECRET}\n![Hosts](hosts.png)")) + "\n![Depth](depth.png)\n";
    author.write("post.md", &text);
    let id = author.json("post post.md --attach worker.log")["id"].as_str().unwrap().to_owned();
    let before = public_bytes(&board, &id);

    author.write("post.md", text.replace("queue-7", "queue-8"));
    author.write("hosts.png", [PNG, b" redrawn"].concat());
    author.write("worker.log", "the second");
    assert_eq!(author.json(&format!("revise {id} post.md --attach worker.log"))["revision"], 1);
    assert_eq!(public_bytes(&board, &id), before);
    shows(&author.ok(&format!("read {id}")), &["queue-8", "worker.log, 10 bytes", "hosts.png, 27 bytes"]);

    author.write("depth.png", [PNG, b" redrawn"].concat());
    assert_eq!(author.json(&format!("revise {id} post.md --attach worker.log"))["revision"], 2);
}

#[test]
fn the_source_of_any_post_goes_back_unchanged() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    let drill =
        author.post(&DRILL.replace("system: queue", "title: 'On: \"quotes\" # and \\ 日本語'\ntags: [a, 'no']"));
    let run = author.post(&format!(
        "---\nkind: run\nthread: {drill}\noutcome: partial\nreason: \"Two\\nlines\"\nstarted_at: 2026-01-02T03:04:05Z\n\
         config: {{prompt: '1.10'}}\nchecks: [{{name: Taken over, held: false}}]\n---\n"
    ));
    let untitled = author.post(&format!(r#"{{"thread": "{drill}", "body": "Above\n\n## A heading\n\nBelow\n"}}"#));
    for id in [drill, run, untitled] {
        let before = author.json(&format!("read {id}"));
        author.write("source.md", author.ok(&format!("read --source {id}")));
        assert_eq!(author.json(&format!("revise {id} source.md"))["revision"], 1, "{before}");
        assert_eq!(author.json(&format!("read {id}")), before);
    }
    shows(&author.refused("post source.md"), &["drillboard revise"]);
}

#[test]
fn an_edit_of_stale_source_is_refused_and_changes_nothing() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    let id = author.post(DRILL);
    for (old, first, second) in [("queue-7", "queue-8", "queue-9"), ("was lost", "was dropped", "went missing")] {
        let source = author.ok(&format!("read --source {id}"));
        author.write("first.md", source.replace(old, first));
        author.write("second.md", source.replace(old, second).replace("NULL", "unset"));
        author.ok(&format!("revise {id} first.md"));
        author.ok(&format!("revise {id} first.md"));
        shows(&author.refused(&format!("revise {id} second.md")), &["revised after you read it"]);
        let now = author.ok(&format!("read {id}"));
        shows(&now, &[first]);
        hides(&now, &[second, "unset"]);
    }
}

#[test]
fn history_diff_and_pinned_reading_follow_the_revisions() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    let id = author.post(DRILL);
    author.write("post.md", DRILL.replace("was lost", "was dropped"));
    shows(&author.ok(&format!("revise {id} post.md --dry-run")), &["was dropped", "[internal detail]"]);
    assert_eq!(author.count(&format!("history {id}")), 1);
    author.ok(&format!("revise {id} post.md"));

    shows(&author.ok(&format!("history {id}")), &[&format!("/p/{id}/1"), &format!("/p/{id}/2")]);
    shows(&author.ok(&format!("diff {id}")), &["-The subtask was lost.", "+The subtask was dropped."]);
    shows(&author.ok(&format!("read {}/p/{id}/1", board.url)), &["was lost", "revision 1 of 2"]);
    author.write("post.md", DRILL.replace("system: queue", "scope: internal"));
    shows(&author.refused(&format!("revise {id} post.md")), &["post.md:4: scope"]);
}

#[test]
fn withdrawing_erases_one_detail_or_the_whole_post() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    let id = author.post(DRILL);
    let detail = author.json(&format!("read {id}"))["post"]["details"][0]["id"].as_str().unwrap().to_owned();
    shows(&author.ok(&format!("read {id}")), &[&detail]);
    author.ok(&format!("withdraw {id} --detail {detail} --reason 'Named a host'"));
    let rest = author.ok(&format!("read {id}"));
    shows(&rest, &["The subtask was lost.", "[withdrawn detail]"]);
    hides(&rest, &["queue-7"]);

    author.ok(&format!("withdraw {id} --reason 'Wrong board'"));
    let tombstone = author.ok(&format!("read {id}"));
    shows(&tombstone, &["Withdrawn by oncall", "Wrong board"]);
    hides(&tombstone, &["subtask"]);
    shows(&author.refused(&format!("revise {id} post.md")), &["withdrawn"]);
}

#[test]
fn restricting_and_releasing_print_the_link_of_the_new_post() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    let id = author.post(DRILL);
    let scoped = author.ok(&format!("restrict {id} --reason 'Too early'"));
    shows(&author.ok(&format!("read {scoped}")), &["· internal ·", SECRET]);
    author.refused(&format!("read --public {scoped}"));

    let public = User::new().ok(&format!("read {}", author.ok(&format!("release {scoped}"))));
    shows(&public, &["The subtask was lost."]);
    hides(&public, &["queue-7"]);
}
