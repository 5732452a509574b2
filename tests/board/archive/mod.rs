//! Backups and repairs, `verify`, `export`, and the deployment recipes.

mod backups;
mod dumps;
mod rebuilding;
mod story;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Caller, Ran, TestBoard, run};

/// `drillboard admin COMMAND --data DATA ARGUMENTS`, run in the test's folder.
fn admin(board: &TestBoard, command: &str, arguments: &[&str]) -> Ran {
    run(board.command().current_dir(board.path("")).args(["admin", command, "--data", "data"]).args(arguments))
}

fn note(author: &Caller, title: &str, body: &str) -> String {
    author.publish(json!({"kind": "note", "title": title, "body": body}))
}

fn withdraw(author: &Caller, id: &str) {
    author.post(&format!("/api/v1/posts/{id}/withdraw"), json!({"reason": "Posted by mistake"})).expect(200);
}

fn view(reader: &Caller, id: &str) -> Value {
    reader.read(&format!("/api/v1/posts/{id}"))
}

fn log_name(board: &TestBoard) -> String {
    board.outsider().page("/log/key").split('+').next().unwrap().into()
}

/// Changes a stopped board's database behind its back.
fn tamper(board: &TestBoard, sql: &str) {
    let database = rusqlite::Connection::open(board.data().join("drillboard.db")).unwrap();
    database.execute_batch(sql).unwrap();
    assert!(database.total_changes() > 0, "{sql} changed nothing");
}

fn copy_folder(from: &Path, to: &Path) {
    run(std::process::Command::new("cp").arg("-a").arg(from).arg(to)).ok();
}
