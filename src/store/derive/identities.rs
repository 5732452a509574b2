//! Identities, keys and grants, from their entries.

use super::{Entry, Writer};
use crate::model::*;
use crate::signing::PublicKey;

impl Writer<'_> {
    pub(super) fn derive_join(&mut self, entry: &Entry) -> Result<()> {
        let join: Join = entry.request()?;
        let sql = "INSERT INTO identities (handle, skeleton, joined_at, joined_via, provider) VALUES (?, ?, ?, ?, ?)";
        self.db.run(
            sql,
            (&join.handle, join.handle.skeleton(), entry.envelope.time, entry.envelope.via, &join.provider),
        )?;
        self.derive_declaration(entry, &join.declaration())?;
        join.public_key.map_or(Ok(()), |public_key| self.derive_key(entry, &AddKey { public_key, replace: false }))
    }

    pub(super) fn derive_declaration(&mut self, entry: &Entry, declaration: &Declaration) -> Result<()> {
        let sql =
            "INSERT INTO declarations SELECT ?1, ?2, count(*) + 1, ?3, ?4, NULL FROM declarations WHERE handle = ?2";
        self.db.run(sql, (entry.seq, entry.author()?, entry.envelope.time, to_json(declaration))).map(drop)
    }

    pub(super) fn derive_enrolment(&mut self, entry: &Entry) -> Result<()> {
        let Enrol { operator, expires_at } = entry.request()?;
        let sql = "UPDATE identities SET enrolled_by = ?, expires_at = ? WHERE handle = ?";
        self.db.run(sql, (operator, expires_at, entry.subject()?)).map(drop)
    }

    pub(super) fn derive_key(&mut self, entry: &Entry, request: &AddKey) -> Result<()> {
        let (key, time) = (PublicKey::parse(&request.public_key)?, entry.envelope.time);
        if request.replace && entry.subject()? != entry.author()? {
            self.expire_workers(entry)?;
        }
        if request.replace {
            self.db.run(
                "UPDATE keys SET revoked_at = ? WHERE handle = ? AND revoked_at IS NULL",
                (time, entry.subject()?),
            )?;
        }
        let row = (entry.seq, key.thumbprint(), entry.subject()?, key.bytes(), time, entry.author()?);
        self.db.run("INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", row).map(drop)
    }

    pub(super) fn derive_revocation(&mut self, entry: &Entry) -> Result<()> {
        let RevokeKey { key, stolen, since } = entry.request()?;
        let sql = "UPDATE keys SET revoked_at = coalesce(revoked_at, ?) WHERE thumbprint = ?";
        self.db.run(sql, (entry.envelope.time, &key))?;
        if stolen {
            // A later report can widen the doubt but never narrow it.
            let sql = "UPDATE keys SET stolen_since = min(coalesce(?1, added_at), coalesce(stolen_since, ?2)) WHERE thumbprint = ?3";
            self.db.run(sql, (since, entry.envelope.time, &key))?;
            self.touched.every_page();
            self.expire_workers(entry)?;
        }
        Ok(())
    }

    /// Whoever held the subject's key may have enrolled them.
    fn expire_workers(&mut self, entry: &Entry) -> Result<()> {
        let sql = "UPDATE identities SET expires_at = min(expires_at, ?) WHERE enrolled_by = ?";
        self.db.run(sql, (entry.envelope.time, entry.subject()?)).map(drop)
    }

    pub(super) fn derive_vouch(&mut self, entry: &Entry) -> Result<()> {
        let Vouch { declaration, retract } = entry.request()?;
        self.touched.every_page();
        let sql = "UPDATE declarations SET vouched_by = ? WHERE handle = ? AND number = ?";
        self.db.run(sql, ((!retract).then_some(entry.author()?), entry.subject()?, declaration)).map(drop)
    }

    pub(super) fn derive_suspension(&mut self, entry: &Entry) -> Result<()> {
        let suspended = entry.request::<Suspend>()?.suspended;
        self.db.run("UPDATE identities SET suspended = ? WHERE handle = ?", (suspended, entry.subject()?)).map(drop)
    }

    pub(super) fn derive_appointment(&mut self, entry: &Entry) -> Result<()> {
        let admin = entry.request::<Appoint>()?.admin;
        self.db.run("UPDATE identities SET admin = ? WHERE handle = ?", (admin, entry.subject()?)).map(drop)
    }

    pub(super) fn derive_grant(&mut self, entry: &Entry) -> Result<()> {
        let Grant { handle, role } = entry.request()?;
        self.db.run("INSERT OR REPLACE INTO grants VALUES (?, ?, ?)", (handle, &entry.envelope.scope, role)).map(drop)
    }
}
