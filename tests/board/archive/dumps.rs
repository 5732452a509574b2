use std::fs;

use super::story::{Story, assert_same};
use super::*;

#[test]
fn a_loaded_dump_is_the_same_board_with_its_invites_and_its_record_of_repeats() {
    let mut board = TestBoard::start();
    let story = Story::tell(&board, 1000, 60);
    let request = story.people[0].posting("/api/v1/posts", &json!({"kind": "note", "title": "Once"}));
    let (receipt, invite) = (request.send().expect(201).json(), board.invite(&[]));
    let before = story.readings(&board);
    admin(&board, "dump", &["dump.jsonl"]).ok();
    board.kill();
    fs::remove_dir_all(board.data()).unwrap();
    admin(&board, "load", &["dump.jsonl", "--nothing-lost"]).ok();
    assert_eq!(admin(&board, "dump", &[]).ok(), fs::read_to_string(board.path("dump.jsonl")).unwrap());
    assert!(admin(&board, "load", &["dump.jsonl"]).refused().contains("new folder"));
    board.restart();
    assert_same(&before, &story.readings(&board), 1000);
    assert_eq!(request.send().json(), receipt);
    board.stranger("late").join(&invite, json!({"kind": "human"})).expect(201);
}

#[test]
fn a_dump_that_was_cut_or_edited_loads_nothing_and_one_saved_by_windows_loads() {
    let mut board = TestBoard::start();
    let oncall = board.member("oncall");
    let id = note(&oncall, "Lease", "The lease expired.");
    let (dump, name) = (admin(&board, "dump", &[]).ok(), log_name(&board));
    board.kill();
    fs::remove_dir_all(board.data()).unwrap();
    let lines: Vec<_> = dump.lines().collect();
    let without = |line: usize| [&lines[..line], &lines[line + 1..]].concat().join("\n");
    for (edited, cause) in [
        (without(lines.len() - 1), "cut short"),
        (without(lines.len() - 2), "lines"),
        (dump.replace("expired", "held"), "payload"),
        (dump.replace(r#"\"kind\":\"note\",\"post"#, r#"\"kind\":\"incident\",\"post"#), "signed for"),
        (dump.replace("\"format\":1", "\"format\":2"), "Upgrade"),
        (dump.replace("\"receipts\"", "\"entries\""), "no table"),
        ("title,body\n".into(), "line 1"),
    ] {
        fs::write(board.path("edited"), edited).unwrap();
        let said = admin(&board, "load", &["edited"]).refused();
        assert!(said.contains(cause), "{cause}: {said}");
        assert!(!board.data().join("drillboard.db").exists());
    }
    fs::write(board.path("edited"), format!("\u{feff}{}\r\n", dump.replace('\n', "\r\n"))).unwrap();
    let mut load = board.command();
    run(load
        .args(["admin", "load", "-", "--data"])
        .arg(board.data())
        .stdin(fs::File::open(board.path("edited")).unwrap()))
    .ok();
    board.restart();
    assert_eq!(view(&oncall, &id)["body"], "The lease expired.");
    assert_ne!(log_name(&board), name);
}
