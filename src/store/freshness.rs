//! Whether what an outsider read earlier is still true. Only public entries move these counters.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

/// Threads share counters, which can only make a page look stale too soon.
const COUNTERS: usize = 1 << 14;

/// What one commit changed for outsiders.
#[derive(Default)]
pub struct Touched {
    pub lists: bool,
    pub threads: Vec<i64>,
    pub every_page: bool,
}

/// When a read began, and which threads it looked at. No threads: it may rest on anything.
pub struct Stamp {
    commit: u64,
    threads: Option<Vec<i64>>,
}

impl Stamp {
    pub fn resting_on(self, threads: Vec<i64>) -> Self {
        Self { threads: Some(threads), ..self }
    }
}

pub struct Freshness {
    commit: AtomicU64,
    every_page: AtomicU64,
    threads: Vec<AtomicU64>,
}

impl Freshness {
    pub fn new() -> Self {
        Self { commit: 0.into(), every_page: 0.into(), threads: (0..COUNTERS).map(|_| 0.into()).collect() }
    }

    /// Take it before the read begins.
    pub fn stamp(&self) -> Stamp {
        Stamp { commit: self.commit.load(SeqCst), threads: None }
    }

    pub fn holds(&self, stamp: &Stamp) -> bool {
        let unchanged = |counter: &AtomicU64| counter.load(SeqCst) <= stamp.commit;
        match &stamp.threads {
            None => unchanged(&self.commit),
            Some(threads) => {
                unchanged(&self.every_page) && threads.iter().all(|&thread| unchanged(self.counter(thread)))
            }
        }
    }

    pub(super) fn record(&self, touched: &Touched) {
        if !touched.lists {
            return;
        }
        let commit = self.commit.fetch_add(1, SeqCst) + 1;
        touched.threads.iter().for_each(|&thread| self.counter(thread).store(commit, SeqCst));
        if touched.every_page {
            self.every_page.store(commit, SeqCst);
        }
    }

    fn counter(&self, thread: i64) -> &AtomicU64 {
        &self.threads[thread as usize % COUNTERS]
    }
}
