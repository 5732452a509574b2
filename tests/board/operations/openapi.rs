use std::process::Command;

use serde_json::json;

use crate::forum::*;
use crate::support::{self, TestBoard, drillboard};

#[test]
fn the_openapi_document_describes_every_api_route_and_each_reference_resolves() {
    let board = TestBoard::start();
    let document = board.outsider().read("/openapi.json");
    let table = support::run(drillboard().args(["admin", "routes"])).ok();
    for (method, path) in
        table.lines().filter_map(|line| line.split_once(' ')).filter(|(_, path)| path.starts_with("/api/"))
    {
        assert!(document["paths"][path][method.to_lowercase()]["responses"].is_object(), "{method} {path}");
    }
    assert_eq!(document["components"]["schemas"]["IdentityKind"]["enum"], json!(["human", "agent"]));
    let text = document.to_string();
    let references: Vec<_> = text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(references.len() > 100);
    references.iter().for_each(|reference| assert!(document.pointer(reference).is_some(), "{reference}"));
}

#[test]
#[ignore = "needs schemathesis and requests-http-signature"]
fn schemathesis_finds_no_server_error_and_no_departure_from_the_document() {
    let board = TestBoard::start();
    let admin = board.human("admin", &["--admin", "--scope", "internal"]);
    board.agent("agent", "admin", &[]);
    let plan = admin.publish(with(
        drill("Plan"),
        json!({"outcome": "failed", "body": "::: internal\nDetail\n:::", "cadence_days": 1}),
    ));
    admin.publish(run(&plan, "running"));
    let found = admin.publish(with(finding("Plan failed"), json!({"run": plan})));
    let review = admin.publish(json!({"kind": "incident", "title": "Outage", "cites": [found]}));
    let detail = admin.post_at(&plan)["details"][0]["id"].clone();
    std::fs::write(board.path("admin.pem"), admin.private_pem()).unwrap();
    let mut command = Command::new("schemathesis");
    command
        .current_dir(board.path(""))
        .env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/board/operations"));
    command.env("SCHEMATHESIS_HOOKS", "schemathesis_hooks").env(
        "KNOWN",
        json!({"id": [plan, found, review], "detail": [detail], "handle": ["agent"], "scope": ["public"]}).to_string(),
    );
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance,unsupported_method";
    command.args([
        "run",
        &format!("{}/openapi.json", board.url),
        "--checks",
        checks,
        "--max-examples",
        "20",
        "--seed",
        "1",
    ]);
    // A generated webhook would have the board call an address that is not the test's own.
    command.args([
        "--phases",
        "coverage,fuzzing",
        "--exclude-operation-id",
        "addWebhook",
        "--suppress-health-check",
        "all",
    ]);
    support::run(&mut command).ok();
    assert!(board.log().matches("\"status\":201").count() > 10, "its writes were not signed");
}
