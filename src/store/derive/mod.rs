//! What follows from each entry. Permission was checked before the entry was made; nothing here refuses it.
//!
//! Replaying the log must give the same tables even though payloads have been erased since. So whatever is derived
//! from a post is either removed with its payload, or worked out again from the rows that are left.

mod activity;
mod backlog;
mod details;
mod identities;
mod posts;
mod references;
mod runs;
mod search;

use serde::de::DeserializeOwned;

pub use search::SearchChange;

use super::Writer;
use super::rows::PostRow;
use super::sql::damaged;
use crate::model::*;

/// An entry being derived from.
pub struct Entry<'a> {
    seq: i64,
    envelope: &'a Envelope,
    body: Option<&'a str>,
}

impl Entry<'_> {
    /// None once erased.
    fn erasable<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.body.map(|body| from_json(body.as_bytes())).transpose()
    }

    fn request<T: DeserializeOwned>(&self) -> Result<T> {
        self.erasable()?.ok_or_else(damaged)
    }

    fn author(&self) -> Result<&Handle> {
        self.envelope.author.as_ref().ok_or_else(damaged)
    }

    fn subject(&self) -> Result<&Handle> {
        self.envelope.subject.as_ref().map_or_else(|| self.author(), Ok)
    }
}

impl Writer<'_> {
    pub(super) fn derive(&mut self, seq: i64, envelope: &Envelope, body: Option<&str>) -> Result<()> {
        let entry = Entry { seq, envelope, body };
        self.touched.entry_in(&envelope.scope);
        match envelope.action {
            Action::Post => self.derive_post(&entry),
            Action::Revise => self.derive_revision(&entry),
            Action::Withdraw => self.derive_withdrawal(&entry),
            Action::Link => self.derive_link(&entry),
            Action::Moderate => self.derive_moderation(&entry),
            Action::Detail | Action::ReviseDetail => self.derive_detail(&entry),
            Action::WithdrawDetail => self.derive_detail_withdrawal(&entry),
            Action::Join => self.derive_join(&entry),
            Action::Declare => self.derive_declaration(&entry, &entry.request()?),
            Action::Enrol => self.derive_enrolment(&entry),
            Action::AddKey => self.derive_key(&entry, &entry.request()?),
            Action::RevokeKey => self.derive_revocation(&entry),
            Action::Vouch => self.derive_vouch(&entry),
            Action::Suspend => self.derive_suspension(&entry),
            Action::Appoint => self.derive_appointment(&entry),
            Action::Grant => self.derive_grant(&entry),
            Action::CreateScope => Ok(()),
        }?;
        if is_moderation(envelope) {
            self.db.run("INSERT INTO moderation VALUES (?, ?)", (&envelope.scope, seq))?;
        }
        Ok(())
    }

    /// The post that an envelope names, whose pages then count as changed.
    fn target(&mut self, id: Option<&PostId>) -> Result<PostRow> {
        let post = self.db.post_named(id.ok_or_else(damaged)?)?.ok_or_else(damaged)?;
        self.touched.thread(post.thread);
        Ok(post)
    }

    fn erase_payload(&mut self, seq: i64) -> Result<()> {
        self.erased = true;
        self.db.run("DELETE FROM payloads WHERE seq = ?", [seq]).map(drop)
    }
}

fn is_moderation(envelope: &Envelope) -> bool {
    use Action::*;
    match envelope.action {
        Withdraw | WithdrawDetail | Moderate | Suspend | Appoint | CreateScope | Grant => true,
        AddKey | RevokeKey => envelope.subject != envelope.author,
        _ => false,
    }
}
