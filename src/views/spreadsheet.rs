//! The backlog as CSV that a spreadsheet shows and never runs.

use crate::model::FindingRow;

const COLUMNS: [&str; 13] = [
    "rank",
    "title",
    "status",
    "severity",
    "likelihood",
    "risk",
    "incidents",
    "owner",
    "system",
    "scope",
    "found",
    "why",
    "url",
];
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn backlog(public_url: &str, findings: &[FindingRow]) -> Vec<u8> {
    let rows = findings.iter().zip(1u32..).map(|(FindingRow { post, system, standing, why }, rank)| {
        [
            rank.to_string(),
            post.title.clone(),
            standing.status.to_string(),
            standing.severity.map(|severity| severity.to_string()).unwrap_or_default(),
            standing.likelihood.map(|likelihood| likelihood.to_string()).unwrap_or_default(),
            standing.risk.to_string(),
            standing.incidents.to_string(),
            standing.owner.clone().unwrap_or_default(),
            system.clone().unwrap_or_default(),
            post.scope.to_string(),
            post.created_at.date(),
            why.clone(),
            format!("{public_url}/t/{}", post.id),
        ]
    });
    let mut sheet = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in [COLUMNS.map(String::from)].into_iter().chain(rows) {
        sheet.write_record(row.map(|cell| inert(&cell))).expect("writing to memory cannot fail");
    }
    let bytes = sheet.into_inner().unwrap_or_default();
    // Excel takes a file without the mark for its own code page. Scripts are spared it where it changes nothing.
    if bytes.is_ascii() { bytes } else { [BYTE_ORDER_MARK, &bytes].concat() }
}

/// Puts an apostrophe before whatever would start a formula, also where some locale would start a new cell.
fn inert(cell: &str) -> String {
    let parts = cell.split_inclusive([';', '\t', '\r', '\n']);
    let is_formula = |part: &str| {
        part.trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    parts.flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect()
}
