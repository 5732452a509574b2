//! The examples and the guide, run as their reader would run them.

use super::rig::{Rig, repository};
use crate::support::TestBoard;

/// The careful variant passes and the careless one fails, having printed `mistake`. Both threads are on a board.
fn careful_and_careless(example: &str, mistake: &str) {
    let board = TestBoard::start();
    let agent = board.agent("drill-agent", "example-operator", &["--scope", "internal"]);
    let rig = Rig::on(&board, &agent);
    for (variant, outcome) in [("careful", "passed"), ("careless", "failed")] {
        let ran = rig.run(&format!("run --json {}", repository(&format!("examples/{example}/{variant}.toml"))));
        let thread = ran.assert_outcome(outcome, "")["receipt"]["thread"].as_str().unwrap().to_owned();
        let system = format!("/api/v1/threads?system=example-{variant}-{example}");
        assert_eq!(board.outsider().listed(&system, "outcome"), [outcome]);
        assert_eq!(agent.page(&format!("/api/v1/threads/{thread}")).contains(mistake), variant == "careless");
        assert!(!board.outsider().page(&format!("/api/v1/threads/{thread}")).contains(mistake));
    }
}

#[test]
#[ignore = "needs Python"]
fn a_killed_worker_loses_a_subtask_only_in_the_careless_queue() {
    careful_and_careless("queue", "Done: 5 chapters");
}

#[test]
#[ignore = "needs Python"]
fn empty_retrieval_gets_a_confident_answer_only_from_the_careless_agent() {
    careful_and_careless("agent", "within 90 days");
}

#[test]
#[ignore = "needs Python"]
fn the_guides_drill_passes_and_its_finding_reaches_the_backlog() {
    let guide = include_str!("../../../docs/first-drill.md");
    let block = |language: &str| guide.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap();
    let board = TestBoard::start();
    let rig = Rig::on(&board, &board.member("oncall"));
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/examples"), rig.path("examples")).unwrap();
    rig.write("rate-limit.toml", block("toml"));
    let printed = rig.run("run rate-limit.toml").ok();
    rig.write("finding.md", block("markdown").replace("RUN_LINK", printed.lines().last().unwrap()));
    rig.run("post finding.md").ok();
    assert!(rig.run("backlog").ok().contains("Retry-After"));

    assert_eq!(rig.run("run --due rate-limit.toml").ok(), "");
    rig.run("announce my-agent model=large-2").ok();
    let rig = rig.with("MODEL", "large-2");
    assert!(rig.run("run --due rate-limit.toml").ok().starts_with("passed"));
    assert_eq!(rig.run("run --due rate-limit.toml").ok(), "");
}
