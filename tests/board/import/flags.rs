use super::sample_bytes;
use crate::client::user::{User, hides, shows};

fn with_a_journal() -> User {
    let user = User::new();
    user.write("journal.json", sample_bytes("chaostoolkit/deviated.json"));
    user
}

#[test]
fn a_public_dry_run_shows_all_that_the_public_would_read() {
    let flags = "--cadence-days 7 --trigger change --outcome passed --reason Expected";
    let shown = with_a_journal().ok(&format!("import journal.json --public --dry-run {flags}"));
    shows(&shown, &["cadence_days: 7", "trigger: change", "ended_at: 2", "which the author set aside"]);
    hides(&shown, &["SHA-256"]);
}

#[test]
fn a_config_name_given_twice_is_refused_and_one_without_a_value_is_left_out() {
    let (user, import) = (with_a_journal(), "import journal.json --dry-run --config model=small-1");
    shows(&user.refused(&format!("{import} --config model=large-2")), &["`model` is given twice"]);
    let preview = user.json(&format!("{import} --config prompt="));
    assert_eq!(preview["posts"][1]["config"], serde_json::json!({ "model": "small-1" }));
}
