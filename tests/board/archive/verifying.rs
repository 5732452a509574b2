use std::fs;
use std::process::Command;

use base64::prelude::*;
use sha2::{Digest, Sha256};

use super::story::Story;
use super::*;

const LAST: &str = "(SELECT max(seq) FROM entries)";

fn report(ran: Ran) -> Value {
    serde_json::from_str(&ran.ok()).unwrap()
}

/// A stopped board, copied to `honest`, whose last entry is the post returned.
fn honest_board() -> (TestBoard, Caller, String) {
    let mut board = TestBoard::start();
    let oncall = board.member("oncall");
    board.human("visitor", &[]);
    let drill = json!({"kind": "drill", "title": "Lease", "hypothesis": "It holds", "fault": "worker-death",
                       "outcome": "failed", "body": "The lease expired."});
    let id = oncall.publish(drill);
    board.stop();
    copy_folder(&board.data(), &board.path("honest"));
    (board, oncall, id)
}

/// What an operator could do: change the entries, then make the hashes and pages fit them.
fn rewrite_history(board: &mut TestBoard, sql: &str) {
    roll_back(board, "honest");
    tamper(board, sql);
    let database = rusqlite::Connection::open(board.data().join("drillboard.db")).unwrap();
    let read = format!(
        "SELECT salt, body, coalesce(signature_base, ''), coalesce(signature, '') FROM payloads WHERE seq = {LAST}"
    );
    let [salt, body, base, signature] =
        database.query_row(&read, (), |row| Ok([0, 1, 2, 3].map(|at| row.get::<_, String>(at).unwrap()))).unwrap();
    let parts = [body.into_bytes(), base.into_bytes(), BASE64_STANDARD.decode(signature).unwrap()];
    let hash = Sha256::digest([hex::decode(salt).unwrap(), parts.iter().flat_map(Sha256::digest).collect()].concat());
    drop(database);
    let commit = format!(
        "UPDATE entries SET envelope = json_set(envelope, '$.payload', '{}') WHERE seq = {LAST}",
        hex::encode(hash)
    );
    tamper(board, &format!("{commit}; DELETE FROM tree"));
    admin(board, "rebuild", &[]).ok();
    board.restart();
}

#[track_caller]
fn assert_caught(board: &TestBoard, id: &str, fault: &str) {
    for target in [board.url.clone(), format!("{}/p/{id}", board.url)] {
        let ran = verify(board, &[&target]);
        assert!(ran.code == Some(3) && ran.stderr.contains(fault), "{fault}: {ran:?}");
    }
}

#[test]
fn a_board_with_writes_of_every_sort_verifies_in_each_scope_that_the_key_reads() {
    let board = TestBoard::start();
    let story = Story::tell(&board, 2000, 120);
    let public = report(verify(&board, &[&board.url, "--json"]));
    assert_eq!(public["logs"].as_object().unwrap().keys().collect::<Vec<_>>(), ["public"]);
    let member = report(run(board.command_as(&story.people[1]).args(["verify", "--json"])));
    assert_eq!(member["logs"].as_object().unwrap().keys().collect::<Vec<_>>(), ["internal", "public", "sre"]);
    let counts = ["signed", "recorded", "withdrawn"].map(|sort| member[sort].as_u64().unwrap());
    assert!(!counts.contains(&0), "{member}");
    assert_eq!(counts.iter().sum::<u64>(), story.posts.len() as u64);
}

#[test]
fn a_check_that_cannot_be_made_exits_otherwise_than_a_fault() {
    let board = TestBoard::start();
    assert_eq!(verify(&board, &[&format!("{}/p/000000000000", board.url)]).code, Some(1));
}

#[test]
fn a_board_that_is_written_to_meanwhile_verifies_and_so_does_an_empty_one() {
    let board = TestBoard::start();
    assert!(verify(&board, &[&board.url]).ok().contains("0 in public"));
    let oncall = board.member("oncall");
    let ids: Vec<_> = (0..40).map(|_| note(&oncall, "Lease", "text")).collect();
    std::thread::scope(|scope| {
        let checks = scope.spawn(|| (0..3).for_each(|_| drop(verify(&board, &[&board.url]).ok())));
        for id in ids.iter().take_while(|_| !checks.is_finished()) {
            withdraw(&oncall, id);
            note(&oncall, "Meanwhile", "text");
        }
    });
}

#[test]
fn a_link_verifies_in_each_spelling_and_a_hidden_post_answers_as_a_missing_one() {
    let (mut board, oncall, id) = honest_board();
    board.restart();
    for path in ["p/ID", "p/ID/1", "t/ID", "t/ID.md", "api/v1/posts/ID/proof"] {
        let said = verify(&board, &[&format!("{}/{}", board.url, path.replace("ID", &id))]).ok();
        assert!(said.contains("by oncall (human)") && said.contains("Proof: author"), "{said}");
    }
    let hidden = oncall.publish(json!({"kind": "note", "thread": id, "scope": "internal", "body": "Host 7"}));
    let refusal = |id: &str| verify(&board, &[id, "--url", &board.url]).refused();
    assert_eq!(refusal(&hidden), refusal("0123456789ab"));
    assert!(run(board.command_as(&oncall).args(["verify", &hidden])).ok().contains("in internal"));
    assert!(verify(&board, &["no-such-folder"]).refused().contains("no folder"));
    assert!(verify(&board, &[&board.url, "--log-key", "other+key"]).refused().contains("key is not"));
}

#[test]
fn text_that_is_served_and_was_not_signed_is_caught() {
    let (mut board, _, id) = honest_board();
    for (sql, fault) in [
        ("UPDATE payloads SET body = replace(body, 'expired', 'held')", "not the one that the log commits to"),
        ("UPDATE revisions SET html = replace(html, 'expired', 'held')", "not the text signed"),
        ("UPDATE revisions SET html = html || '<p>It was fine.</p>'", "not the text signed"),
        ("UPDATE revisions SET fields = replace(fields, 'failed', 'passed')", "not the text signed"),
        ("UPDATE posts SET outcome = 'passed'", "another outcome"),
        ("UPDATE revisions SET declaration = (SELECT max(seq) FROM declarations)", "served as by visitor"),
        ("UPDATE declarations SET vouched_by = 'visitor'", "vouch"),
        (&format!("DELETE FROM payloads WHERE seq = {LAST}"), "no entry withdraws it"),
    ] {
        roll_back(&mut board, "honest");
        tamper(&board, sql);
        board.restart();
        let said = verify(&board, &[&board.url]).refused();
        assert!(said.contains(fault) && said.contains(&id), "{sql}: {said}");
    }
}

#[test]
fn an_altered_body_is_caught_even_when_the_log_is_made_to_fit() {
    let (mut board, _, id) = honest_board();
    rewrite_history(&mut board, "UPDATE payloads SET body = replace(body, 'expired', 'held')");
    assert_caught(&board, &id, "its body is not the one that was signed");
}

#[test]
fn a_swapped_author_or_date_is_caught_even_when_the_log_is_made_to_fit() {
    let (mut board, _, id) = honest_board();
    let visitors_key = "(SELECT thumbprint FROM keys WHERE handle = 'visitor')";
    for (change, fault) in [
        ("'$.author', 'visitor'", "a key of oncall, not its author's"),
        (&format!("'$.author', 'visitor', '$.key', {visitors_key}"), "signature is not by the key"),
        ("'$.time', '2020-01-01T00:00:00Z'", "was signed at"),
    ] {
        rewrite_history(
            &mut board,
            &format!("UPDATE entries SET envelope = json_set(envelope, {change}) WHERE seq = {LAST}"),
        );
        assert_caught(&board, &id, fault);
    }
}

#[test]
fn a_signed_request_that_the_board_uses_for_another_post_is_caught() {
    let (mut board, oncall, id) = honest_board();
    board.restart();
    let other = note(&oncall, "Other", "text");
    withdraw(&oncall, &other);
    board.stop();
    fs::remove_dir_all(board.path("honest")).unwrap();
    copy_folder(&board.data(), &board.path("honest"));
    let aim = format!("UPDATE entries SET envelope = replace(envelope, '{other}', '{id}') WHERE seq = {LAST}");
    let unpost = format!(
        "DELETE FROM entries WHERE seq = {LAST} - 1; UPDATE entries SET position = position - 1 WHERE seq = {LAST}"
    );
    rewrite_history(&mut board, &format!("{aim}; {unpost}"));
    assert_caught(&board, &id, &format!("signed as a request to /api/v1/posts/{other}/withdraw"));
}

#[test]
fn a_dropped_entry_is_caught() {
    let (mut board, oncall, id) = honest_board();
    tamper(&board, "DELETE FROM entries WHERE scope = 'public' AND position = 1");
    board.restart();
    assert_caught(&board, &id, "has dropped entry 1");

    roll_back(&mut board, "honest");
    tamper(
        &board,
        &format!("DELETE FROM entries WHERE seq = {LAST}; DELETE FROM tree WHERE scope = 'public' AND number > 2"),
    );
    fs::write(board.data().join("drillboard.head"), "").unwrap();
    board.restart();
    assert_caught(&board, &id, "is served, and is in no log");

    roll_back(&mut board, "honest");
    board.restart();
    note(&oncall, "Inconvenient", "text");
    verify(&board, &[&board.url]).ok();
    roll_back(&mut board, "honest");
    board.restart();
    assert_caught(&board, &id, "has dropped history");
}

#[test]
fn a_forked_log_is_caught_at_the_same_size_and_later_and_until_it_is_accepted() {
    let (mut board, oncall, id) = honest_board();
    board.restart();
    verify(&board, &[&board.url]).ok();
    note(&oncall, "Shown to some", "text");
    assert!(verify(&board, &[&board.url]).ok().contains("still holds the 3 entries"));
    let seen = board.outsider().page("/log/checkpoint");
    roll_back(&mut board, "honest");
    board.restart();
    for _ in 0..2 {
        note(&oncall, "Shown to others", "text");
        assert_caught(&board, &id, "has forked");
        assert_caught(&board, &id, &seen);
    }
    verify(&board, &[&board.url, "--accept-change"]).ok();
    verify(&board, &[&board.url]).ok();
}

#[test]
fn a_restore_is_told_plainly_and_fails_only_if_it_lost_what_the_reader_saw() {
    let (mut board, oncall, id) = honest_board();
    admin(&board, "backup", &["copy"]).ok();
    board.restart();
    verify(&board, &[&board.url]).ok();
    let restore = |board: &mut TestBoard| {
        board.kill();
        admin(board, "restore", &["copy"]).ok();
        board.restart();
    };
    restore(&mut board);
    note(&oncall, "After the backup", "text");
    assert!(verify(&board, &[&board.url]).ok().contains("restored from a backup"));
    restore(&mut board);
    assert_caught(&board, &id, "lost history in a restore");

    board.kill();
    fs::remove_dir_all(board.data()).unwrap();
    board.restart();
    assert!(verify(&board, &[&board.url]).refused().contains("another board's"));
}

#[test]
fn a_moved_board_verifies_with_the_proofs_and_checkpoints_of_its_old_address() {
    let (mut old, _, id) = honest_board();
    old.restart();
    let proof = old.outsider().read(&format!("/api/v1/posts/{id}/proof"));
    verify(&old, &[&old.url]).ok();
    let mut new = TestBoard::unstarted(&[]);
    copy_folder(&old.path("honest"), &new.data());
    new.restart();
    assert_eq!(new.outsider().read(&format!("/api/v1/posts/{id}/proof")), proof);
    let said = verify(&old, &[&new.url]).ok();
    assert!(said.contains("still holds") && said.contains(&format!("another address: {}", old.address())), "{said}");
}

#[test]
fn rotated_replaced_and_stolen_keys_verify_and_the_doubtful_ones_are_named() {
    let board = TestBoard::start();
    let (keeper, first) = (board.human("keeper", &["--admin"]), board.member("oncall"));
    let [second, third] = [(); 2].map(|()| first.with_new_key("oncall"));
    let replace = |by: &Caller, key: &Caller| {
        by.post("/api/v1/identities/oncall/keys", json!({"public_key": key.public_pem(), "replace": true})).expect(201)
    };
    note(&first, "First", "text");
    // A clock that is set back puts the revocation before the post.
    board.advance(-3600);
    replace(&first, &second);
    note(&second, "Second", "text");
    assert!(!verify(&board, &[&board.url]).ok().contains("Take care"));
    replace(&keeper, &third);
    note(&third, "Third", "text");
    third
        .post("/api/v1/identities/oncall/revocations", json!({"key": second.thumbprint(), "stolen": true}))
        .expect(200);
    let said = verify(&board, &[&board.url]).ok();
    assert!(said.contains("put in place by keeper") && said.contains("reported stolen"), "{said}");
}

#[test]
fn a_signature_by_a_revoked_key_is_caught() {
    let (mut board, oncall, _) = honest_board();
    board.restart();
    oncall.post("/api/v1/identities/oncall/revocations", json!({"key": oncall.thumbprint()})).expect(200);
    board.stop();
    tamper(&board, "UPDATE keys SET revoked_at = NULL");
    board.restart();
    assert_caught(&board, &note(&oncall, "Late", "text"), "revoked by then");
}

#[test]
#[ignore = "needs Go and golang.org/x/mod"]
fn the_log_and_note_packages_of_go_agree() {
    let board = TestBoard::start();
    let oncall = board.member("oncall");
    let (mut checkpoints, mut proofs) = (Vec::new(), Vec::new());
    for _ in 0..12 {
        proofs.push(oncall.read(&format!("/api/v1/posts/{}/proof", note(&oncall, "Lease", "text")))["log"].clone());
        checkpoints.push(oncall.page("/log/checkpoint"));
    }
    let from_each = |first, query: &str| -> Vec<_> {
        (first..first + 12).map(|number| oncall.read(&format!("{query}={number}"))["hashes"].clone()).collect()
    };
    let evidence = json!({
        "Key": oncall.page("/log/key").trim(), "Leaves": oncall.listed("/log/entries", "envelope"), "Checkpoints": checkpoints,
        "Proofs": proofs, "Consistency": from_each(2, "/log/consistency?from"), "Inclusion": from_each(0, "/log/inclusion?index"),
    });
    let check = |evidence: String| {
        fs::write(board.path("evidence.json"), evidence).unwrap();
        let mut go = Command::new("go");
        go.args(["run", "tests/board/archive/tlog_check.go"])
            .env("GO111MODULE", "off")
            .env("GOPATH", "/usr/share/gocode");
        run(go.stdin(fs::File::open(board.path("evidence.json")).unwrap()))
    };
    assert_eq!(check(evidence.to_string()).ok(), "13 leaves, 12 checkpoints and 24 inclusion proofs agree\n");
    assert!(check(evidence.to_string().replace("join", "vouch")).refused().contains("root differs"));
}
