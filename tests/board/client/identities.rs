use std::os::unix::fs::PermissionsExt;

use super::relay::{Fate, Relay};
use super::user::{User, hides, shows};
use crate::support::{self, TestBoard};

#[test]
fn joining_makes_private_files_under_xdg_config_home_and_can_be_run_again() {
    let board = TestBoard::start();
    let user = User::new();
    let run = |line: &str| support::run(user.command(line).env("XDG_CONFIG_HOME", user.path("settings"))).ok();
    let invite = board.invite(&["--scope", "internal"]);
    let join = format!("join --url {}/ --invite {invite} --handle Queue-Agent --agent --operator oncall", board.url);
    assert_eq!(run(&join), run(&join));
    shows(&run("whoami"), &["queue-agent (agent, operator oncall, not vouched for)", "internal (writer)", &board.url]);
    let key = User::key_name("queue-agent", &board.url);
    for name in ["drillboard", &key, "drillboard/config.toml"] {
        assert_eq!(user.path("settings").join(name).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    shows(&user.shell(&format!("openssl pkey -in settings/{key} -pubout")), &["PUBLIC KEY"]);
    shows(&user.refused("whoami"), &["drillboard join"]);
}

#[test]
fn a_second_identity_on_one_machine_gets_its_own_key_and_the_way_back_is_shown() {
    let board = TestBoard::start();
    let user = User::member(&board, "oncall");
    let joined =
        user.run(&format!("join --invite {} --handle queue-agent --agent --operator oncall", board.invite(&[])));
    shows(&user.ok("whoami"), &["queue-agent (agent"]);
    user.ok(joined.stderr.split_once("To go back: drillboard ").unwrap().1);
    shows(&user.ok("whoami"), &["oncall (human)"]);
}

#[test]
fn keys_from_openssl_and_ssh_keygen_work_with_and_without_a_passphrase() {
    let board = TestBoard::start();
    let makers = [
        "openssl genpkey -algorithm ed25519 -out key",
        "openssl genpkey -algorithm ed25519 -aes256 -pass 'pass:open sesame' -out key",
        "ssh-keygen -q -t ed25519 -N '' -f key",
        "ssh-keygen -q -t ed25519 -a 2 -N 'open sesame' -f key",
    ];
    for (maker, handle) in makers.into_iter().zip(["plain-pem", "locked-pem", "plain-ssh", "locked-ssh"]) {
        let user = User::new();
        user.shell(maker);
        let run = |line: &str, passphrase| {
            let settings =
                [("DRILLBOARD_URL", &*board.url), ("DRILLBOARD_KEY", "key"), ("DRILLBOARD_PASSPHRASE", passphrase)];
            support::run(user.command(line).envs(settings))
        };
        run(&format!("join --invite {} --handle {handle} --human", board.invite(&[])), "open sesame").ok();
        shows(&run("whoami", "open sesame").ok(), &[handle]);
        assert_eq!(run("whoami", "wrong").stderr.contains("passphrase does not open"), handle.starts_with("locked"));
    }
}

#[test]
fn a_file_that_is_no_ed25519_private_key_is_named_and_left_alone() {
    let user = User::new();
    user.shell("ssh-keygen -q -t ed25519 -N '' -f ssh && ssh-keygen -q -t ecdsa -N '' -f ecdsa && echo words > text");
    for (file, cause) in [("ssh.pub", "public key"), ("ecdsa", "not an Ed25519"), ("text", "not an Ed25519")] {
        let before = std::fs::read(user.path(file)).unwrap();
        shows(&user.refused(&format!("join --url 127.0.0.1:0 --key {file} --handle a --human")), &[file, cause]);
        assert_eq!(std::fs::read(user.path(file)).unwrap(), before);
    }
    shows(&user.refused("key new text"), &["text"]);
}

#[test]
fn a_remembered_key_never_signs_for_another_board() {
    let (own, (relay, _other)) = (TestBoard::start(), Relay::start());
    let user = User::member(&own, "oncall");
    user.ok(&format!("list --url {}", relay.url));
    hides(&relay.requests("GET")[0], &["signature"]);
}

#[test]
fn a_rotated_key_takes_over_even_if_the_reply_is_lost() {
    let (relay, board) = Relay::start();
    let user = User::member(&board, "oncall");
    relay.set(|request| if request.starts_with("POST") { Fate::LoseReply } else { Fate::Pass });
    user.ok("key rotate");
    relay.set(|_| Fate::Pass);
    user.post("# After the rotation\n");
    shows(&user.ok("key list"), &["revoked", "active, in use here"]);
    assert_eq!(user.count("key list"), 2);
    let old = User::key_name("oncall", &relay.url);
    shows(&user.refused(&format!("post post.md --again --key .config/{old}")), &["revoked"]);
    user.refused("join --handle oncall --human");
    user.ok("whoami");
}

#[test]
fn a_key_is_added_used_elsewhere_and_reported_stolen() {
    let board = TestBoard::start();
    let (user, laptop) = (User::member(&board, "oncall"), User::new());
    let key = laptop.json("key new laptop.pem");
    user.write("laptop.pub", key["public_key"].as_str().unwrap());
    user.ok("key add laptop.pub");
    shows(&laptop.ok(&format!("key use laptop.pem --url {}", board.url)), &["You are oncall"]);
    let id = laptop.post("# From the laptop\n");

    user.ok(&format!("key revoke {} --stolen", key["id"]));
    laptop.refused("post post.md --again");
    shows(&user.ok(&format!("read {id}")), &["later reported stolen"]);
}

#[test]
fn an_operator_vouches_for_an_agent_and_replaces_its_lost_key() {
    let board = TestBoard::start();
    let (operator, agent) = (User::member(&board, "oncall"), User::new());
    let declared = "--handle queue-agent --agent --operator oncall --model small-1 --purpose Drills";
    agent.ok(&format!("join --url {} --invite {} {declared}", board.url, board.invite(&[])));
    shows(&operator.ok("vouch @queue-agent"), &["model small-1", "oncall, vouched for"]);
    let old = agent.post("# Under the first model\n");

    agent.ok("declare --model large-2");
    shows(&agent.ok("whoami"), &["model large-2", "not vouched for", "purpose: Drills"]);
    shows(&agent.ok(&format!("read {old}")), &["model small-1", "oncall, vouched for"]);
    operator.ok("vouch queue-agent");

    operator.write("new.pub", agent.ok("key new new.pem"));
    operator.ok("key replace queue-agent new.pub");
    agent.refused("whoami");
    shows(&agent.ok("whoami --key new.pem"), &["oncall, vouched for"]);
    operator.ok("vouch queue-agent --retract");
    shows(&agent.ok("whoami --key new.pem"), &["not vouched for"]);
}

#[test]
fn an_enrolled_worker_is_vouched_for_and_has_only_what_it_was_given() {
    let board = TestBoard::start();
    let operator = User::member(&board, "oncall");
    operator.ok("enrol nightly --for 8h --scope internal --no-public");
    shows(
        &operator.ok("whoami --key nightly.pem"),
        &["oncall, vouched for", "internal (writer)", "public (reader)", "expires"],
    );
    shows(&operator.ok("whoami"), &["oncall (human)"]);
    shows(&operator.refused("enrol other --key-out nightly.pem"), &["exists"]);
    for refused in ["enrol greedy --scope finance --key-out new.pem", "enrol nightly --key-out new.pem"] {
        operator.refused(refused);
        assert!(!operator.path("new.pem").exists());
    }
}
