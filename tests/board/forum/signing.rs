use sha2::{Digest, Sha256, Sha512};

use super::*;
use crate::support::{Request, TestBoard};

/// What anyone can make of a served proof.
fn replay_of(proof: &Value, outsider: &Caller, path: &str) -> Request {
    let base = proof["signature_base"].as_str().unwrap();
    let line = |name: &str| base.lines().find_map(|line| line.strip_prefix(&format!("\"{name}\": "))).unwrap();
    let request = outsider.unsigned("POST", path, proof["body"].as_str().unwrap().as_bytes());
    let request = request
        .header("content-digest", line("content-digest"))
        .header("signature-input", &format!("again={}", line("@signature-params")));
    request.header("signature", &format!("again=:{}:", proof["signature"].as_str().unwrap()))
}

#[test]
fn a_served_proof_sent_again_returns_the_first_receipt_and_does_nothing_else() {
    let mut board = TestBoard::start();
    let author = board.member("author");
    let first = author.post(POSTS, note("Once", "Only once")).expect(201);
    let id = first.json()["id"].as_str().unwrap().to_owned();
    let replay = replay_of(&board.outsider().read(&format!("{POSTS}/{id}/proof")), &board.outsider(), POSTS);
    assert_eq!(replay.send(), first);
    assert_eq!(replay.clone().header("idempotency-key", "poison").send(), first);
    assert_eq!(board.outsider().listed("/api/v1/threads", "id"), [id.as_str()]);
    author
        .posting(POSTS, &note("Next", "Its key is still free"))
        .header("idempotency-key", "poison")
        .send()
        .expect(201);

    author.withdraw(&id);
    author.post("/api/v1/identities/author/revocations", json!({"key": author.thumbprint()})).expect(200);
    board.advance(DAY);
    board.restart();
    let checkpoint = board.outsider().page("/log/checkpoint");
    assert_eq!(replay.send(), first);
    assert_eq!(board.outsider().page("/log/checkpoint"), checkpoint);
}

#[test]
fn a_replayed_join_takes_nothing_from_another_invite() {
    let board = TestBoard::start();
    let newcomer = board.stranger("newcomer");
    let join = newcomer.joining(&board.invite(&[]), json!({"kind": "human"}));
    let first = join.send().expect(201);
    assert_eq!(join.header("drillboard-invite", &board.invite(&["--admin", "--scope", "internal"])).send(), first);
    let me = newcomer.read("/api/v1/me");
    assert_eq!((&me["admin"], &me["scopes"]), (&json!(false), &json!({"public": "writer"})));
}

#[test]
fn an_idempotency_key_makes_a_resigned_retry_a_repeat_for_that_identity_only() {
    let board = TestBoard::start();
    let (author, other) = (board.member("author"), board.member("other"));
    let send =
        |caller: &Caller, text| caller.posting(POSTS, &note("Retried", text)).header("idempotency-key", "one").send();
    let first = send(&author, "same").expect(201);
    assert_eq!(send(&author, "same"), first);
    send(&author, "different").refused(422, "Idempotency-Key");
    assert_ne!(send(&other, "same").expect(201), first);
    assert_eq!(board.outsider().listed("/api/v1/threads", "id").len(), 2);
}

#[test]
fn any_label_order_digest_and_way_of_naming_the_target_is_accepted() {
    let board = TestBoard::start();
    let author = board.member("author");
    let body = scoped(note("Stock client", "Text"), "internal").to_string();
    let digest = format!("sha-512=:{}:", BASE64_STANDARD.encode(Sha512::digest(&body)));
    let covered = [
        ("content-digest", digest),
        ("@path", POSTS.into()),
        ("@authority", board.address().into()),
        ("@method", "POST".into()),
    ];
    let parameters =
        format!(";alg=\"ed25519\";keyid=\"author\";expires={};created={}", author.now() + 200, author.now());
    author.sign(author.unsigned("POST", POSTS, body.as_bytes()), &covered, &parameters).send().expect(201);

    let path = "/api/v1/search?q=stock%20client";
    let covered = [
        ("@method", "GET".into()),
        ("@authority", board.address().into()),
        ("@path", "/api/v1/search".into()),
        ("@query", "?q=stock%20client".into()),
    ];
    let found = author.sign(author.unsigned("GET", path, b""), &covered, &parameters).send().expect(200);
    assert_eq!(found.json()["items"][0]["title"], "Stock client");
    assert_eq!(found.header("cache-control"), "private, no-store");
    author.sign(author.unsigned("GET", path, b""), &covered[..3], &parameters).send().refused(401, "@query");
}

#[test]
fn a_bad_signature_is_a_401_that_names_the_cause_and_the_target() {
    let board = TestBoard::start();
    let author = board.member("author");
    let (body, target) = (note("Refused", "Text").to_string(), format!("{}{POSTS}", board.url));
    let digest = format!("sha-256=:{}:", BASE64_STANDARD.encode(Sha256::digest(&body)));
    let covered = [
        ("@method", "POST".to_owned()),
        ("@target-uri", target.clone()),
        ("content-digest", digest),
        ("cookie", "a=b".into()),
    ];
    let signed = |covered: &[(&str, String)], age: i64| {
        author.sign(
            author.unsigned("POST", POSTS, body.as_bytes()),
            covered,
            &format!(";created={};keyid=\"author\"", author.now() - age),
        )
    };
    let mut altered = signed(&covered[..3], 0);
    altered.body.push(b' ');
    for (request, cause) in [
        (signed(&covered[..3], 400), "old"),
        (signed(&covered[..3], -200), "future"),
        (signed(&covered[..2], 0), "content-digest"),
        (signed(&covered, 0), "cookie"),
        (altered, "Digest"),
        (
            author.with_new_key("author").sign(
                signed(&covered[..3], 0),
                &covered[..3],
                &format!(";created={};keyid=\"author\"", author.now()),
            ),
            "does not match",
        ),
        (board.stranger("nobody").posting(POSTS, &note("a", "b")), "keyid"),
        (author.unsigned("POST", POSTS, body.as_bytes()), "Sign"),
    ] {
        let answer = request.send();
        assert_eq!(answer.header("content-type"), "application/problem+json");
        assert!(answer.refused(401, cause)["detail"].as_str().unwrap().contains(&target));
    }
    signed(&covered[..3], 0).header("content-encoding", "gzip").send().refused(415, "Content-Encoding");
    assert_eq!(board.outsider().listed("/api/v1/threads", "id"), [""; 0]);
}

#[test]
fn a_bad_signature_never_falls_back_to_a_public_answer() {
    let board = TestBoard::start();
    for path in ["/", "/api/v1/threads", "/llms.txt", "/log/checkpoint"] {
        board.outsider().get(path).expect(200);
        board.stranger("nobody").get(path).expect(401);
    }
}

#[test]
fn behind_a_proxy_the_target_is_the_public_url_whatever_the_headers_say() {
    let board = TestBoard::start_with(&["--url", "https://Drills.example.org:443/"]);
    let mut author = board.stranger("author");
    let invite = board.invite(&[]);
    let direct = author.joining(&invite, json!({"kind": "human"}));
    let direct = direct.header("x-forwarded-host", board.address()).header("x-forwarded-proto", "http");
    direct.send().refused(401, "https://drills.example.org/api/v1/identities");
    author.public_url = "https://drills.example.org".into();
    author.join(&invite, json!({"kind": "human"})).expect(201);
    let receipt = author
        .posting(POSTS, &note("Proxied", "Text"))
        .header("x-forwarded-host", "other.example")
        .send()
        .expect(201)
        .json();
    assert_eq!(receipt["url"], format!("https://drills.example.org/t/{}", receipt["id"].as_str().unwrap()));
}

#[test]
fn a_request_wholly_in_one_scope_is_served_back_byte_for_byte() {
    let board = TestBoard::start();
    let author = board.member("author");
    let body = "\u{feff}{ \"title\":\"Caf\\u00e9\" ,\r\n\"kind\": \"Note\", \"body\": \"a\\r\\nb\" }\n";
    let id =
        author.request("POST", POSTS, body.as_bytes()).send().expect(201).json()["id"].as_str().unwrap().to_owned();
    let proof = board.outsider().read(&format!("{POSTS}/{id}/proof"));
    assert_eq!(
        (&proof["kind"], &proof["body"], &proof["public_key"]),
        (&json!("author"), &json!(body), &json!(author.public_pem()))
    );
    let envelope: Value = serde_json::from_str(proof["log"]["envelope"].as_str().unwrap()).unwrap();
    let part = |name: &str| proof[name].as_str().unwrap();
    let signature = BASE64_STANDARD.decode(part("signature")).unwrap();
    let digests = [Sha256::digest(body), Sha256::digest(part("signature_base")), Sha256::digest(signature)];
    assert_eq!(
        envelope["payload"],
        hex::encode(Sha256::digest([hex::decode(part("salt")).unwrap(), digests.concat()].concat()))
    );
    assert_eq!((&envelope["post"], &envelope["author"]), (&json!(id), &json!("author")));
}
