//! Threads as members see them, read and drawn once for all who read the same scopes, in bounded memory.

use std::sync::Arc;
use std::time::Instant;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::model::{Reader, Result, Scope};
use crate::store::{Freshness, Snapshot, Stamp};
use crate::views::thread::Drawn;

const CACHE_BYTES: u64 = 8 * 1024 * 1024;
const TYPICAL_THREAD_BYTES: u64 = 32 * 1024;

/// An address, and the scopes of its reader.
type Key = (String, Vec<Scope>);

struct Kept {
    thread: Arc<Drawn>,
    stamp: Stamp,
    since: Instant,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Arc<Kept>> for ByBytes {
    fn weight(&self, (address, scopes): &Key, kept: &Arc<Kept>) -> u64 {
        (address.len() + scopes.len() * 64 + kept.stamp.bytes() + kept.thread.bytes()) as u64
    }
}

pub struct ThreadCache(Cache<Key, Arc<Kept>, ByBytes>);

/// One request's use of the cache. Make it before the request's snapshot.
pub struct Lookup<'a> {
    cache: &'a ThreadCache,
    freshness: &'a Freshness,
    stamp: Stamp,
    began: Instant,
}

impl ThreadCache {
    pub fn new() -> Self {
        Self(Cache::with_weighter((CACHE_BYTES / TYPICAL_THREAD_BYTES) as usize, CACHE_BYTES, ByBytes))
    }

    pub fn lookup<'a>(&'a self, freshness: &'a Freshness) -> Lookup<'a> {
        Lookup { cache: self, freshness, stamp: freshness.stamp(), began: Instant::now() }
    }

    pub fn bytes(&self) -> u64 {
        self.0.weight()
    }
}

impl Lookup<'_> {
    /// `draw` is shown the reader's scopes but not who they are, so it cannot keep anything personal.
    pub fn thread(
        self,
        address: &str,
        snapshot: &Snapshot,
        draw: impl FnOnce(&Snapshot) -> Result<Drawn>,
    ) -> Result<Arc<Drawn>> {
        let key = (address.to_owned(), snapshot.reader().scopes().cloned().collect());
        // One that was read after this reader's rights may hold what was posted once those had been taken away.
        let is_usable = |kept: &Arc<Kept>| kept.since < self.began && self.freshness.holds(&kept.stamp, snapshot.now);
        if let Some(kept) = self.cache.0.get(&key).filter(is_usable) {
            return Ok(kept.thread.clone());
        }
        let shared = snapshot.seen_by(Reader::of_scopes(&key.1));
        let thread = Arc::new(draw(&shared)?);
        let stamp = self.stamp.resting_on(&shared.threads_read(), shared.reader());
        self.cache.0.insert(key, Arc::new(Kept { thread: thread.clone(), stamp, since: Instant::now() }));
        Ok(thread)
    }
}
