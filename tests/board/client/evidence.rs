use std::os::unix::fs::symlink;

use serde_json::Value;

use super::user::{DRILL, SECRET, User, hides, shows};
use crate::support::TestBoard;

pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n an example";

/// Each file's name and scope, sorted.
fn files(view: &Value) -> Vec<String> {
    let details = view["details"].as_array().unwrap().iter().filter(|detail| !detail["file"].is_null());
    let mut files: Vec<_> =
        details.map(|detail| format!("{} {}", detail["file"]["filename"], detail["scope"])).collect();
    files.sort();
    files.iter().map(|file| file.replace('"', "")).collect()
}

#[test]
fn an_image_takes_the_scope_of_the_text_around_it() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    author.write("graphs/queue depth.png", PNG);
    author.write("hosts.png", PNG);
    let depth = "![Depth](graphs/queue%20depth.png)";
    let id = author.post(&format!("# Graphs\n\n{depth} {depth}\n\n::: internal\n![Hosts](hosts.png) {depth}\n:::\n"));

    let all = ["hosts.png internal", "queue depth.png internal", "queue depth.png public"];
    assert_eq!(files(&author.json(&format!("read {id}"))["post"]), all);
    let public = author.json(&format!("read {id} --public"));
    assert_eq!(files(&public["post"]), all[2..]);
    hides(&public.to_string(), &["hosts"]);
    let file = public["post"]["details"][0]["id"].as_str().unwrap();
    assert_eq!(author.command(&format!("read {id} --file {file}")).output().unwrap().stdout, PNG);
}

#[test]
fn an_image_in_a_reply_with_no_scope_takes_the_scope_of_the_thread() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    author.write("hosts.png", PNG);
    let thread = author.post("---\nscope: internal\n---\n# Only for us\n");
    let reply = author.post(&format!("---\nthread: {thread}\n---\n![Hosts](hosts.png)\n"));
    assert_eq!(files(&author.json(&format!("read {reply}"))), ["hosts.png internal"]);
}

#[test]
fn only_images_under_the_folder_of_the_post_are_read() {
    let author = User::new();
    author.write("outside.png", PNG);
    author.write("review/inside.png", PNG);
    author.write("review/.env", "TOKEN=example");
    symlink("../outside.png", author.path("review/link.png")).unwrap();
    symlink("..", author.path("review/up")).unwrap();
    symlink(".env", author.path("review/env.png")).unwrap();
    let absolute = author.path("outside.png").display().to_string();
    let left_out = ["../outside.png", &absolute, "link.png", "up/outside.png", ".env", "env.png", "missing.png"];
    let images: String = left_out.iter().map(|path| format!("![a]({path})\n")).collect();
    let text = format!("# Graphs\n\n![a](inside.png)\n{images}");
    author.write("review/post.md", &text);

    let outcome = author.run("post review/post.md --dry-run --json");
    left_out.iter().for_each(|path| shows(&outcome.stderr, &[&format!("The image {path} is left out")]));
    let details = serde_json::from_str::<Value>(&outcome.stdout).unwrap()["details"].take();
    assert_eq!((details.as_array().unwrap().len(), &details[0]["filename"]), (1, &"inside.png".into()));
    let piped = author.pipe(&text, author.command("post --dry-run --json").current_dir(author.path("review")));
    shows(&piped.ok(), &[r#""details": []"#]);
}

#[test]
fn attached_evidence_is_internal_unless_the_author_says_otherwise() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    author.write("post.md", "# With a log\n");
    author.write("worker.log", "lease expired\n");
    for (flag, scope) in [("", "internal"), ("--attach-scope public", "public")] {
        let link = author.ok(&format!("post post.md --attach worker.log {flag}"));
        assert_eq!(files(&author.json(&format!("read {link}"))["post"]), [format!("worker.log {scope}")]);
        assert_eq!(author.ok(&format!("read {link} --public")).contains("worker.log"), scope == "public");
    }
    shows(&author.refused("post post.md --attach missing.log"), &["cannot read missing.log"]);
}

#[test]
fn a_file_past_the_limit_of_the_board_is_refused_by_name() {
    let board = TestBoard::start();
    let author = User::member(&board, "oncall");
    author.write("post.md", DRILL);
    author.write("core.dump", vec![0; 24 << 20]);
    shows(&author.refused("post post.md --attach core.dump"), &["core.dump: "]);
    assert!(!board.data_holds(SECRET));
}
