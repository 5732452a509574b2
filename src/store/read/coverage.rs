//! Systems by faults, and outcomes by week.

use std::collections::{BTreeMap, BTreeSet};

use super::Snapshot;
use crate::model::*;

const WEEKS: i64 = 26;
const OTHER_FAULTS: usize = 12;

impl Snapshot<'_> {
    pub fn coverage(&self, filter: &Filter) -> Result<Coverage> {
        let size = filter.page_size();
        let mut systems = self.systems(filter, size + 1)?;
        let next = (systems.len() > size).then(|| systems[size - 1].clone());
        systems.truncate(size);
        let mut drilled = systems.iter().map(|system| self.cells(system)).collect::<Result<Vec<_>>>()?;
        let others: BTreeSet<_> =
            drilled.iter().flat_map(BTreeMap::keys).filter(|fault| !FAULTS.contains(&fault.as_str())).collect();
        let faults: Vec<_> =
            FAULTS.into_iter().map(String::from).chain(others.into_iter().take(OTHER_FAULTS).cloned()).collect();
        let systems: Vec<_> = systems
            .into_iter()
            .zip(&mut drilled)
            .map(|(system, cells)| SystemCoverage {
                system,
                cells: faults.iter().map(|fault| cells.remove(fault)).collect(),
            })
            .collect();
        let weeks = self.weeks(filter.system.as_deref().unwrap_or(""))?;
        Ok(Coverage { suggestions: Suggestion::for_gaps(&systems), faults, systems, next, weeks })
    }

    /// The systems that any live thread names, in order. Each is one seek, however many threads it has.
    fn systems(&self, filter: &Filter, most: usize) -> Result<Vec<String>> {
        let mut systems = Vec::<String>::new();
        for scope in self.reader.scopes() {
            if let Some(system) = &filter.system {
                let sql = "SELECT substr(facet, 8) FROM facets WHERE scope = ? AND is_reply = 0 AND facet = 'system:' || ? LIMIT 1";
                systems.extend(self.db.value(sql, (scope, system.trim()))?);
                continue;
            }
            let sql = "SELECT substr(facet, 8) FROM facets WHERE scope = ? AND is_reply = 0 AND facet > 'system:' || ? AND facet < 'system;'
                       ORDER BY facet LIMIT 1";
            let mut last = filter.cursor.clone().unwrap_or_default();
            for _ in 0..most {
                let Some(system) = self.db.value::<String>(sql, (scope, &last))? else { break };
                last.clone_from(&system);
                systems.push(system);
            }
        }
        systems.sort_by_key(|system| system.to_ascii_lowercase());
        systems.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        systems.truncate(most);
        Ok(systems)
    }

    fn cells(&self, system: &str) -> Result<BTreeMap<String, Cell>> {
        let mut latest = BTreeMap::<String, (Timestamp, i64)>::new();
        for scope in self.reader.scopes() {
            let mut fault = String::new();
            let sql =
                "SELECT min(fault) FROM posts INDEXED BY runs_by_cell WHERE scope = ? AND system = ? AND fault > ?";
            while let Some(next) = self.db.value(sql, (scope, system, &fault))? {
                fault = next;
                let sql = "SELECT ran_at, seq FROM posts INDEXED BY runs_by_cell WHERE scope = ? AND system = ? AND fault = ?
                           AND outcome IN ('passed', 'partial', 'failed', 'withdrawn') ORDER BY ran_at DESC, seq DESC LIMIT 1";
                if fault != UNDECLARED_FAULT
                    && let Some(run) = self.db.one(sql, (scope, system, &fault), |row| row.try_into())?
                {
                    latest.entry(fault.clone()).and_modify(|other| *other = (*other).max(run)).or_insert(run);
                }
            }
        }
        let cell = |(fault, (ran_at, seq)): (String, (Timestamp, i64))| {
            let sql = "SELECT drill.id, run.id, run.scope, run.outcome FROM posts run JOIN posts drill ON drill.seq = run.thread WHERE run.seq = ?";
            let (drill, run, scope, outcome) =
                self.db.one(sql, [seq], |row| row.try_into())?.ok_or_else(crate::store::sql::damaged)?;
            let age_days = ((self.now.unix() - ran_at.unix()).max(0) / DAY) as u32;
            Ok((fault, Cell { drill, run, scope, outcome, ran_at, age_days }))
        };
        latest.into_iter().map(cell).collect()
    }

    fn weeks(&self, system: &str) -> Result<Vec<Week>> {
        let first = self.now.start_of_week().plus(-(WEEKS - 1) * 7 * DAY);
        let week = |number| Week {
            starts_at: first.plus(number * 7 * DAY),
            passed: 0,
            partial: 0,
            failed: 0,
            inconclusive: 0,
        };
        let mut weeks: Vec<_> = (0..WEEKS).map(week).collect();
        for scope in self.reader.scopes() {
            let sql = "SELECT week, outcome, runs FROM tallies WHERE scope = ? AND system = ? AND week >= ?";
            for (starts_at, outcome, runs) in
                self.db.all::<(Timestamp, Verdict, u32)>(sql, (scope, system, first), |row| row.try_into())?
            {
                let Some(week) = weeks.iter_mut().find(|week| week.starts_at == starts_at) else { continue };
                match outcome {
                    Verdict::Passed => week.passed += runs,
                    Verdict::Partial => week.partial += runs,
                    Verdict::Failed => week.failed += runs,
                    Verdict::Inconclusive | Verdict::Aborted => week.inconclusive += runs,
                    Verdict::Running | Verdict::Unreported | Verdict::Withdrawn => {}
                }
            }
        }
        Ok(weeks)
    }
}
