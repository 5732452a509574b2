use crate::markdown::Sensitive;

#[test]
fn a_credential_is_refused_at_its_line_and_not_repeated() {
    let filler = "a1B2".repeat(9);
    for secret in [
        format!("ghp_{filler}"),
        format!("ghp\\_{filler}"),
        format!("sk-ant-{filler}"),
        format!("Authorization: Bearer {filler}"),
        format!("DB_PASSWORD=\"{filler}\""),
        format!("postgres://drill:{filler}@db/q"),
        ["AKIA", "IOSFODNN7EXAMPLE"].concat(),
        ["-----BEGIN OPENSSH", "PRIVATE KEY-----"].join(" "),
    ] {
        let problem = Sensitive::default().check("body", &format!("a\r\nb\rc {secret}")).expect_err(&secret);
        assert!(problem.line == Some(3) && !problem.detail.contains(&filler), "{problem}");
        assert!(!Sensitive::redact(&secret.replace('\\', ""), "[x]").contains(&filler));
    }
}

#[test]
fn talk_of_credentials_is_not_one() {
    let text = "password: $DB_PASSWORD_2\nBearer <token>\nthe bearer authentication-scheme\npostgres://user:password@host\n\
                task-queue-lease-expiry-handler-1\nmax_tokens: 100000000000\napi_key=os.environ\nhttps://example.org:8080/a@b";
    assert_eq!(Sensitive::default().check("body", text), Ok(()));
}

#[test]
fn the_operators_patterns_match_in_any_case_and_must_be_usable() {
    let sensitive = Sensitive::new(&[r"\.prod\.example\b".into()]).unwrap();
    assert_eq!(sensitive.check("title", "a\nqueue-7.PROD.example").unwrap_err().line, Some(2));
    assert!(Sensitive::new(&["(".into()]).unwrap_err().detail.contains("not a regular expression"));
    assert!(Sensitive::new(&["a|".into()]).unwrap_err().detail.contains("every text"));
}
