//! A log's Merkle tree, made again from its leaves, and the checkpoints and proofs that must fit it.

use anyhow::{Context, Result, ensure};
use tlog_tiles::tlog::{self, Hash, HashReader};

use crate::archive::{Source, address};
use crate::model::{Hashes, Inclusion, Scope};
use crate::signing::Checkpoint;

#[derive(Default)]
pub struct Tree {
    hashes: Vec<Hash>,
    pub size: u64,
}

impl HashReader for Tree {
    fn read_hashes(&self, numbers: &[u64]) -> Result<Vec<Hash>, tlog::Error> {
        let read = |&number: &u64| self.hashes.get(number as usize).copied();
        numbers.iter().map(read).collect::<Option<_>>().ok_or(tlog::Error::MalformedHash)
    }
}

impl Tree {
    pub fn push(&mut self, leaf: &str) -> Result<()> {
        let hashes = tlog::stored_hashes(self.size, leaf.as_bytes(), self)?;
        self.hashes.extend(hashes);
        self.size += 1;
        Ok(())
    }

    /// Whether the checkpoint is of this log, now or when it was shorter.
    pub fn passes_through(&self, checkpoint: &Checkpoint) -> bool {
        checkpoint.size <= self.size
            && tlog::tree_hash(checkpoint.size, self).is_ok_and(|root| root.0 == checkpoint.root)
    }

    pub fn check_inclusion(&self, inclusion: &Inclusion, scope: &Scope, key: &str) -> Result<()> {
        let checkpoint = Signed::open(inclusion.checkpoint.clone(), scope, key)?.checkpoint;
        ensure!(
            self.passes_through(&checkpoint),
            "its proof is against a checkpoint of another history: the log forks"
        );
        let leaf = tlog::record_hash(inclusion.envelope.as_bytes());
        let path = parse(&inclusion.hashes)?;
        let is_included =
            tlog::check_record(&path, checkpoint.size, Hash(checkpoint.root), inclusion.index, leaf).is_ok();
        ensure!(is_included, "its proof does not show that it is in the log");
        Ok(())
    }
}

/// A checkpoint, with the note that is the evidence of it.
#[derive(Clone)]
pub struct Signed {
    pub note: String,
    pub checkpoint: Checkpoint,
}

impl Signed {
    pub fn fetch(source: &Source, scope: &Scope, key: &str) -> Result<Self> {
        Self::open(source.text(&address::checkpoint(scope))?, scope, key)
    }

    pub fn open(note: String, scope: &Scope, key: &str) -> Result<Self> {
        let checkpoint = Checkpoint::open(&note, key)?;
        let origin = format!("{}/{scope}", log_name(key));
        ensure!(checkpoint.origin == origin, "the checkpoint is of {}, not of {origin}", checkpoint.origin);
        Ok(Self { note, checkpoint })
    }

    /// Asks a board to prove that this checkpoint's log begins with all of the older one's.
    pub fn is_proved_to_extend(&self, older: &Checkpoint, scope: &Scope, board: &Source) -> Result<bool> {
        let newer = &self.checkpoint;
        if older.size == 0 || older.size >= newer.size {
            return Ok(older.size == 0 || (older.size, older.root) == (newer.size, newer.root));
        }
        let proof: Hashes =
            board.json(&format!("/log/consistency?from={}&to={}&scope={scope}", older.size, newer.size))?;
        Ok(tlog::check_tree(&parse(&proof.hashes)?, newer.size, Hash(newer.root), older.size, Hash(older.root)).is_ok())
    }
}

/// A verifier key is `NAME+ID+KEY`. A restore changes the name and keeps the key.
pub fn log_name(key: &str) -> &str {
    key.split('+').next().unwrap_or_default()
}

pub fn key_itself(key: &str) -> &str {
    key.splitn(3, '+').last().unwrap_or_default()
}

fn parse(hashes: &[String]) -> Result<Vec<Hash>> {
    hashes.iter().map(|hash| Hash::parse_hash(hash).ok().context("a proof holds what is not a hash")).collect()
}
