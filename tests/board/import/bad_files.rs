use super::*;

#[test]
fn a_truncated_file_says_so_wherever_it_was_cut() {
    for path in ["junit/pytest-mixed.xml", "chaostoolkit/passed.json", "inspect/default-format.eval"] {
        let bytes = sample_bytes(path);
        for length in [20, bytes.len() / 3, bytes.len() / 2, bytes.len() - 5] {
            let error = try_dry_run(&bytes[..length], &[]).refused();
            assert!(error.contains("truncated"), "{path} at {length}: {error}");
        }
    }
}

#[test]
fn a_file_of_another_kind_is_refused_with_its_cause() {
    let experiment = sample_json("chaostoolkit/passed.json")["experiment"].to_string();
    let odd_step = String::from_utf8(sample_bytes("chaostoolkit/passed.json")).unwrap().replace("succeeded", "fine");
    for (content, cause) in [
        (" \n".as_bytes(), "empty"),
        (b"PASSED 3 tests", "neither XML nor"),
        (b"<html></html>", "<html>"),
        (b"{\"tests\": []}", "no format"),
        (b"<testsuite><testcase name='a'></testsuite>", "not valid XML"),
        (b"<testsuite><testcase name='caf\xe9'/></testsuite>", "UTF-8"),
        (experiment.as_bytes(), "journal.json"),
        (odd_step.as_bytes(), "\"fine\""),
        ("<testsuite>".repeat(100_000).as_bytes(), "nests over"),
    ] {
        let error = try_dry_run(content, &[]).refused();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_report_reads_the_same_in_any_encoding() {
    let report = |encoding: &str| {
        format!("<?xml version='1.0' encoding='{encoding}'?>\r\n<testsuite><testcase name='café opens'/></testsuite>")
    };
    let key = |content: &[u8]| each(&dry_run(content, &[]), "drill", "key");
    for saved in [
        format!("\u{feff}{}", report("utf-8")).into_bytes(),
        format!("\u{feff}{}", report("utf-8")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        report("utf-16").into_bytes(),
        report("utf-8").replace('é', "e\u{301}").into_bytes(),
        report("ISO-8859-1").chars().map(|c| c as u8).collect(),
    ] {
        assert_eq!(key(&saved), key(report("utf-8").as_bytes()));
    }
    assert_eq!(
        dry_run(b"<testsuite><testcase name='a'><failure>\xff\x00</failure></testcase></testsuite>", &[])["outcome"],
        "failed"
    );
}

#[test]
fn entities_that_a_report_defines_are_not_expanded() {
    let report = "<!DOCTYPE testsuite [<!ENTITY x 'expanded'>]><testsuite><testcase name='a &x; b'><failure>&x;</failure></testcase></testsuite>";
    let preview = dry_run(report, &[]);
    assert_eq!(each(&preview, "drill", "title"), ["A &x; b"]);
    assert_lacks(&preview["posts"].to_string(), "expanded");
}
