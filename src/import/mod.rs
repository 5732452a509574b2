//! Other tools' result files, read as drills and runs. A tool's own status is never taken for the outcome.
//!
//! Each format's reader makes a `Report`, and `posts` alone decides which parts of it are public.

mod chaos_journal;
mod chaos_toolkit;
mod decode;
mod excerpt;
mod inspect;
mod inspect_log;
mod junit;
mod original;
mod posts;
mod report;
mod scrub;
mod selection;

use std::collections::BTreeMap;
use std::io::{BufRead, Read, Seek};

use serde::de::IgnoredAny;

use crate::model::{Problem, Result};
use decode::{Decoded, from_json, unreadable};
pub use original::Original;
pub use posts::{Choices, Override};
pub use report::{Reading, Report};
pub use selection::Selection;

pub const MOST_FILE_BYTES: u64 = 1 << 30;
const FORMATS: &str = "Give a JUnit XML report, a Chaos Toolkit journal or an Inspect AI log (.json or .eval).";

/// Detects the format by content. Memory does not grow with the size of the file's output and samples.
pub fn read(file: &mut (impl Read + Seek), selection: &Selection) -> Result<Report> {
    let mut start = Vec::new();
    file.by_ref().take(4).read_to_end(&mut start).map_err(unreadable)?;
    let mut report = match &start[..] {
        b"PK\x03\x04" => inspect::report(inspect_log::from_archive(file)?)?,
        [0x1f, 0x8b, ..] => return Err(Problem::malformed("This is a gzip file. Unpack it first.")),
        _ => read_text(file, selection)?,
    };
    if report.format.holds_one_drill() {
        report.drills.retain(|drill| selection.admits(&drill.title));
        selection.check_matched(report.drills.len())?;
    }
    Ok(report)
}

fn read_text(file: &mut (impl Read + Seek), selection: &Selection) -> Result<Report> {
    let mut text = Decoded::from_start(&mut *file)?;
    let (report, damaged) = match first_sign(&mut text).map_err(unreadable)? {
        None => return Err(Problem::malformed("The file is empty. Check that the tool finished and wrote it.")),
        Some(b'<') => (junit::read(&mut text, selection)?, text.is_damaged()),
        Some(b'{') => {
            let keys: BTreeMap<String, IgnoredAny> = from_json(&mut text)?;
            let damaged = text.is_damaged();
            (read_json(Decoded::from_start(file)?, |key| keys.contains_key(key))?, damaged)
        }
        Some(_) => return Err(Problem::malformed(format!("This is neither XML nor a JSON object. {FORMATS}"))),
    };
    // Tests print stray bytes, which do no harm. In a name they would change which thread the run joins.
    let is_garbled = |text: &String| text.contains('\u{fffd}');
    if damaged && report.drills.iter().any(|drill| is_garbled(&drill.title) || drill.hypothesis.iter().any(is_garbled))
    {
        return Err(Problem::malformed("A name in this file is not in the file's encoding. Save the file as UTF-8."));
    }
    Ok(report)
}

fn read_json(text: impl BufRead, has: impl Fn(&str) -> bool) -> Result<Report> {
    if has("experiment") && (has("steady_states") || has("chaoslib-version")) {
        chaos_toolkit::report(from_json(text)?)
    } else if has("eval") && (has("status") || has("plan") || has("version")) {
        inspect::report(from_json(text)?)
    } else if has("method") && has("title") {
        Err(Problem::malformed("This is a Chaos Toolkit experiment. Give the journal.json that `chaos run` writes."))
    } else {
        Err(Problem::malformed(format!("This JSON is in no format that can be imported. {FORMATS}")))
    }
}

/// The first byte that is not white space, which stays to be read.
fn first_sign(text: &mut impl BufRead) -> std::io::Result<Option<u8>> {
    loop {
        let buffer = text.fill_buf()?;
        match buffer.iter().find(|byte| !byte.is_ascii_whitespace()) {
            None if !buffer.is_empty() => {
                let blank = buffer.len();
                text.consume(blank);
            }
            sign => return Ok(sign.copied()),
        }
    }
}
