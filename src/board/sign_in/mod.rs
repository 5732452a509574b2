//! Signing a browser in, and the other passes: one-time links and personal feeds.
//!
//! A pass gives no right of its own. It names an identity and a key, whose rights are loaded at each use.

mod accounts;
mod challenge;
mod visits;

use std::sync::Arc;

pub use accounts::{Account, OidcSettings};
pub use challenge::SSH_NAMESPACE;

use super::{Act, Board, Caller};
use crate::model::*;
use crate::signing::random;
use crate::store::Snapshot;

/// For a link, a challenge, or a newcomer's choice of handle.
const BRIEF: i64 = 600;
const BROWSER_SECONDS: i64 = 30 * DAY;
/// Short, because the board learns of a change of groups only at the next sign-in.
const SINGLE_SIGN_ON_SECONDS: i64 = 12 * HOUR;
/// From the latest sign-in, so that the feed of someone who has left the provider stops.
const SINGLE_SIGN_ON_FEED_SECONDS: i64 = 30 * DAY;

/// What the browser keeps in its cookie.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Opened {
    pub secret: String,
    pub expires_at: Timestamp,
    pub next: Option<String>,
}

impl From<Pass> for Caller {
    fn from(pass: Pass) -> Self {
        Self::signed_in(pass.handle, pass.key, pass.via)
    }
}

impl From<Pass> for SignIn {
    fn from(Pass { id, via, created_at, expires_at, .. }: Pass) -> Self {
        Self { id, via, created_at, expires_at }
    }
}

impl Board {
    /// The pass with this secret, unless it has ended or its key or identity may no longer act.
    pub fn pass(&self, purpose: Purpose, secret: &str) -> Result<Option<Pass>> {
        self.read(None, |snapshot| self.live_pass(snapshot, purpose, secret))
    }

    fn live_pass(&self, snapshot: &Snapshot, purpose: Purpose, secret: &str) -> Result<Option<Pass>> {
        let Some(pass) = snapshot.pass(purpose, &self.pass_hash(secret))? else { return Ok(None) };
        match snapshot.rights_of(&pass.handle, pass.key.as_deref()) {
            Err(refusal) if refusal.status < 500 => Ok(None),
            rights => rights.map(|_| Some(pass)),
        }
    }

    fn pass_hash(&self, secret: &str) -> [u8; 32] {
        self.keyed_hash("pass", &[secret.as_bytes()])
    }

    /// Follows from the browser and what it showed, so that a double click opens the same sign-in twice.
    fn browser_secret(&self, browser: &str, evidence: &str) -> String {
        hex::encode(self.keyed_hash("sign-in", &[browser.as_bytes(), evidence.as_bytes()]))
    }

    fn reopen(&self, secret: String) -> Result<Option<Opened>> {
        let pass = self.pass(Purpose::Browser, &secret)?;
        Ok(pass.map(|pass| Opened { secret, expires_at: pass.expires_at, next: pass.next }))
    }

    pub fn use_link(self: &Arc<Self>, browser: &str, code: &str) -> Result<Opened> {
        let (secret, hash) = (self.browser_secret(browser, code), self.pass_hash(code));
        let opened = self.pass(Purpose::Link, code)?.ok_or_else(spent_link).and_then(|link| {
            let secret = secret.clone();
            self.write(link.into(), move |act| {
                let link = act.look().pass(Purpose::Link, &hash)?.ok_or_else(spent_link)?;
                act.writer.end_pass(&link)?;
                act.open_browser(secret, link.next)
            })
        });
        opened.or_else(|refusal| self.reopen(secret)?.ok_or(refusal))
    }

    /// The path of a page of this board, given as a path or in full. Anything else could lead to another site.
    pub fn own_page(&self, address: &str) -> Option<String> {
        let url = url::Url::parse(&self.settings.url).ok()?.join(address.trim()).ok()?;
        let path = url.as_str().strip_prefix(&self.settings.url)?;
        (path.starts_with('/') && !path.starts_with("//")).then(|| path.to_owned())
    }
}

pub fn spent_link() -> Problem {
    Problem::unauthenticated(
        "This link has been used, or is more than ten minutes old. Run `drillboard login` for another.",
    )
}

impl Act<'_, '_> {
    fn pass(&self, seconds: i64) -> Pass {
        let Caller { handle, key, via, .. } = self.caller.clone();
        Pass {
            id: hex::encode(random::<6>()),
            handle,
            key,
            via,
            next: None,
            created_at: self.now,
            expires_at: self.now.plus(seconds),
        }
    }

    fn keep_pass(&mut self, purpose: Purpose, secret: &str, pass: &Pass) -> Result<()> {
        self.writer.add_pass(purpose, &self.board.pass_hash(secret), pass)
    }

    fn by_single_sign_on(&self) -> bool {
        self.caller.via == Via::SingleSignOn
    }

    pub fn make_link(&mut self, request: NewSignIn) -> Result<SignInLink> {
        let elsewhere = || Problem::invalid("next", "Give a page of this board, such as /backlog.");
        let next = request.next.map(|next| self.board.own_page(&next).ok_or_else(elsewhere)).transpose()?;
        let (code, pass) = (hex::encode(random::<16>()), Pass { via: Via::SignInLink, next, ..self.pass(BRIEF) });
        self.keep_pass(Purpose::Link, &code, &pass)?;
        Ok(SignInLink { url: self.board.link(&format!("/sign-in/link?code={code}")), expires_at: pass.expires_at })
    }

    fn open_browser(&mut self, secret: String, next: Option<String>) -> Result<Opened> {
        let seconds = if self.by_single_sign_on() { SINGLE_SIGN_ON_SECONDS } else { BROWSER_SECONDS };
        let pass = Pass { next, ..self.pass(seconds) };
        self.keep_pass(Purpose::Browser, &secret, &pass)?;
        let visits = visits::including_now(&self.look())?.0;
        self.writer.keep_visits(&pass.handle, visits)?;
        Ok(Opened { secret, expires_at: pass.expires_at, next: pass.next })
    }

    pub fn end_sign_in(&mut self, id: &str) -> Result<SignIn> {
        let pass = self.look().passes(Purpose::Browser)?.into_iter().find(|pass| pass.id == id);
        let pass = pass.ok_or_else(Problem::not_found)?;
        self.writer.end_pass(&pass)?;
        Ok(pass.into())
    }

    /// Returns the address, which replaces any earlier one.
    pub fn make_feed(&mut self) -> Result<String> {
        self.revoke_feed()?;
        let secret = hex::encode(random::<16>());
        let pass = self.pass(if self.by_single_sign_on() { SINGLE_SIGN_ON_FEED_SECONDS } else { i64::MAX });
        self.keep_pass(Purpose::Feed, &secret, &pass)?;
        Ok(self.board.link(&format!("/personal.atom?secret={secret}")))
    }

    pub fn revoke_feed(&mut self) -> Result<()> {
        self.look().passes(Purpose::Feed)?.iter().try_for_each(|pass| self.writer.end_pass(pass))
    }
}
