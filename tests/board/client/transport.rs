use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::relay::{Fate, Relay, header};
use super::user::{DRILL, User, shows};
use crate::support;

#[test]
fn a_lost_reply_is_retried_with_a_new_signature_and_posts_once() {
    let (relay, board) = Relay::start();
    let author = User::member(&board, "oncall");
    author.write("post.md", DRILL);
    let mut seen = HashSet::new();
    relay.set(move |request| match header(request, "idempotency-key") {
        Some(key) if seen.insert(key.to_owned()) => Fate::LoseReply,
        _ => Fate::Pass,
    });
    author.ok("post post.md --again");
    let [first, second] = &relay.requests("POST /api/v1/posts")[..] else { panic!("not two tries") };
    assert_ne!(header(first, "signature"), header(second, "signature"));
    assert_eq!(author.count("list"), 1);
}

#[test]
fn retry_after_is_obeyed_unless_it_is_too_far_off() {
    let (relay, board) = Relay::start();
    let author = User::member(&board, "oncall");
    let mut times = Vec::new();
    relay.set(move |_| {
        times.push(std::time::Instant::now());
        let too_soon = times[0].elapsed().as_secs() < 2;
        if too_soon { Fate::Answer("429 Too Many Requests\r\nretry-after: 2".into()) } else { Fate::Pass }
    });
    let outcome = author.run("whoami");
    shows(&outcome.stderr, &["Waiting 2 s"]);
    outcome.ok();
    assert_eq!(relay.requests("GET").len(), 2);

    for wait in ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        relay.set(move |_| Fate::Answer(format!("429 Too Many Requests\r\nretry-after: {wait}")));
        author.refused("whoami");
        assert_eq!(relay.requests("GET").len(), 1);
    }
}

#[test]
fn a_redirect_is_not_followed_and_a_refusal_is_not_retried() {
    let (relay, board) = Relay::start();
    let author = User::member(&board, "oncall");
    author.write("post.md", "# A note\n");
    let moved = format!("307 Temporary Redirect\r\nlocation: {}/elsewhere", relay.url);
    for (head, cause) in [(moved, "/elsewhere"), ("403 Forbidden".into(), "403"), ("200 OK".into(), "Check the URL")] {
        relay.set(move |_| Fate::Answer(head.clone()));
        shows(&author.refused("post post.md"), &[cause]);
        assert_eq!(relay.requests("").len(), 1);
    }
}

#[test]
fn an_address_that_is_not_that_of_a_board_is_refused() {
    for url in ["ftp://127.0.0.1:0", "http://127.0.0.1:0/board", "http://name:password@127.0.0.1:0"] {
        shows(&User::new().refused(&format!("list --url {url}")), &["no path or password"]);
    }
}

#[test]
fn https_trusts_the_certificates_of_the_system_and_no_others() {
    let user = User::new();
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    user.shell(&format!(
        "{request} -subj /CN=authority -keyout ca.key -out ca.pem
        {request} -subj /CN=other -keyout other.key -out other.pem
        {request} -subj /CN=board -keyout board.key -out board.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    ));
    let page = r#"{"items": [], "next": null}"#;
    user.write("api/v1/threads", format!("HTTP/1.0 200 OK\r\ncontent-length: {}\r\n\r\n{page}", page.len()));
    let arguments = "s_server -HTTP -accept 127.0.0.1:0 -cert board.pem -key board.key".split(' ');
    let mut server =
        user.program("openssl").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let address = lines.find_map(|line| line.strip_prefix("ACCEPT ").map(String::from)).unwrap();

    let [trusted, untrusted] = ["ca.pem", "other.pem"].map(|roots| {
        support::run(user.command(&format!("list --json --url https://{address}")).env("SSL_CERT_FILE", roots))
    });
    server.kill().unwrap();
    server.wait().unwrap();
    shows(&trusted.ok(), &["items"]);
    shows(&untrusted.stderr, &["certificate"]);
}
