use base64::prelude::*;

use super::*;

#[test]
fn every_sample_reads_honestly_and_keeps_its_secrets() {
    for expected in sample_json("expected.json").as_array().unwrap() {
        let path = expected["path"].as_str().unwrap();
        let preview = dry_run(sample_bytes(path), &["--public"]);
        assert_eq!(preview["outcome"], expected["outcome"], "{path}: {}", expected["why"]);
        let read = [(0, "title", "title"), (0, "hypothesis", "hypothesis"), (0, "fault", "fault")];
        for (post, field, name) in read.into_iter().chain([(1, "started_at", "start"), (1, "ended_at", "end")]) {
            assert!(expected[name].is_null() || preview["posts"][post][field] == expected[name], "{path}: {field}");
        }
        for secret in expected["never_public"].as_array().unwrap() {
            assert_lacks(&preview["posts"].to_string(), secret.as_str().unwrap());
        }
        let details = preview["details"].as_array().unwrap();
        assert!(details.iter().all(|detail| detail["scope"] == "internal"), "{path}");
        let files: Vec<_> =
            details.iter().filter_map(|detail| BASE64_STANDARD.decode(detail["data"].as_str()?).ok()).collect();
        assert!(files == [sample_bytes(path)] || path.ends_with("no-tests.xml"), "{path} is attached once");
    }
}

#[test]
fn nothing_is_public_unless_asked() {
    let preview = dry_run(sample_bytes("inspect/mixed.json"), &[]);
    let requests = ["posts", "details"].iter().flat_map(|list| preview[list].as_array().unwrap());
    assert_eq!(requests.map(|request| request["scope"].as_str().unwrap()).collect::<Vec<_>>(), ["internal"; 3]);
    assert_eq!(preview["posts"][1]["config"]["model"], "mockllm/model");
    assert_lacks(&dry_run(sample_bytes("inspect/mixed.json"), &["--public"])["posts"].to_string(), "mockllm");
    assert!(try_dry_run(sample_bytes("inspect/mixed.json"), &["--scope", "public"]).refused().contains("--public"));
}

#[test]
fn a_rollback_that_failed_or_never_ran_is_a_warning_on_the_run() {
    for (path, words) in
        [("chaostoolkit/rollback-failed.json", "failed"), ("chaostoolkit/interrupted-sigint.json", "was not run")]
    {
        assert!(each(&dry_run(sample_bytes(path), &[]), "run", "warnings")[0].contains(&format!("rollback {words}")));
    }
    assert_eq!(each(&dry_run(sample_bytes("chaostoolkit/passed.json"), &[]), "run", "warnings"), ["null"]);
}

#[test]
fn an_override_needs_a_reason_and_keeps_what_the_file_said() {
    let journal = sample_bytes("chaostoolkit/deviated.json");
    assert!(try_dry_run(&journal, &["--outcome", "passed"]).refused().contains("--reason"));
    assert!(try_dry_run(&journal, &["--outcome", "passed", "--reason", " "]).refused().contains("--reason"));
    let preview = dry_run(&journal, &["--public", "--outcome", "passed", "--reason", "The probe was wrong"]);
    let run = &preview["posts"][1];
    assert_eq!([&preview["outcome"], &run["outcome"]], ["passed"; 2]);
    assert!(run["reason"].as_str().unwrap().contains("The probe was wrong. The file reads as failed"));
    assert!(run["body"].as_str().unwrap().contains("- After: no-stranded-subtasks"));
}
