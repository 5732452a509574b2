//! The drills in `tests/drills`, each on a throwaway board of its own, reporting to one that stays whole.

use super::rig::{Rig, repository};
use crate::support::TestBoard;

#[test]
#[ignore = "needs Python with requests-http-signature"]
fn the_board_passes_its_own_drills() {
    let board = TestBoard::start();
    let rig = Rig::on(&board, &board.member("oncall"));
    rig.run(&format!("run {}", repository("tests/drills"))).ok();
    assert_eq!(board.outsider().listed("/api/v1/threads?system=drillboard", "outcome"), ["passed"; 8]);
}

#[test]
#[ignore = "needs Python with requests-http-signature"]
fn the_full_disk_drill_also_passes_where_nothing_can_be_mounted() {
    let drill = repository("tests/drills/a-full-disk-refuses-writes-until-there-is-room.toml");
    let report = Rig::new().with("NO_MOUNT", 1).run(&format!("run --json {drill}")).assert_outcome("passed", "");
    assert!(report["timeline"].as_str().unwrap().contains("a file-size limit stands in"));
}
