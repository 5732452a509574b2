use super::story::{Story, assert_same};
use super::*;

/// `REBUILD_SEEDS=100` tries more histories.
#[test]
fn a_rebuild_changes_no_byte_that_anyone_can_read() {
    for seed in 0..std::env::var("REBUILD_SEEDS").map_or(2, |seeds| seeds.parse().unwrap()) {
        let mut board = TestBoard::start();
        let story = Story::tell(&board, seed, 120);
        let before = story.readings(&board);
        board.kill();
        tamper(&board, "DELETE FROM activity; DELETE FROM backlog; DELETE FROM posts");
        admin(&board, "rebuild", &[]).ok();
        board.restart();
        assert_same(&before, &story.readings(&board), seed);
        admin(&board, "check", &[]).ok();
    }
}
