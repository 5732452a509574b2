//! What makes a post or a detail well formed, as far as can be told without a board.

use super::limits::*;
use super::{Detail, Kind, Outcome, Post, Problem, Result};

const DRILL_FIELDS: &[&str] =
    &["hypothesis", "fault", "system", "target", "blast_radius", "stop_condition", "cadence_days", "key"];
const RUN_FIELDS: &[&str] = &[
    "outcome",
    "reason",
    "started_at",
    "ended_at",
    "environment",
    "config",
    "trigger",
    "observers",
    "checks",
    "warnings",
];
const TRIAGE_FIELDS: &[&str] = &["severity", "likelihood", "owner", "status"];
const COMMON_FIELDS: &[&str] =
    &["kind", "title", "body", "scope", "tags", "allow_sensitive", "base_revision", "base_details"];

impl Kind {
    /// Every field that a post of this kind may have.
    pub fn fields(self) -> impl Iterator<Item = &'static str> {
        let own: [&[&str]; 2] = match self {
            Self::Drill => [DRILL_FIELDS, RUN_FIELDS],
            Self::Run => [&["thread"], RUN_FIELDS],
            Self::Finding => [&["run", "system"], TRIAGE_FIELDS],
            Self::Incident => [&["url", "occurred_at", "cites", "system"], &[]],
            Self::Note => [&["thread", "reply_to", "system", "config", "stop"], TRIAGE_FIELDS],
        };
        [COMMON_FIELDS, own[0], own[1]].into_iter().flatten().copied()
    }
}

/// One spelling for a fault or tag: `Worker death` and `worker_death` are `worker-death`.
pub fn label(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c == '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

impl Post {
    /// The post as the board shows it: fields trimmed, blank ones dropped, labels in one spelling.
    pub fn tidy(mut self) -> Self {
        for field in [
            &mut self.title,
            &mut self.hypothesis,
            &mut self.fault,
            &mut self.system,
            &mut self.target,
            &mut self.blast_radius,
            &mut self.stop_condition,
            &mut self.key,
            &mut self.reason,
            &mut self.environment,
            &mut self.owner,
            &mut self.url,
        ] {
            *field = field.take().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        }
        self.fault = self.fault.as_deref().map(label);
        for tag in std::mem::take(&mut self.tags).iter().map(|tag| label(tag)) {
            if !tag.is_empty() && !self.tags.contains(&tag) && self.tags.len() <= TAGS {
                self.tags.push(tag);
            }
        }
        self
    }

    /// Each text outside `body`, with its field.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let single = [
            ("title", &self.title),
            ("hypothesis", &self.hypothesis),
            ("fault", &self.fault),
            ("system", &self.system),
            ("target", &self.target),
            ("blast_radius", &self.blast_radius),
            ("stop_condition", &self.stop_condition),
            ("key", &self.key),
            ("reason", &self.reason),
            ("environment", &self.environment),
            ("owner", &self.owner),
            ("url", &self.url),
        ];
        let lists = [("tags", &self.tags), ("observers", &self.observers), ("warnings", &self.warnings)];
        (single.into_iter().filter_map(|(field, text)| Some((field, text.as_ref()?))))
            .chain(lists.into_iter().flat_map(|(field, list)| list.iter().map(move |text| (field, text))))
            .chain(self.config.iter().flat_map(|(name, value)| [("config", name), ("config", value)]))
            .chain(self.checks.iter().map(|check| ("checks", &check.name)))
            .map(|(field, text)| (field, text.as_str()))
    }

    /// The first of `problems`.
    pub fn check(&self) -> Result<()> {
        self.problems().into_iter().next().map_or(Ok(()), Err)
    }

    /// Everything wrong with a tidy post, so that a form can show it all at once.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.size_problems();
        problems.extend(self.misplaced_fields());
        let mut refuse = |wrong: bool, field: &str, fix: &str| {
            if wrong {
                problems.push(Problem::invalid(field, fix));
            }
        };
        let is_reply = self.thread.is_some() || self.reply_to.is_some();
        match self.kind {
            Kind::Drill => {
                refuse(self.hypothesis.is_none(), "hypothesis", "Add a hypothesis: what you expect the system to do.");
                refuse(self.fault.is_none(), "fault", "Add the fault that you inject, such as worker-death.");
            }
            Kind::Run => {
                refuse(!is_reply, "thread", "Add the id of the drill that this is a run of.");
                refuse(self.outcome.is_none(), "outcome", "Add the outcome, or `running` if it is not known yet.");
            }
            Kind::Note if is_reply => {
                let says_nothing = self.body.trim().is_empty() && self.title.is_none() && self.config.is_empty();
                refuse(says_nothing && !self.triages() && !self.stop, "body", "Write the reply.");
            }
            _ => refuse(self.title.is_none(), "title", "Add a title."),
        }
        if self.kind == Kind::Note {
            refuse(
                self.triages() && !is_reply,
                "thread",
                "Name the finding that this note changes, or make it a finding.",
            );
            refuse(self.stop && self.reply_to.is_none(), "reply_to", "Name the run to stop.");
            refuse(!self.config.is_empty() && self.system.is_none(), "system", "Name the system whose config changed.");
        }
        refuse(
            self.outcome == Some(Outcome::Passed) && self.checks.iter().any(|check| !check.held),
            "outcome",
            "A run with a check that did not hold has not passed. Use partial or failed.",
        );
        refuse(
            self.started_at.zip(self.ended_at).is_some_and(|(start, end)| end < start),
            "ended_at",
            "The run ends before it starts. Check both times and their zones.",
        );
        refuse(
            self.cadence_days.is_some_and(|days| !(1..=3650).contains(&days)),
            "cadence_days",
            "Give a number of days from 1 to 3650.",
        );
        problems.extend(self.url.as_ref().and_then(|url| check_web_address("url", url).err()));
        problems
    }

    fn misplaced_fields(&self) -> Vec<Problem> {
        let fields = serde_json::to_value(self).unwrap_or_default();
        let given = fields.as_object().into_iter().flat_map(|fields| fields.keys());
        let misplaced = given.filter_map(|field| {
            let home = Kind::ALL.iter().find(|kind| kind.fields().any(|own| own == field))?;
            if !self.kind.fields().any(|own| own == field) {
                let fix = format!("Kind {} has no `{field}`. Remove it, or use kind {home}.", self.kind);
                return Some(Problem::invalid(field, fix));
            }
            (self.kind == Kind::Drill && self.outcome.is_none() && RUN_FIELDS.contains(&field.as_str()))
                .then(|| Problem::invalid(field, format!("`{field}` describes a run. Add an outcome, or remove it.")))
        });
        misplaced.collect()
    }

    fn size_problems(&self) -> Vec<Problem> {
        let lists = [
            ("tags", self.tags.len(), TAGS),
            ("checks", self.checks.len(), LIST_ITEMS),
            ("warnings", self.warnings.len(), LIST_ITEMS),
            ("observers", self.observers.len(), LIST_ITEMS),
            ("config", self.config.len(), LIST_ITEMS),
            ("cites", self.cites.len(), LIST_ITEMS),
        ];
        let too_long = lists.into_iter().filter(|(_, length, most)| length > most);
        let too_long = too_long.map(|(field, _, most)| Problem::invalid(field, format!("Give at most {most}.")));
        let texts = self.texts().filter_map(|(field, text)| match field {
            "title" => check_line(field, text, TITLE_CHARS).err(),
            "fault" | "system" | "key" | "owner" | "tags" | "observers" => check_line(field, text, LABEL_CHARS).err(),
            _ => check_sentence(field, text).err(),
        });
        check_body_size(&self.body).err().into_iter().chain(too_long).chain(texts).take(20).collect()
    }
}

impl Detail {
    pub fn check(&self) -> Result<()> {
        match (&self.body, &self.filename, &self.media_type, &self.data) {
            (Some(body), None, None, None) => check_body_size(body),
            (None, Some(filename), Some(media_type), Some(_)) => {
                if filename.trim().is_empty() || filename.contains(['/', '\\']) {
                    return Err(Problem::invalid("filename", "Give the file's name, without its folder."));
                }
                check_line("filename", filename, 255)?;
                check_line("media_type", media_type, LABEL_CHARS)
            }
            _ => Err(Problem::invalid("body", "Send either `body`, or all of `filename`, `media_type` and `data`.")),
        }
    }
}

fn check_body_size(body: &str) -> Result<()> {
    if body.len() <= BODY_BYTES {
        return Ok(());
    }
    let (size, most) = (body.len().div_ceil(1024), BODY_BYTES / 1024);
    Err(Problem::too_large(
        "body",
        format!("The text is {size} KiB and the limit is {most} KiB. Attach long logs as files."),
    ))
}

pub fn check_web_address(field: &str, text: &str) -> Result<()> {
    check_line(field, text, SENTENCE_CHARS)?;
    let is_web = url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    is_web.then_some(()).ok_or_else(|| Problem::invalid(field, "Give an address that starts with https:// or http://."))
}

pub fn check_line(field: &str, text: &str, most_chars: usize) -> Result<()> {
    if text.contains(['\n', '\r']) {
        return Err(Problem::invalid(field, "Keep this to one line."));
    }
    check_text(field, text, most_chars)
}

pub fn check_sentence(field: &str, text: &str) -> Result<()> {
    check_text(field, text, SENTENCE_CHARS)
}

fn check_text(field: &str, text: &str, most_chars: usize) -> Result<()> {
    if text.chars().nth(most_chars).is_some() {
        return Err(Problem::invalid(field, format!("Shorten this to {most_chars} characters.")));
    }
    match text.chars().find(|&c| is_unprintable(c)) {
        Some(c) => Err(Problem::invalid(field, format!("Remove the control character U+{:04X}.", u32::from(c)))),
        None => Ok(()),
    }
}

/// Characters that drive a terminal, break XML or reverse the text around them.
pub fn is_unprintable(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\r' | '\t'))
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
