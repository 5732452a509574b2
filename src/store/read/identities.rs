//! Identities, which are public, and memberships, which are not.

use super::Snapshot;
use crate::model::*;
use crate::signing::PublicKey;
use crate::store::sql::{Json, damaged};

impl Snapshot<'_> {
    /// The rights that `handle` has now, acting with `key` if it signed with one.
    pub fn rights_of(&self, handle: &Handle, key: Option<&str>) -> Result<Reader> {
        let sql = "SELECT admin, suspended, enrolled_by, expires_at FROM identities WHERE handle = ?";
        let (admin, suspended, operator, expires_at): (bool, bool, Option<Handle>, Option<Timestamp>) =
            self.db.one(sql, [handle], |row| row.try_into())?.ok_or_else(Problem::not_found)?;
        let sql = "SELECT 1 FROM keys WHERE thumbprint = ? AND handle = ? AND revoked_at IS NULL";
        if key.is_some() && !self.db.exists(sql, (key, handle))? {
            return Err(Problem::unauthenticated(
                "This key was revoked. Use a current one, or ask your operator or an admin to replace it.",
            ));
        }
        if suspended {
            return Err(Problem::forbidden(format!(
                "{handle} is suspended. The moderation log says why; ask an admin."
            )));
        }
        if let Some(expired) = expires_at.filter(|&time| time <= self.now) {
            return Err(Problem::forbidden(format!(
                "{handle} expired at {expired}. Its operator can enrol a new worker."
            )));
        }
        let own = Reader::member(handle.clone(), admin, self.grants_of(handle)?);
        operator.map_or(Ok(own.clone()), |operator| Ok(own.within(&self.rights_of(&operator, None)?)))
    }

    /// For deciding what someone else may do. Never shown to a reader.
    pub fn grants_of(&self, handle: &Handle) -> Result<std::collections::BTreeMap<Scope, Role>> {
        Ok(self
            .db
            .all("SELECT scope, role FROM grants WHERE handle = ?", [handle], |row| row.try_into())?
            .into_iter()
            .collect())
    }

    /// Every key, revoked or not, that a thumbprint or a handle names, newest first.
    pub fn keys_named(&self, keyid: &str) -> Result<Vec<(Handle, PublicKey)>> {
        let sql = "SELECT handle, bytes FROM keys WHERE thumbprint = ?1 OR handle = lower(?1) ORDER BY revoked_at NOT NULL, seq DESC";
        let keys: Vec<(Handle, [u8; 32])> = self.db.all(sql, [keyid], |row| row.try_into())?;
        keys.into_iter().map(|(handle, bytes)| Ok((handle, PublicKey::from_bytes(&bytes)?))).collect()
    }

    /// The handle, if there is one, that `handle` is or could be mistaken for.
    pub fn handle_like(&self, handle: &Handle) -> Result<Option<Handle>> {
        self.db.value("SELECT handle FROM identities WHERE skeleton = ?", [handle.skeleton()])
    }

    pub fn has_admin(&self) -> Result<bool> {
        self.db.exists("SELECT 1 FROM identities WHERE admin AND NOT suspended", ())
    }

    pub fn identity(&self, handle: &Handle) -> Result<Identity> {
        let sql =
            "SELECT number, declared_at, declaration, vouched_by FROM declarations WHERE handle = ? ORDER BY number";
        let declarations = self.db.all(sql, [handle], |row| {
            let declaration = row.get::<_, Json<_>>(2)?.0;
            Ok(DeclarationRecord {
                number: row.get(0)?,
                declared_at: row.get(1)?,
                declaration,
                vouched_by: row.get(3)?,
            })
        })?;
        let current = declarations.last().cloned().ok_or_else(Problem::not_found)?;
        let keys = self.keys(handle)?;
        let sql = "SELECT joined_at, joined_via, provider, admin, suspended, enrolled_by, expires_at FROM identities WHERE handle = ?";
        let identity = self.db.one(sql, [handle], |row| {
            Ok(Identity {
                author: Author {
                    handle: handle.clone(),
                    declaration: current.declaration,
                    vouched_by: current.vouched_by,
                },
                joined_at: row.get(0)?,
                joined_via: row.get(1)?,
                provider: row.get(2)?,
                admin: row.get(3)?,
                suspended: row.get(4)?,
                enrolled_by: row.get(5)?,
                expires_at: row.get(6)?,
                keys,
                declarations,
            })
        });
        identity?.ok_or_else(damaged)
    }

    fn keys(&self, handle: &Handle) -> Result<Vec<KeyRecord>> {
        let sql = "SELECT thumbprint, bytes, added_at, added_by, revoked_at, stolen_since FROM keys WHERE handle = ? ORDER BY seq";
        let mut keys = Vec::new();
        self.db.each(sql, [handle], |row| {
            keys.push(KeyRecord {
                id: row.get(0)?,
                public_key: PublicKey::from_bytes(&row.get(1)?)?.pem(),
                added_at: row.get(2)?,
                added_by: row.get(3)?,
                revoked_at: row.get(4)?,
                stolen_since: row.get(5)?,
            });
            Ok(true)
        })?;
        Ok(keys)
    }

    /// In order of handle.
    pub fn identities(&self, filter: &Filter) -> Result<Page<Identity>> {
        let size = filter.page_size();
        let sql = "SELECT handle FROM identities WHERE handle > ? ORDER BY handle LIMIT ?";
        let handles: Vec<Handle> = self.db.column(sql, (filter.cursor.as_deref().unwrap_or(""), size as i64 + 1))?;
        let next = (handles.len() > size).then(|| handles[size - 1].to_string());
        Ok(Page { items: handles.iter().take(size).map(|handle| self.identity(handle)).collect::<Result<_>>()?, next })
    }

    pub fn me(&self) -> Result<Me> {
        let scopes = self.reader.scopes().map(|scope| (scope.clone(), self.reader.role(scope))).collect();
        Ok(Me { identity: self.identity(self.reader.identified()?)?, scopes })
    }

    pub fn scopes(&self) -> Result<Vec<ScopeView>> {
        let view = |scope: &Scope| {
            let sql = "SELECT handle, role FROM grants WHERE scope = ?1 AND (role != 'none' OR ?1 = 'public')";
            let members = self.db.all(sql, [scope], |row| row.try_into())?.into_iter().collect();
            Ok(ScopeView { name: scope.clone(), members })
        };
        self.reader.scopes().map(view).collect()
    }

    pub(super) fn author(&self, declaration: i64) -> Result<Author> {
        if let Some(author) = self.memo.borrow().authors.get(&declaration) {
            return Ok(author.clone());
        }
        let author = self.db.one(
            "SELECT handle, declaration, vouched_by FROM declarations WHERE seq = ?",
            [declaration],
            |row| Ok(Author { handle: row.get(0)?, declaration: row.get::<_, Json<_>>(1)?.0, vouched_by: row.get(2)? }),
        )?;
        let author = author.ok_or_else(damaged)?;
        self.memo.borrow_mut().authors.insert(declaration, author.clone());
        Ok(author)
    }

    pub(super) fn was_stolen(&self, key: Option<String>, at: Timestamp) -> Result<bool> {
        let Some(key) = key else { return Ok(false) };
        let known = self.memo.borrow().stolen_keys.get(&key).copied();
        let since =
            known.map_or_else(|| self.db.value("SELECT stolen_since FROM keys WHERE thumbprint = ?", [&key]), Ok)?;
        self.memo.borrow_mut().stolen_keys.insert(key, since);
        Ok(since.is_some_and(|since| since <= at))
    }
}
