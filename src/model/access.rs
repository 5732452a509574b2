//! Who is asking, and what follows from that.

use std::collections::BTreeMap;

use super::{Handle, Problem, Result, Role, Scope};

/// Every read takes one. It is loaded in the transaction that uses it, so a revocation cannot race it.
#[derive(Clone, Debug, PartialEq)]
pub struct Reader {
    pub handle: Option<Handle>,
    pub admin: bool,
    roles: BTreeMap<Scope, Role>,
}

impl Reader {
    pub fn outsider() -> Self {
        Self::of_scopes([])
    }

    /// What everyone who reads all of `scopes` is sure to see.
    pub fn of_scopes<'a>(scopes: impl IntoIterator<Item = &'a Scope>) -> Self {
        let scopes = scopes.into_iter().cloned().chain([Scope::public()]);
        Self { handle: None, admin: false, roles: scopes.map(|scope| (scope, Role::Reader)).collect() }
    }

    /// An identity writes to `public` unless a grant says otherwise, and always reads it.
    pub fn member(handle: Handle, admin: bool, mut grants: BTreeMap<Scope, Role>) -> Self {
        let public = grants.entry(Scope::public()).or_insert(Role::Writer);
        *public = Role::Reader.max(*public);
        grants.retain(|_, role| *role != Role::None);
        Self { handle: Some(handle), admin, roles: grants }
    }

    /// Keeps no right that `other` lacks.
    pub fn within(mut self, other: &Self) -> Self {
        self.admin &= other.admin;
        self.roles.retain(|scope, role| {
            *role = other.role(scope).min(*role);
            *role != Role::None
        });
        self
    }

    pub fn role(&self, scope: &Scope) -> Role {
        self.roles.get(scope).copied().unwrap_or(Role::None)
    }

    pub fn reads(&self, scope: &Scope) -> bool {
        self.roles.contains_key(scope)
    }

    pub fn writes(&self, scope: &Scope) -> bool {
        self.role(scope) == Role::Writer
    }

    /// The scopes that this reader reads, `public` among them.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.roles.keys()
    }

    pub fn is(&self, handle: &Handle) -> bool {
        self.handle.as_ref() == Some(handle)
    }

    pub fn identified(&self) -> Result<&Handle> {
        self.handle.as_ref().ok_or_else(|| Problem::unauthenticated("Sign the request, or sign in."))
    }

    /// A scope that is hidden and one that does not exist get the same answer.
    pub fn may_read(&self, scope: &Scope) -> Result<()> {
        let advice = "You are in no scope of that name. Check its spelling, or ask an admin for it.";
        self.reads(scope).then_some(()).ok_or_else(|| Problem::forbidden(advice).in_field("scope"))
    }

    pub fn may_write(&self, scope: &Scope) -> Result<()> {
        self.may_read(scope)?;
        let advice = || format!("You may read {scope} but not write to it. Ask an admin for writing.");
        self.writes(scope).then_some(()).ok_or_else(|| Problem::forbidden(advice()).in_field("scope"))
    }

    pub fn may_administer(&self) -> Result<()> {
        self.identified()?;
        self.admin.then_some(()).ok_or_else(|| Problem::forbidden("Only an admin may do this. Ask one."))
    }
}
