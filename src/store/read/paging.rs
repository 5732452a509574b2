//! Newest-first paging across a reader's scopes.
//!
//! Each scope is scanned through its own index range, so hidden rows are never even stepped over. A cursor is a
//! place in the log of a scope that the reader reads.

use rusqlite::ToSql;

use super::Snapshot;
use crate::model::*;

pub fn bad_cursor() -> Problem {
    Problem::malformed("This cursor is not from this list. Start again without it.").in_field("cursor")
}

/// A query with a scope as ?1, an exclusive upper bound as ?2 and `key`, if any, as ?3. It gives a seq to order by,
/// descending, and then the seq of the post that the row stands for.
pub struct Scan<'a> {
    pub sql: &'a str,
    pub key: Option<&'a dyn ToSql>,
}

impl Snapshot<'_> {
    pub(super) fn cursor_at(&self, seq: i64) -> Result<String> {
        let sql = "SELECT scope || '.' || position FROM entries WHERE seq = ?";
        self.db.value(sql, [seq])?.ok_or_else(crate::store::sql::damaged)
    }

    pub(super) fn seq_of(&self, cursor: &str) -> Result<i64> {
        let (scope, position) =
            parse_place(cursor).filter(|(scope, _)| self.reader.reads(scope)).ok_or_else(bad_cursor)?;
        self.db
            .value("SELECT seq FROM entries WHERE scope = ? AND position = ?", (scope, position))?
            .ok_or_else(bad_cursor)
    }

    /// One page of what `load` makes of the rows of `scans`. It is given both seqs, and may pass over a row.
    pub(super) fn newest<T>(
        &self,
        scans: &[Scan],
        filter: &Filter,
        mut load: impl FnMut(i64, i64) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        let before = filter.cursor.as_deref().map_or(Ok(i64::MAX), |cursor| self.seq_of(cursor))?;
        let size = filter.page_size();
        let mut found = Vec::<(i64, T)>::new();
        for (scope, scan) in self.reader.scopes().flat_map(|scope| scans.iter().map(move |scan| (scope, scan))) {
            let params: Vec<&dyn ToSql> = [scope as &dyn ToSql, &before].into_iter().chain(scan.key).collect();
            self.db.each(scan.sql, &params[..], |row| {
                let order: i64 = row.get(0)?;
                let place = found.partition_point(|(other, _)| *other > order);
                if place <= size
                    && found.get(place).is_none_or(|(other, _)| *other != order)
                    && let Some(item) = load(order, row.get(1)?)?
                {
                    found.insert(place, (order, item));
                    found.truncate(size + 1);
                }
                Ok(place <= size)
            })?;
        }
        let next = (found.len() > size).then(|| self.cursor_at(found[size - 1].0)).transpose()?;
        Ok(Page { items: found.into_iter().take(size).map(|(_, item)| item).collect(), next })
    }
}

pub fn parse_place(text: &str) -> Option<(Scope, i64)> {
    let (scope, position) = text.split_once('.')?;
    Some((scope.parse().ok()?, position.parse().ok().filter(|position| *position >= 0)?))
}
