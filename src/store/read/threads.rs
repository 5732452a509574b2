//! One thread: a page of its replies, with repeated outcomes folded for this reader.

use super::paging::bad_cursor;
use super::{Snapshot, Source};
use crate::model::*;
use crate::store::rows::PostRow;

const BACKLINKS: usize = 50;
/// A page ends early once its replies have this much text.
const PAGE_BYTES: usize = 1024 * 1024;

struct Reply {
    seq: i64,
    /// Set for a run that tells this reader nothing new.
    repeats: Option<(Verdict, Timestamp)>,
}

/// How many repeats come first. One alone is not worth folding.
fn fold_length<'a>(replies: impl Iterator<Item = &'a Reply>) -> usize {
    Some(replies.take_while(|reply| reply.repeats.is_some()).count()).filter(|length| *length > 1).unwrap_or(0)
}

impl Snapshot<'_> {
    /// Folds repeated outcomes only when `filter.repeats` is false.
    pub fn thread(&self, id: &PostId, filter: &Filter, source: Source) -> Result<ThreadView> {
        let first = Some(self.find(id)?).filter(PostRow::opens_thread).ok_or_else(Problem::not_found)?;
        let start = filter.cursor.as_deref().map_or(Ok(0), |cursor| {
            let reply = cursor.parse().ok().and_then(|id| self.find(&id).ok()).filter(|reply| reply.is_in(&first));
            reply.map(|reply| reply.seq).ok_or_else(bad_cursor)
        })?;
        let replies = self.replies(&first, filter.repeats == Some(false))?;
        let (earlier, from_start) = replies.split_at(replies.partition_point(|reply| reply.seq < start));
        // A fold goes on the page of the reply that follows it.
        let leading_fold = match from_start.first() {
            Some(Reply { repeats: None, .. }) => fold_length(earlier.iter().rev()),
            _ => 0,
        };
        let mut rest = &replies[earlier.len() - leading_fold..];
        let (mut items, mut folds, mut bytes) = (Vec::new(), Vec::new(), 0);
        while !rest.is_empty() && items.len() < filter.page_size() && bytes < PAGE_BYTES {
            // The latest run is never marked as a repeat, so a reply follows every fold.
            let (folded, shown) = rest.split_at(if rest[0].seq == start { 0 } else { fold_length(rest.iter()) });
            let view = self.view(&self.db.post_at(shown[0].seq)?, &first, None, source)?;
            folds.extend(self.fold(folded, &view.id)?);
            bytes += view.html.len() + view.details.iter().map(|detail| detail.html.len()).sum::<usize>();
            items.push(view);
            rest = &shown[1..];
        }
        let post = self.view(&first, &first, None, source)?;
        let live = |kind| first.kind == kind && !first.is_withdrawn();
        Ok(ThreadView {
            id: first.id.clone(),
            items,
            next: rest
                .get(fold_length(rest.iter()))
                .map(|reply| self.db.post_at(reply.seq))
                .transpose()?
                .map(|reply| reply.id.to_string()),
            folds,
            replies: replies.len() as u32,
            pinned: first.pinned,
            locked: first.locked,
            drill: live(Kind::Drill).then(|| self.drill_standing(&first, &post.post)).transpose()?,
            finding: live(Kind::Finding).then(|| self.standing(&first, None)).transpose()?,
            findings: if first.kind == Kind::Drill { self.findings_of(&first)? } else { Vec::new() },
            citations: self.citations(&first, &post.post)?,
            backlinks: self.backlinks(&first)?,
            post,
        })
    }

    fn replies(&self, first: &PostRow, mark_repeats: bool) -> Result<Vec<Reply>> {
        let (mut replies, mut latest_run) = (Vec::new(), None);
        let mut previous = first.outcome();
        let sql = "SELECT seq, scope, outcome, warned, ran_at FROM posts WHERE thread = ?1 AND seq > ?1 ORDER BY seq";
        self.db.each(sql, [first.seq], |row| {
            if self.reads_column(row, 1)? {
                let mut repeats = None;
                if let Some(outcome) = row.get::<_, Option<Verdict>>(2)?.filter(|&outcome| outcome != Verdict::Running)
                {
                    if mark_repeats && !outcome.is_news_after(previous, row.get(3)?) {
                        repeats = Some((outcome, row.get(4)?));
                    }
                    (previous, latest_run) = (Some(outcome), Some(replies.len()));
                }
                replies.push(Reply { seq: row.get(0)?, repeats });
            }
            Ok(true)
        })?;
        if let Some(latest) = latest_run {
            replies[latest].repeats = None;
        }
        Ok(replies)
    }

    fn fold(&self, runs: &[Reply], before: &PostId) -> Result<Option<Fold>> {
        let Some((first, (outcome, time))) = runs.first().and_then(|first| Some((first.seq, first.repeats?))) else {
            return Ok(None);
        };
        let times = runs.iter().filter_map(|run| run.repeats).map(|(_, time)| time);
        let (from, to) = times.fold((time, time), |(from, to), time| (from.min(time), to.max(time)));
        Ok(Some(Fold {
            before: before.clone(),
            first: self.db.post_at(first)?.id,
            count: runs.len() as u32,
            outcome,
            from,
            to,
        }))
    }

    fn backlinks(&self, first: &PostRow) -> Result<Vec<PostRef>> {
        let mut sources = Vec::<PostRow>::new();
        self.db.each(
            "SELECT source, target, scope FROM links WHERE thread = ? ORDER BY source DESC",
            [first.seq],
            |row| {
                let seq = row.get(0)?;
                if self.reads_column(row, 2)?
                    && sources.last().is_none_or(|last| last.seq != seq)
                    && self.readable_at(row.get(1)?)?.is_some()
                {
                    sources.extend(self.readable_at(seq)?);
                }
                Ok(sources.len() < BACKLINKS)
            },
        )?;
        sources.iter().map(|source| Ok(self.reference(source)?.0)).collect()
    }

    /// A thread's posts, newest first, for its feed. Leaves out repeats unless `filter.repeats` is true.
    pub fn latest_in(&self, id: &PostId, filter: &Filter, source: Source) -> Result<Vec<PostView>> {
        let first = Some(self.find(id)?).filter(PostRow::opens_thread).ok_or_else(Problem::not_found)?;
        let mut posts = Vec::new();
        let sql = "SELECT seq, scope FROM posts WHERE thread = ? AND (? OR NOT quiet) ORDER BY seq DESC";
        self.db.each(sql, (first.seq, filter.repeats == Some(true)), |row| {
            if self.reads_column(row, 1)? {
                posts.push(self.view(&self.db.post_at(row.get(0)?)?, &first, None, source)?);
            }
            Ok(posts.len() < filter.page_size())
        })?;
        Ok(posts)
    }
}
