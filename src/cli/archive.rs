//! `verify` and `export`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::client::Connection;
use super::client::arguments::origin_of;
use super::client::output::{commas, note, say, say_json};
use crate::archive::{self, ExportOptions, Report, Source, VerifyOptions};
use crate::client::describe;
use crate::model::PostId;

const FAULTS_SHOWN: usize = 20;
/// Between lines of progress, where there is no terminal to draw on.
const QUIET_TIME: Duration = Duration::from_secs(5);

#[derive(Subcommand)]
pub enum Command {
    /// Check a post, a board or an export: signatures, keys, the log, and the text served
    Verify(Verify),
    /// Write the public board as static HTML, Markdown, files and proofs
    Export(Export),
}

#[derive(Args)]
pub struct Verify {
    /// A post's link or id, a board's address, or an export's folder [default: the board of --url]
    #[arg(value_name = "URL_OR_DIR")]
    target: Option<String>,
    /// Fail unless the board's key is this line of /log/key
    #[arg(long, value_name = "KEY")]
    log_key: Option<String>,
    /// Remember the board as it is now, though it has a new key or has lost history
    #[arg(long)]
    accept_change: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Export {
    /// A later run brings it up to date. Other files in it are left alone
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Fetch every file again, as after an upgrade of the board
    #[arg(long)]
    full: bool,
    /// Replace the folder's export, though the board no longer holds its history
    #[arg(long)]
    accept_change: bool,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Verify(arguments) => verify(arguments),
        Command::Export(arguments) => export(arguments).map(|()| ExitCode::SUCCESS),
    }
}

fn verify(Verify { target, log_key, accept_change, json, connection }: Verify) -> anyhow::Result<ExitCode> {
    let (source, post) = open(target.as_deref().map(str::trim), connection)?;
    let meter = Meter::new(false);
    let progress = &|stage: &str, done, total| meter.show(stage, done, total);
    let report =
        archive::verify(&source, &VerifyOptions { post, log_key: log_key.as_deref(), accept_change, progress });
    meter.bar.finish_and_clear();
    let report = report?;
    if json {
        say_json(&report)
    } else {
        tell(&report)
    }
    Ok(if report.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn open(target: Option<&str>, connection: Connection) -> anyhow::Result<(Source, Option<PostId>)> {
    let Some(target) = target else { return Ok((Source::at(connection.reader()?)?, None)) };
    if Path::new(target).exists() {
        return Ok((Source::folder(Path::new(target))?, None));
    }
    if let Ok(id) = target.parse() {
        return Ok((Source::at(connection.reader()?)?, Some(id)));
    }
    let Some(origin) = origin_of(target) else {
        bail!("there is no folder {target}. Give an export's folder, or a link that starts with https:// or http://");
    };
    let post = PostId::in_link(&target.replace("/posts/", "/p/").replace("/threads/", "/t/")).map(|(id, _)| id);
    if post.is_none() && url::Url::parse(target)?.path() != "/" {
        bail!("{target} is not the link of a post. Give one with /p/ or /t/, or the board's address alone");
    }
    Ok((Source::at(connection.following(Some(&origin))?.reader()?)?, post))
}

fn tell(report: &Report) {
    say(format!("{}: {}", if report.is_export { "Export of" } else { "Board" }, report.board));
    say(format!("Key: {}", report.log_key));
    if !report.logs.is_empty() {
        say(format!("Entries: {}", commas(report.logs.iter().map(|(scope, size)| format!("{size} in {scope}")))));
    }
    if let Some(view) = &report.post {
        say(format!("Post: {}, revision {}, by {}", view.id, view.revision, describe::author(&view.author)));
        match &view.withdrawn {
            Some(tombstone) => say(format!("Withdrawn by {}", tombstone.by)),
            None => say(format!("Proof: {}", describe::proof(view))),
        }
    } else if report.faults.is_empty() {
        let Report { signed, recorded, withdrawn, .. } = report;
        say(format!("Posts: {signed} signed by their authors, {recorded} on the board's word, {withdrawn} withdrawn"));
    }
    report.notes.iter().for_each(say);
    if report.faults.is_empty() {
        return say("Verified.");
    }
    report.faults.iter().take(FAULTS_SHOWN).for_each(|fault| note(format!("fault: {fault}")));
    if report.history_changed {
        note(
            "Keep this output as evidence. If the board's operator explains the change, run again with --accept-change.",
        );
    }
    let rest = if report.faults.len() > FAULTS_SHOWN { " (--json lists them all)" } else { "" };
    note(format!("error: not verified. Faults: {}{rest}", report.faults.len()));
}

fn export(Export { folder, full, accept_change, json, connection }: Export) -> anyhow::Result<()> {
    let meter = Meter::new(true);
    let progress = &|stage: &str, done, total| meter.show(stage, done, total);
    let exported = archive::export(connection.outsider()?, &folder, &ExportOptions { full, accept_change, progress });
    meter.bar.finish_and_clear();
    let exported = exported.context("the export is not complete")?;
    if !exported.settled {
        note("warning: the board is still being written to. If the export does not verify, run this again.");
    }
    if json {
        say_json(&exported);
    } else {
        let archive::Exported { threads, posts, files, written, removed, .. } = exported;
        say(format!(
            "Exported {posts} posts in {threads} threads: {files} files, {written} written, {removed} removed"
        ));
        say(format!("Open {}", folder.join("index.html").display()));
    }
    Ok(())
}

/// A bar on a terminal, and otherwise a line now and then.
struct Meter {
    bar: ProgressBar,
    tells_each_stage: bool,
    last_line: Mutex<Instant>,
}

impl Meter {
    fn new(tells_each_stage: bool) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}").expect("the template is valid");
        Self { bar: ProgressBar::new(0).with_style(style), tells_each_stage, last_line: Instant::now().into() }
    }

    fn show(&self, stage: &str, done: u64, total: u64) {
        let mut last_line = self.last_line.lock();
        if !self.bar.is_hidden() {
            self.bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
            self.bar.set_message(stage.to_owned());
        } else if last_line.elapsed() > QUIET_TIME || self.tells_each_stage && done == total {
            *last_line = Instant::now();
            note(format!("{stage}: {done} of {total}"));
        }
    }
}
