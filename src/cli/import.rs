//! `drillboard import`: a tool's result file becomes drills and runs.

use std::fs::File;
use std::io::{IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::client::arguments::{config, setting};
use super::client::output::{note, say, say_json, warn};
use super::client::{Connection, Spooling};
use crate::client::{Attachment, Courier, Delivery, Submission, describe, is_transient};
use crate::import::{self, Choices, MOST_FILE_BYTES, Original, Override, Reading, Report, Selection};
use crate::model::{self, Detail, Outcome, Post, Receipt, Scope, Trigger};

/// Where no bar can be drawn, a line tells of each this many runs.
const PROGRESS_STEP: usize = 250;
/// So many refusals in a row have a common cause.
const MOST_REFUSALS_IN_A_ROW: usize = 5;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Post a JUnit XML report, a Chaos Toolkit journal or an Inspect AI log as drills and runs
    Import(Box<Import>),
}

#[derive(clap::Args)]
pub struct Import {
    /// The result file, or - for standard input
    file: PathBuf,
    /// Publish titles, hypotheses, faults and outcomes, scrubbed. The rest becomes internal details
    #[arg(long)]
    public: bool,
    /// The scope of everything that is not public
    #[arg(long, default_value = "internal")]
    scope: Scope,
    /// Show what would be sent. Needs no board and no key
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Import only tests whose suite::classname::name holds this; * matches any text. May be repeated
    #[arg(long, value_name = "PATTERN")]
    select: Vec<String>,
    /// Leave out tests that match. May be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// The system that was drilled. Each system has its own threads
    #[arg(long)]
    system: Option<String>,
    /// The fault, in place of what the file says. Each fault given here has its own threads
    #[arg(long)]
    fault: Option<String>,
    /// The hypothesis of a new drill, in place of what the file says
    #[arg(long)]
    hypothesis: Option<String>,
    /// Add the run to the drill with this key
    #[arg(long, value_name = "KEY")]
    drill_key: Option<String>,
    /// How often a new drill is due
    #[arg(long, value_name = "DAYS")]
    cadence_days: Option<u32>,
    /// A tag for new drills. May be repeated
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Where it ran, such as staging
    #[arg(long)]
    environment: Option<String>,
    /// schedule, change or manual
    #[arg(long)]
    trigger: Option<Trigger>,
    /// A model, prompt or tool version that the run used. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    config: Vec<(String, String)>,
    /// Override the outcome of every selected test. What the file says stays visible
    #[arg(long, requires = "reason")]
    outcome: Option<Outcome>,
    /// Why the outcome is overridden
    #[arg(long, requires = "outcome")]
    reason: Option<String>,
    /// Publish text that matches one of the board's sensitive patterns
    #[arg(long, requires = "public")]
    allow_sensitive: bool,
    #[command(flatten)]
    spooling: Spooling,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(Command::Import(import): Command) -> anyhow::Result<ExitCode> {
    let choices = import.choices()?;
    let selection = Selection::new(&import.select, &import.exclude)?;
    let (report, original) = read(&import.file, &selection).with_context(|| import.file.display().to_string())?;
    let count = report.drills.len();
    ensure!(
        count <= 1 || (import.hypothesis.is_none() && import.drill_key.is_none()),
        "--hypothesis and --drill-key fit one drill, and this file has {count}. Choose one with --select."
    );
    let mut reading = choices.apply(&report.reading);
    if count == 0 {
        reading.warnings.push("The file holds no finished test, so there is nothing to post.".into());
    } else if original.bytes.is_none() {
        reading.warnings.push("The file is too large to attach. Its runs carry excerpts.".into());
    }
    let job = Job { report, original, choices, reading, json: import.json };
    if import.dry_run {
        job.preview(&import.connection)?;
        return Ok(ExitCode::SUCCESS);
    }
    job.send(import.spooling.courier(&import.connection)?)
}

impl Import {
    fn choices(&self) -> anyhow::Result<Choices> {
        ensure!(
            !self.scope.is_public(),
            "--scope names who reads the internal parts. To publish the rest, give --public."
        );
        ensure!(
            self.outcome != Some(Outcome::Running),
            "--outcome: a result file is of a run that has ended. Choose another."
        );
        // CI systems pass a variable that has no value as the empty string.
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let overridden = match (self.outcome, given(&self.reason)) {
            (Some(outcome), Some(reason)) => Some(Override { outcome, reason }),
            (Some(_), None) => bail!("--reason: say why the outcome differs from what the file says."),
            (None, _) => None,
        };
        Ok(Choices {
            system: given(&self.system),
            fault: given(&self.fault),
            hypothesis: given(&self.hypothesis),
            drill_key: given(&self.drill_key),
            cadence_days: self.cadence_days,
            tags: self.tags.clone(),
            environment: given(&self.environment),
            trigger: self.trigger,
            config: config(&self.config)?.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
            overridden,
            allow_sensitive: self.allow_sensitive,
            ..Choices::new(self.public, self.scope.clone())
        })
    }
}

fn read(path: &Path, selection: &Selection) -> anyhow::Result<(Report, Original)> {
    let file = match path.to_str() {
        Some("-") => copy_of(std::io::stdin())?,
        _ if path.is_dir() => bail!("This is a folder. Import its files one at a time."),
        _ if path.is_file() => File::open(path)?,
        _ => copy_of(File::open(path)?)?,
    };
    let size = file.metadata()?.len();
    ensure!(
        size <= MOST_FILE_BYTES,
        "The file is over {} GiB. Have the tool capture less output.",
        MOST_FILE_BYTES >> 30
    );
    let bar = progress_bar(size, "Reading {wide_bar} {bytes}/{total_bytes}");
    if bar.is_hidden() && size > 10 << 20 {
        note(format!("Reading {} MiB", size >> 20));
    }
    let mut file = bar.wrap_read(file);
    let report = import::read(&mut file, selection)?;
    let original = Original::read(&mut file, report.format)?;
    Ok((report, original))
}

/// A pipe can be read only once.
fn copy_of(pipe: impl Read) -> std::io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    std::io::copy(&mut pipe.take(MOST_FILE_BYTES + 1), &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

/// It is drawn only on a terminal, and leaves nothing behind.
fn progress_bar(length: u64, template: &str) -> ProgressBar {
    ProgressBar::new(length).with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
}

struct Job {
    report: Report,
    original: Original,
    choices: Choices,
    /// Of the whole file.
    reading: Reading,
    json: bool,
}

#[derive(Serialize)]
struct Summary<'a, T> {
    #[serde(flatten)]
    requests: T,
    outcome: Outcome,
    reason: &'a str,
    warnings: &'a [String],
}

#[derive(Default, Serialize)]
struct Previewed {
    posts: Vec<Post>,
    details: Vec<Detail>,
}

#[derive(Default, Serialize)]
struct Sent {
    /// The first run's, since most files hold only one.
    #[serde(flatten)]
    first: Option<Receipt>,
    receipts: Vec<Receipt>,
    spooled: Vec<PathBuf>,
    refused: usize,
}

impl Job {
    /// Made one at a time, so that a large file's posts are never all in memory. The first carries the file.
    fn submissions(&self) -> impl Iterator<Item = Submission> {
        self.report.drills.iter().enumerate().map(|(index, tested)| {
            let run = self.report.run(tested, &self.original, &self.choices);
            let mut submission = Submission::run_of(self.report.drill(tested, &self.choices), run);
            let attach =
                |bytes: &Vec<u8>| Attachment::new(&self.original.filename, bytes, Some(self.choices.scope.clone()));
            submission.files.extend(self.original.bytes.as_ref().filter(|_| index == 0).map(attach));
            submission
        })
    }

    fn preview(&self, connection: &Connection) -> anyhow::Result<()> {
        let key = connection.key_at_hand();
        let mut all = Previewed::default();
        for submission in self.submissions() {
            let preview = submission.preview(key.as_ref())?;
            if self.json {
                all.posts.extend(preview.posts);
                all.details.extend(preview.details);
            } else {
                for post in &preview.posts {
                    // Without --public the body is the evidence, which is too long to show.
                    let shown = match self.choices.public {
                        true => describe::unsent(post, &preview.details, &[]),
                        false => describe::fields(post),
                    };
                    say(shown + "\n");
                }
            }
        }
        self.summarise(all);
        if !self.json {
            let scope = &self.choices.scope;
            note(match self.choices.public {
                true => format!("Nothing was sent. The public would read the above, and scope {scope} also the rest."),
                false => {
                    format!("Nothing was sent. Only scope {scope} would read this; --public publishes a scrubbed part.")
                }
            });
        }
        Ok(())
    }

    fn send(&self, mut courier: Courier) -> anyhow::Result<ExitCode> {
        let total = self.report.drills.len();
        // A fault in a flag shows in every run, so the first one finds it before anything is sent.
        self.submissions().take(1).try_for_each(|first| first.preview(None).map(drop))?;
        let bar = progress_bar(total as u64, "Posting {wide_bar} {pos}/{len}");
        let (mut sent, mut refused_in_a_row) = (Sent::default(), 0);
        for (done, submission) in (1..).zip(self.submissions()) {
            let title = submission.drill.as_ref().and_then(|drill| drill.post.title.clone()).unwrap_or_default();
            let outcome = submission.post.outcome.map_or("", Outcome::as_str);
            let delivery = deliver(&mut courier, submission, &bar);
            refused_in_a_row = if delivery.is_ok() { 0 } else { refused_in_a_row + 1 };
            match delivery {
                Ok(Delivery::Sent(receipt)) => {
                    if !self.json {
                        bar.suspend(|| say(format!("{outcome:<12}  {}  {title}", receipt.url)));
                    }
                    sent.receipts.push(receipt);
                }
                Ok(Delivery::Spooled { path, cause }) => {
                    if sent.spooled.is_empty() {
                        bar.suspend(|| note(format!("warning: {cause}")));
                    }
                    sent.spooled.push(path);
                }
                Err(problem) if is_transient(&problem) => bail!(
                    "{problem} {} of {total} runs were posted. Run this again, which posts only the rest, or give --spool DIR.",
                    sent.receipts.len()
                ),
                Err(problem) if total == 1 || problem.status == 401 || refused_in_a_row == MOST_REFUSALS_IN_A_ROW => {
                    bail!("{title}: {problem}")
                }
                Err(problem) => {
                    bar.suspend(|| note(format!("error: {title}: {problem}")));
                    sent.refused += 1;
                }
            }
            bar.inc(1);
            if done % PROGRESS_STEP == 0 && !std::io::stderr().is_terminal() {
                note(format!("{done} of {total} runs"));
            }
        }
        bar.finish_and_clear();
        if !sent.spooled.is_empty() {
            note(format!(
                "{} of {total} runs wait in the spool. Send them with `drillboard spool send`.",
                sent.spooled.len()
            ));
        }
        let code = if sent.refused == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        sent.first = sent.receipts.first().map(|first| Receipt { warnings: Vec::new(), ..first.clone() });
        self.summarise(sent);
        Ok(code)
    }

    fn summarise(&self, requests: impl Serialize) {
        let Reading { outcome, reason, warnings } = &self.reading;
        if self.json {
            say_json(&Summary { requests, outcome: *outcome, reason, warnings });
        } else {
            say(format!("The file as a whole: {outcome}. {reason}"));
        }
        warn(warnings);
    }
}

/// A board with a lower limit on files still gets the result.
fn deliver(courier: &mut Courier, mut submission: Submission, bar: &ProgressBar) -> model::Result<Delivery> {
    match courier.deliver(&submission) {
        Err(problem) if problem.status == 413 && !submission.files.is_empty() => {
            bar.suspend(|| note(format!("warning: The original file is left out. {problem}")));
            submission.files.clear();
            courier.deliver(&submission)
        }
        delivery => delivery,
    }
}
