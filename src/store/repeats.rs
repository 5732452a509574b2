//! The record of answered requests, so that none takes effect twice.

use super::Writer;
use crate::model::Result;

pub struct Repeat {
    id: i64,
    /// The keyed hash of the first request, if it had an idempotency key.
    pub request: Option<[u8; 16]>,
    pub receipt: String,
}

impl Writer<'_> {
    pub fn repeat(&self, mark: &[u8; 16]) -> Result<Option<Repeat>> {
        let sql = "SELECT id, request, body FROM repeats JOIN receipts ON id = receipt WHERE mark = ?";
        self.db.one(sql, [mark], |row| Ok(Repeat { id: row.get(0)?, request: row.get(1)?, receipt: row.get(2)? }))
    }

    pub fn keep_receipt(&mut self, request: Option<[u8; 16]>, receipt: String) -> Result<Repeat> {
        self.db.run("INSERT INTO receipts (request, body) VALUES (?, ?)", (request, &receipt))?;
        Ok(Repeat { id: self.db.0.last_insert_rowid(), request, receipt })
    }

    pub fn mark_repeat(&mut self, mark: &[u8; 16], repeat: &Repeat) -> Result<()> {
        self.db.run("INSERT INTO repeats VALUES (?, ?)", (mark, repeat.id)).map(drop)
    }
}
