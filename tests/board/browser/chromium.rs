//! Runs the scripts in tests/browser, after `npm ci` there.

use std::process::Command;

use super::demo::Demo;
use super::sign_in::ssh_key;
use crate::support::{TestBoard, run};

pub fn node(script: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(script).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser"));
    command
}

#[test]
#[ignore = "needs Node and Chromium"]
fn with_javascript_off_a_person_joins_posts_previews_replies_revises_withdraws_and_signs_out() {
    let board = TestBoard::start();
    run(node("journey.js").args([&board.url, &board.invite(&["--scope", "internal"]), &ssh_key(&board, "key")])).ok();
}

#[test]
#[ignore = "needs Node and Chromium"]
fn every_kind_of_page_is_valid_accessible_in_light_and_dark_and_fits_a_phone() {
    let demo = Demo::start();
    run(node("audit.js").arg(&demo.link)).ok();
}
