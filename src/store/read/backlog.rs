//! The ranked backlog.
//!
//! A finding has a stored rank for its own scope and one for each overlay. A reader of no overlay, or of one, has an
//! exact stored rank. For a reader of several it is worked out here.

use std::collections::BTreeMap;

use super::Snapshot;
use super::paging::bad_cursor;
use crate::model::*;

impl Snapshot<'_> {
    pub fn backlog(&self, filter: &Filter) -> Result<Page<FindingRow>> {
        let after = filter.cursor.as_deref().map_or(Ok((i64::MIN, 0)), |cursor| {
            let (rank, place) = cursor.split_once('~').ok_or_else(bad_cursor)?;
            Ok::<_, Problem>((-i64::from(rank.parse::<u32>().map_err(|_| bad_cursor())?), self.seq_of(place)?))
        })?;
        let (size, shelf) = (filter.page_size(), filter.status.map_or(FindingState::Open, FindingState::shelf));
        let mut found = BTreeMap::new();
        for scope in self.reader.scopes() {
            let sql = "SELECT rank, finding FROM backlog INDEXED BY backlog_by_rank
                       WHERE scope = ?1 AND shelf = ?2 AND (rank, finding) > (?3, ?4)
                         AND (?5 IS NULL OR severity = ?5) AND (?6 IS NULL OR owner = ?6) AND (?7 IS NULL OR system = ?7)
                       ORDER BY rank, finding";
            self.db.each(
                sql,
                (scope, shelf, after.0, after.1, filter.severity, &filter.owner, &filter.system),
                |row| {
                    let place: (i64, i64) = row.try_into()?;
                    if found.len() > size && found.last_key_value().is_some_and(|(last, _)| place > *last) {
                        return Ok(false);
                    }
                    let overlays = self.overlays(place.1)?;
                    if overlays.is_empty() || overlays == std::slice::from_ref(scope) {
                        found.extend(self.backlog_row(place.1, filter)?.map(|row| (place, row)));
                        if found.len() > size + 1 {
                            found.pop_last();
                        }
                    }
                    Ok(true)
                },
            )?;
            for finding in self
                .db
                .column("SELECT finding FROM backlog INDEXED BY backlog_shared WHERE scope = ? AND shared", [scope])?
            {
                if matches!(&self.overlays(finding)?[..], [first, _, ..] if first == scope) {
                    let row = self.backlog_row(finding, filter)?.map(|row| ((row.standing.rank(), finding), row));
                    found.extend(row.filter(|(place, _)| *place > after));
                }
            }
        }
        let next = match found.keys().nth(size - 1).filter(|_| found.len() > size) {
            Some((rank, finding)) => Some(format!("{}~{}", -rank, self.cursor_at(*finding)?)),
            None => None,
        };
        Ok(Page { items: found.into_values().take(size).collect(), next })
    }

    fn overlays(&self, finding: i64) -> Result<Vec<Scope>> {
        let mut scopes =
            self.db.column("SELECT scope FROM backlog WHERE finding = ? AND overlay ORDER BY scope", [finding])?;
        scopes.retain(|scope| self.reader.reads(scope));
        Ok(scopes)
    }

    fn backlog_row(&self, seq: i64, filter: &Filter) -> Result<Option<FindingRow>> {
        let finding = match self.readable_at(seq)? {
            Some(finding) if self.fits(&finding, filter)? => finding,
            _ => return Ok(None),
        };
        let row = self.finding_row(&finding)?;
        let FindingStanding { status, severity, owner, .. } = &row.standing;
        let wanted = filter.status.map_or(status.shelf() == FindingState::Open, |wanted| wanted == *status)
            && (filter.severity.is_none() || filter.severity == *severity)
            && filter
                .owner
                .as_ref()
                .is_none_or(|wanted| owner.as_ref().is_some_and(|owner| owner.eq_ignore_ascii_case(wanted)));
        Ok(wanted.then_some(row))
    }
}
