use super::*;
use crate::support::TestBoard;

#[test]
fn a_run_shows_whether_its_hypothesis_came_first_and_which_revision_it_tested() {
    let board = TestBoard::start();
    let author = board.member("author");
    let tested = |id: &str| {
        let tested = author.post_at(id)["tested"].clone();
        json!([tested["hypothesis_posted"], tested["drill_revision"], tested["hypothesis_changed"]])
    };
    assert_eq!(
        tested(&author.publish(with(drill("After the fact"), json!({"outcome": "passed"})))),
        json!(["after", 1, false])
    );
    let id = author.publish(drill("Planned"));
    let started = |seconds| json!({"started_at": author.time(seconds)});
    assert_eq!(tested(&author.publish(with(run(&id, "passed"), started(-3600)))), json!(["after", 1, false]));
    assert_eq!(tested(&author.publish(run(&id, "passed"))), json!(["unknown", 1, false]));
    board.advance(600);
    let running = author.publish(with(run(&id, "running"), started(-5)));
    board.advance(600);
    author.revise(&id, 1, with(drill("Planned"), json!({"hypothesis": "Something easier"}))).expect(201);
    board.advance(600);
    author.revise(&running, 1, with(run(&id, "passed"), started(0))).expect(201);
    assert_eq!(tested(&running), json!(["before", 1, true]));
    assert_eq!(author.thread_at(&id)["drill"]["state"], "stale");
    assert_eq!(tested(&author.publish(with(run(&id, "passed"), started(0)))), json!(["before", 2, false]));
}

#[test]
fn nightly_passes_fold_away_and_bury_nothing() {
    let board = TestBoard::start();
    let author = board.member("author");
    let id = author.publish(drill("Nightly"));
    for night in 0..60 {
        let warnings = Vec::from_iter((night == 40).then_some("Rollback failed"));
        author.publish(with(
            run(&id, if night == 20 { "failed" } else { "passed" }),
            json!({"warnings": warnings, "title": night.to_string()}),
        ));
    }
    let folded = format!("/api/v1/threads/{id}?repeats=false");
    assert_eq!(author.paged(&folded, "title"), ["0", "20", "21", "40", "59"]);
    let counts: Vec<_> =
        author.read(&folded)["folds"].as_array().unwrap().iter().map(|fold| fold["count"].clone()).collect();
    assert_eq!(counts, [19, 18, 18]);
    assert_eq!(author.paged(&format!("/api/v1/threads/{id}"), "title").len(), 60);
}

#[test]
fn a_withdrawn_run_shows_as_withdrawn_and_never_as_the_pass_before_it() {
    let board = TestBoard::start();
    let (author, outsider) = (board.member("author"), board.outsider());
    let id = author.publish(drill("Honest"));
    let found = author.publish(with(finding("Fixed"), json!({"run": id, "status": "fixed"})));
    author.publish(run(&id, "passed"));
    author.withdraw(&author.publish(run(&id, "failed")));
    assert_eq!(outsider.listed("/api/v1/threads?kind=drill", "outcome"), ["withdrawn"]);
    assert_eq!(outsider.listed("/api/v1/drills", "last_conclusive"), ["null"]);
    assert_eq!(outsider.read("/api/v1/coverage")["systems"][0]["cells"][0]["outcome"], "withdrawn");
    assert_eq!(outsider.thread_at(&found)["finding"]["status"], "fixed");
}

#[test]
fn a_late_report_of_an_old_run_is_not_the_latest_and_flapping_is_called_flaky() {
    let board = TestBoard::start();
    let author = board.member("author");
    let id = author.publish(drill("Flaps"));
    let standing = |outcome, ended| {
        author.publish(with(run(&id, outcome), json!({"ended_at": author.time(ended)})));
        let drill = author.thread_at(&id)["drill"].clone();
        json!([drill["last_conclusive"]["outcome"], drill["trend"]])
    };
    assert_eq!(standing("failed", -100), json!(["failed", null]));
    assert_eq!(standing("passed", -DAY), json!(["failed", "regressed"]));
    assert_eq!(standing("passed", 30 * DAY), json!(["passed", "recovered"]));
    assert_eq!(standing("inconclusive", 0), json!(["passed", "recovered"]));
    assert_eq!(standing("partial", 0), json!(["partial", "flaky"]));
}

#[test]
fn a_run_with_no_declared_fault_covers_nothing() {
    let board = TestBoard::start();
    let author = board.member("author");
    author.publish(with(drill("Imported"), json!({"fault": "undeclared", "outcome": "passed"})));
    let coverage = author.read("/api/v1/coverage");
    assert_eq!(coverage["systems"][0]["cells"], json!(vec![Value::Null; 12]));
    assert_eq!(
        [&coverage["suggestions"][0]["fault"], &coverage["suggestions"][1]["fault"]],
        ["worker-death", "slow-dependency"]
    );
}

#[test]
fn a_finding_changes_by_its_author_its_owner_or_an_admin() {
    let board = TestBoard::start();
    let (author, owner) = (board.member("author"), board.member("owner"));
    let id = author.publish(finding("Lost"));
    let change = |caller: &Caller, fields| caller.post(POSTS, with(reply(&id, ""), fields));
    change(&owner, json!({"status": "invalid"})).refused(403, "its owner");
    change(&author, json!({"owner": "owner", "scope": "internal"})).expect(201);
    change(&owner, json!({"status": "invalid"})).refused(403, "its owner");
    change(&owner, json!({"status": "accepted", "scope": "internal"})).expect(201);
    let note = change(&board.human("admin", &["--admin"]), json!({"severity": "high"})).expect(201).json();
    let standing = |reader: &Caller| {
        json!(["status", "severity", "owner"].map(|field| reader.thread_at(&id)["finding"][field].clone()))
    };
    assert_eq!(
        [standing(&board.outsider()), standing(&author)],
        [json!(["open", "high", null]), json!(["accepted", "high", "owner"])]
    );
    board.human("other-admin", &["--admin"]).withdraw(note["id"].as_str().unwrap());
    assert_eq!(standing(&board.outsider()), json!(["open", null, null]));
}

#[test]
fn the_backlog_is_in_rank_order_for_any_set_of_scopes() {
    let board = TestBoard::start();
    let author = board.human("author", &["--scope", "a", "--scope", "b", "--scope", "c"]);
    let in_two = board.human("in-two", &["--scope", "a", "--scope", "c"]);
    let readers = [board.outsider(), board.human("in-a", &["--scope", "a"]), in_two, author.clone()];
    let mut random = fastrand::Rng::with_seed(5);
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let plan = author.publish(drill("Plan"));
    let mut ids = Vec::new();
    for number in 0..16 {
        let scope = pick(&["public", "public", "public", "a"]);
        let id = author.publish(with(
            finding(&number.to_string()),
            json!({"scope": scope, "run": plan, "severity": pick(&["low", "high"])}),
        ));
        for _ in 0..7 {
            let scope = if scope == "public" { pick(&["public", "a", "b", "c"]) } else { scope };
            author.publish(scoped(
                match pick(&["cite", "rate", "status", "run"]) {
                    "cite" => json!({"kind": "incident", "title": "Outage", "cites": [id]}),
                    "rate" => with(reply(&id, ""), json!({"likelihood": pick(&["low", "high"])})),
                    "status" => with(reply(&id, ""), json!({"status": pick(&["fixed", "open"])})),
                    _ => run(&plan, pick(&["passed", "failed"])),
                },
                scope,
            ));
        }
        ids.push(id);
    }
    for reader in readers {
        let threads =
            ids.iter().map(|id| reader.get(&format!("/api/v1/threads/{id}"))).filter(|answer| answer.status == 200);
        let mut open: Vec<_> = threads
            .map(|answer| answer.json())
            .filter(|thread| ["open", "regressed"].contains(&thread["finding"]["status"].as_str().unwrap()))
            .collect();
        open.sort_by_key(|thread| {
            std::cmp::Reverse((thread["finding"]["risk"].as_u64(), thread["finding"]["incidents"].as_u64()))
        });
        assert!(open.len() > 5);
        assert_eq!(
            reader.paged("/api/v1/backlog", "id"),
            open.iter().map(|thread| thread["id"].as_str().unwrap()).collect::<Vec<_>>()
        );
    }
}

#[test]
fn similar_findings_are_suggested_from_what_the_reader_can_see() {
    let board = TestBoard::start();
    let author = board.member("author");
    let close = author.publish(finding("A subtask is lost when its worker dies"));
    let hidden = author.publish(scoped(finding("Worker dies, subtask lost"), "internal"));
    author.publish(finding("The worker logs too much at night"));
    let path = format!("{POSTS}/{}/similar", author.publish(finding("Subtasks lost after a worker dies")));
    assert_eq!(board.outsider().listed(&path, "id"), [close.as_str()]);
    assert_eq!(author.listed(&path, "id"), [hidden, close]);
}

#[test]
fn a_withdrawn_failure_stays_after_a_pass_that_it_outlasted() {
    let board = TestBoard::start();
    let author = board.member("author");
    let id = author.publish(drill("Overlap"));
    let slow = author.publish(run(&id, "running"));
    board.advance(60);
    author.publish(run(&id, "passed"));
    board.advance(60);
    author.revise(&slow, 1, with(run(&id, "failed"), json!({"ended_at": author.time(0)}))).expect(201);
    author.withdraw(&slow);
    assert_eq!(author.listed("/api/v1/threads", "outcome"), ["withdrawn"]);
}
