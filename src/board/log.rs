//! Checkpoints and proofs, signed with the board's key.

use super::Board;
use crate::model::*;
use crate::signing::{Checkpoint, verifier_key};
use crate::store::Snapshot;

impl Board {
    pub fn checkpoint(&self, snapshot: &Snapshot, scope: &Scope, size: u64) -> Result<String> {
        let name = &self.secrets.log_name;
        let checkpoint = Checkpoint { origin: format!("{name}/{scope}"), size, root: snapshot.root(scope, size)? };
        Ok(checkpoint.sign(name, &self.secrets.key))
    }

    pub fn verifier_key(&self) -> String {
        verifier_key(&self.secrets.log_name, &self.secrets.key.public())
    }

    pub fn proof(
        &self,
        snapshot: &Snapshot,
        id: &PostId,
        detail: Option<&DetailId>,
        revision: Option<u32>,
    ) -> Result<Proof> {
        snapshot.proof(id, detail, revision, &|scope, size| self.checkpoint(snapshot, scope, size))
    }
}
