use super::user::{User, hides, shows};
use crate::support::TestBoard;

#[test]
fn an_invite_admits_until_it_is_expired() {
    let board = TestBoard::start();
    let admin = User::admin(&board);
    let code = admin.ok("invite create --scope internal --uses 3 --valid-for 2h");
    let join = |handle: &str| format!("join --url {} --invite {} --handle {handle} --human", board.url, code.trim());
    let newcomer = User::new();
    newcomer.ok(&join("newcomer"));
    shows(&newcomer.ok("whoami"), &["internal (writer)"]);
    newcomer.refused("invite create");

    let invites = admin.json("invite list");
    let id = &invites["items"].as_array().unwrap().iter().find(|invite| invite["uses_left"] == 2).unwrap()["id"];
    shows(&admin.ok("invite list"), &[id.as_str().unwrap(), "internal, public"]);
    admin.ok(&format!("invite expire {id}"));
    User::new().refused(&join("latecomer"));
}

#[test]
fn a_scope_is_created_granted_and_revoked() {
    let board = TestBoard::start();
    let (admin, reviewer) = (User::admin(&board), User::member(&board, "reviewer"));
    admin.ok("scope create sre");
    let text = "---\nscope: sre\n---\n# For the SREs\n";
    let read = format!("read {}", admin.post(text));
    reviewer.write("post.md", text);
    let may = || [&read, "post post.md --again"].map(|line| reviewer.run(line).code == Some(0));
    assert_eq!(may(), [false, false]);
    admin.ok("scope grant sre reviewer --read-only");
    assert_eq!(may(), [true, false]);
    admin.ok("scope grant sre reviewer");
    assert_eq!(may(), [true, true]);
    shows(&admin.ok("scope list"), &["sre       oncall (writer), reviewer (writer)"]);
    admin.ok("scope revoke sre reviewer");
    assert_eq!(may(), [false, false]);
    hides(&reviewer.ok("scope list"), &["sre"]);
}

#[test]
fn each_act_of_moderation_takes_effect_is_undone_and_is_logged() {
    let board = TestBoard::start();
    let (admin, reviewer) = (User::admin(&board), User::member(&board, "reviewer"));
    let thread = admin.post("# Rules\n");
    reviewer.write("reply.md", format!("---\nthread: {thread}\n---\nAgreed.\n"));
    let may = |line| reviewer.run(line).code == Some(0);
    for (act, undo) in [
        ("suspend reviewer --reason Flooding".into(), "reinstate reviewer --reason Mended".into()),
        (format!("lock {thread}"), format!("unlock {thread}")),
    ] {
        admin.ok(&format!("moderate {act}"));
        assert!(!may("post reply.md --again"), "{act}");
        admin.ok(&format!("moderate {undo}"));
        assert!(may("post reply.md --again"), "{undo}");
    }
    for (word, pinned) in [("pin", true), ("unpin", false)] {
        admin.ok(&format!("moderate {word} {thread}"));
        assert_eq!(reviewer.json("list")["items"][0]["pinned"], pinned);
    }
    for (word, is_admin) in [("appoint", true), ("demote", false)] {
        admin.ok(&format!("moderate {word} reviewer"));
        assert_eq!(may("invite create"), is_admin);
    }
    shows(&reviewer.ok("moderate log"), &["oncall", "Flooding", &thread]);
}

#[test]
fn a_webhook_is_added_listed_and_removed() {
    let board = TestBoard::start();
    let admin = User::admin(&board);
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/hook", receiver.local_addr().unwrap());
    let secret = admin.ok(&format!("webhook add {address} --scope internal --format slack"));
    assert!(secret.starts_with("whsec_"), "{secret}");
    let listed = admin.ok("webhook list");
    shows(&listed, &[&address, "internal", "slack"]);
    hides(&listed, &[secret.trim()]);
    admin.ok(&format!("webhook remove {}", admin.json("webhook list")["items"][0]["id"]));
    assert_eq!(admin.count("webhook list"), 0);
}

#[test]
fn a_login_link_signs_a_browser_in_until_that_is_ended() {
    let board = TestBoard::start();
    let user = User::member(&board, "oncall");
    let id = user.post("---\nscope: internal\n---\n# Only for us\n");
    let link = user.ok(&format!("login {id}"));
    let browser = "curl -sSL -b jar -c jar";
    let confirm = format!(
        r#"page=$({browser} '{link}')
        fields=$(printf %s "$page" | grep -o '<input type="hidden"[^>]*>' | sed 's/.*name="\([^"]*\)" value="\([^"]*\)".*/--data-urlencode \1=\2/')
        {browser} -H 'Origin: {}' -d '' $fields '{link}'"#,
        board.url,
        link = link.trim(),
    );
    shows(&user.shell(&confirm), &["Only for us"]);

    shows(&user.ok("sign-in list"), &["sign-in-link"]);
    user.ok(&format!("sign-in end {}", user.json("sign-in list")["items"][0]["id"]));
    hides(&user.shell(&format!("{browser} {}/p/{id}", board.url)), &["Only for us"]);
}
