//! `drillboard import`: a tool's result file becomes drills and runs.

mod job;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};

use super::client::arguments::{config, setting};
use super::client::output::note;
use super::client::{Common, Spooling, meter};
use crate::import::{self, Choices, MOST_FILE_BYTES, Original, Override, Report, Selection};
use crate::model::{Outcome, Scope, Trigger};
use job::Job;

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
    #[arg(long, value_name = "NAME", default_value = "internal")]
    scope: Scope,
    /// Show what would be sent. Needs no board and no key
    #[arg(long)]
    dry_run: bool,
    /// Import only tests whose suite::classname::name holds this; * matches any text. Repeat for more
    #[arg(long, value_name = "PATTERN")]
    select: Vec<String>,
    /// Leave out tests that match. Repeat for more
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
    /// A tag for new drills. Repeat for more
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Where it ran, such as staging
    #[arg(long)]
    environment: Option<String>,
    /// schedule, change or manual
    #[arg(long)]
    trigger: Option<Trigger>,
    /// A model, prompt or tool version that the run used. Repeat for more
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
    common: Common,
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
    let job = Job { report, original, choices, reading, json: import.common.json };
    if import.dry_run {
        job.preview(&import.common.connection)?;
        return Ok(ExitCode::SUCCESS);
    }
    job.send(import.spooling.courier(&import.common.connection)?)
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
    let bar = meter::bar(size, "Reading {wide_bar} {bytes}/{total_bytes}");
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
