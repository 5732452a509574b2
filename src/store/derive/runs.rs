//! A run's outcome, its time, and which revision of its drill it tested.

use super::Writer;
use crate::model::*;
use crate::store::rows::{PostRow, RunRow};

/// How far behind the board's clock a runner's may be when it announces a start.
const CLOCK_SKEW: i64 = 60;

impl Writer<'_> {
    /// `fields` is none for an erased post, of which only the envelope may count.
    pub(super) fn record_run(&mut self, post: &mut PostRow, fields: Option<&Post>, now: Timestamp) -> Result<()> {
        let run = match fields.and_then(|fields| Some((fields, fields.outcome?))) {
            Some((fields, outcome)) => Some(self.reported_run(post, fields, outcome, now)?),
            None if post.kind == Kind::Run => Some(RunRow {
                outcome: Verdict::Withdrawn,
                warned: false,
                // The latest that it can have been, so that no pass which it followed comes to stand after it.
                ran_at: self.db.revision_at(post.head)?.revised_at,
                started_at: post.created_at,
                drill_revision: self.revision_in_force(post, post.created_at)?.unwrap_or(1),
                precedence: Precedence::Unknown,
            }),
            None if post.run.is_some() => None,
            None => return Ok(()),
        };
        self.tally(post, -1)?;
        post.run = run;
        let tested = match run {
            Some(run) => {
                let drill = self.db.post_at(post.thread)?;
                self.db
                    .fields_at(self.db.revision_seq(&drill, run.drill_revision)?.unwrap_or(drill.head), drill.kind)?
            }
            None => Post::new(Kind::Drill),
        };
        let sql =
            "UPDATE posts SET outcome = ?, warned = ?, ran_at = ?, started_at = ?, drill_revision = ?, precedence = ?,
                                    system = ?, fault = ? WHERE seq = ?";
        let row = (
            run.map(|run| run.outcome),
            run.map(|run| run.warned),
            run.map(|run| run.ran_at),
            run.map(|run| run.started_at),
            run.map(|run| run.drill_revision),
            run.map(|run| run.precedence),
            tested.system,
            tested.fault,
            post.seq,
        );
        self.db.run(sql, row)?;
        self.tally(post, 1)?;
        self.record_latest_outcome(post)
    }

    fn reported_run(&self, post: &PostRow, fields: &Post, outcome: Outcome, now: Timestamp) -> Result<RunRow> {
        let first_heard = if post.kind == Kind::Run { post.created_at } else { now };
        let known_start = post.run.map_or(first_heard, |run| run.started_at);
        let witnessed = post.run.map_or(outcome == Outcome::Running, |run| run.precedence == Precedence::Before);
        // A revision can move the start earlier but never later, so that it cannot pick a later hypothesis.
        let started_at = match fields.started_at {
            Some(claimed) if !witnessed || claimed < known_start.plus(-CLOCK_SKEW) => claimed.min(known_start),
            _ => known_start.min(fields.ended_at.filter(|_| !witnessed).unwrap_or(known_start)),
        };
        let (drill_revision, precedence) = match (post.run, self.revision_in_force(post, started_at)?) {
            (Some(run), _) if run.started_at == started_at => (run.drill_revision, run.precedence),
            (_, Some(revision)) if witnessed || fields.started_at.is_some() => (revision, Precedence::Before),
            (_, Some(revision)) => (revision, Precedence::Unknown),
            (_, None) if witnessed && started_at == first_heard => (post.revision, Precedence::Before),
            (_, None) => (1, Precedence::After),
        };
        let ran_at = fields.ended_at.or(fields.started_at).unwrap_or(started_at).min(now);
        Ok(RunRow {
            outcome: outcome.into(),
            warned: !fields.warnings.is_empty(),
            ran_at,
            started_at,
            drill_revision,
            precedence,
        })
    }

    /// The drill's last revision that was on the board at `time`, and before the entry that reports the run.
    fn revision_in_force(&self, run: &PostRow, time: Timestamp) -> Result<Option<u32>> {
        let reported = if run.kind == Kind::Run { run.seq } else { run.head };
        self.db.value(
            "SELECT max(number) FROM revisions WHERE post = ? AND revised_at <= ? AND seq < ?",
            (run.thread, time, reported),
        )
    }

    fn record_latest_outcome(&mut self, post: &PostRow) -> Result<()> {
        let sql =
            "SELECT outcome FROM posts INDEXED BY runs_by_drill WHERE thread = ? AND scope = ? AND outcome IS NOT NULL
                   ORDER BY ran_at DESC, seq DESC LIMIT 1";
        match self.db.value::<Verdict>(sql, (post.thread, &post.scope))? {
            Some(outcome) => self.db.run(
                "INSERT INTO outcomes VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET outcome = ?3 WHERE outcome != ?3",
                (post.thread, &post.scope, outcome),
            ),
            None => self.db.run("DELETE FROM outcomes WHERE thread = ? AND scope = ?", (post.thread, &post.scope)),
        }
        .map(drop)
    }

    /// Runs outlive their drill, but its system and fault are its text.
    pub(super) fn forget_what_was_tested(&mut self, drill: &PostRow) -> Result<()> {
        for seq in self.db.column("SELECT seq FROM posts WHERE thread = ? AND outcome IS NOT NULL", [drill.seq])? {
            let run = self.db.post_at(seq)?;
            self.tally(&run, -1)?;
            self.db.run("UPDATE posts SET system = NULL, fault = NULL WHERE seq = ?", [seq])?;
            self.tally(&run, 1)?;
        }
        Ok(())
    }

    fn tally(&mut self, post: &PostRow, change: i32) -> Result<()> {
        let Some(run) = post.run else { return Ok(()) };
        let system: Option<String> = self.db.value("SELECT system FROM posts WHERE seq = ?", [post.seq])?;
        for system in system.as_deref().into_iter().chain([""]) {
            let row = (&post.scope, system, run.ran_at.start_of_week(), run.outcome, change);
            self.db.run(
                "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET runs = runs + ?5",
                row,
            )?;
            if change < 0 {
                let sql =
                    "DELETE FROM tallies WHERE scope = ? AND system = ? AND week = ? AND outcome = ? AND runs = 0";
                self.db.run(sql, (row.0, row.1, row.2, row.3))?;
            }
        }
        Ok(())
    }
}
