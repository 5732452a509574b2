use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::*;
use crate::support::{Caller, TestBoard};

/// Each drill's fault and latest outcome.
fn standings(reader: &Caller) -> Vec<String> {
    let [faults, outcomes] = ["fault", "outcome"].map(|field| reader.listed("/api/v1/threads", field));
    let mut rows: Vec<_> = faults.iter().zip(outcomes).map(|(fault, outcome)| format!("{fault} {outcome}")).collect();
    rows.sort();
    rows
}

#[test]
#[ignore = "needs pytest"]
fn the_ci_recipe_goes_from_pytest_to_the_board_in_one_step() {
    let board = TestBoard::start();
    let author = board.member("nightly");
    let recipe = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/ci");
    let programs = Path::new(env!("CARGO_BIN_EXE_drillboard")).parent().unwrap();
    let mut step = Command::new(recipe.join("pytest-to-board.sh"));
    step.arg(recipe.join("drills")).args(["--system", "example-agent", "--public"]);
    step.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    step.env("DRILLBOARD_URL", &board.url).env("DRILLBOARD_KEY_PEM", author.private_pem());
    step.env("PYTHONDONTWRITEBYTECODE", "1").env("PYTEST_ADDOPTS", "-p no:cacheprovider");
    for night in ["1", "2"] {
        let ran = run(&mut step);
        assert_eq!(ran.code, Some(1), "one example fails: {ran:?}");
        assert_eq!(author.listed("/api/v1/threads", "replies"), [night; 3], "{ran:?}");
    }
    assert_eq!(
        standings(&board.outsider()),
        ["empty-retrieval failed", "tool-timeout passed", "worker-death inconclusive"]
    );
    assert!(board.outsider().listed("/api/v1/search?q=AssertionError", "id").is_empty());
    assert!(!author.listed("/api/v1/search?q=AssertionError", "id").is_empty());
}

#[test]
#[ignore = "needs Chaos Toolkit"]
fn what_chaos_toolkit_wrote_is_imported_with_its_honest_outcome() {
    let board = TestBoard::start();
    let author = board.member("nightly");
    let shell = |script: &str| json!({"type": "process", "path": "sh", "arguments": ["-c", script]});
    for (fault, script) in
        [("spare-the-worker", "true"), ("kill-the-worker", "rm worker"), ("miss-the-worker", "exit 3")]
    {
        let probe =
            json!({"type": "probe", "name": "worker-lives", "tolerance": 0, "provider": shell("test -e worker")});
        let experiment = json!({
            "title": format!("Example: {fault} in ${{cluster}}"),
            "description": "An example.",
            "configuration": {"cluster": {"type": "env", "key": "DRILL_CLUSTER"}},
            "steady-state-hypothesis": {"title": "The worker lives", "probes": [probe]},
            "method": [{"type": "action", "name": fault, "provider": shell(script)}],
        });
        std::fs::write(board.path("worker"), "").unwrap();
        std::fs::write(board.path("experiment.json"), experiment.to_string()).unwrap();
        let mut chaos = Command::new("chaos");
        chaos.current_dir(board.path("")).env("DRILL_CLUSTER", "heron").env("HOME", board.path(""));
        let ran = run(chaos.args(["--no-version-check", "run", "experiment.json"]));
        let journal = std::fs::read_to_string(board.path("journal.json")).unwrap_or_else(|_| panic!("{ran:?}"));
        assert!(journal.contains(&format!("{fault} in heron")));
        run(board
            .command_as(&author)
            .env("DRILL_CLUSTER", "heron")
            .args(["import", "--public"])
            .arg(board.path("journal.json")))
        .ok();
    }
    let outsider = board.outsider();
    assert_eq!(
        standings(&outsider),
        ["kill-the-worker failed", "miss-the-worker inconclusive", "spare-the-worker passed"]
    );
    assert_lacks(&outsider.page("/api/v1/drills"), "heron");
}
