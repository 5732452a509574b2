//! The board's cookies, and the token that ties a form to the browser that it was sent to.

use actix_web::http::header::{self, HeaderMap};

use crate::board::Board;
use crate::model::{DAY, Problem, Result};
use crate::signing::{random, sha256};
use crate::web::{Reply, Request};

pub const SIGN_IN: &str = "drillboard-sign-in";
pub const ATTEMPT: &str = "drillboard-attempt";
/// Outlives a sign-in, so that a form that was open when one expired can be sent after the next.
const BROWSER: &str = "drillboard-browser";
const BROWSER_SECONDS: i64 = 365 * DAY;
/// Over https, this keeps a neighbouring subdomain from planting the cookie.
const HOST_ONLY: &str = "__Host-";

fn pairs(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let pairs = headers.get_all(header::COOKIE).flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
}

/// Whether the request may be signed in, and so bypasses the page cache.
pub fn has_cookie(headers: &HeaderMap) -> bool {
    pairs(headers).any(|(name, _)| name.ends_with(SIGN_IN))
}

fn is_secure(board: &Board) -> bool {
    board.settings.url.starts_with("https:")
}

impl Request {
    pub(in crate::web) fn cookie(&self, name: &str) -> Option<&str> {
        let prefix = if is_secure(&self.board) { HOST_ONLY } else { "" };
        pairs(&self.headers).find(|(found, _)| found.strip_prefix(prefix) == Some(name)).map(|(_, value)| value)
    }
}

impl Reply {
    /// Lax, so that a link from an incident review arrives signed in. No time left removes it.
    pub(in crate::web) fn with_cookie(self, board: &Board, name: &str, value: &str, seconds: i64) -> Self {
        let (prefix, secure) = if is_secure(board) { (HOST_ONLY, "; Secure") } else { ("", "") };
        let cookie = format!("{prefix}{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        self.with_header(header::SET_COOKIE, &cookie)
    }
}

/// A random name for one browser, which grants nothing.
pub struct Browser {
    pub id: String,
    pub token: String,
    is_new: bool,
}

impl Browser {
    pub fn of(request: &Request) -> Self {
        let known = request.cookie(BROWSER).filter(|id| id.len() == 32);
        let id = known.map_or_else(|| hex::encode(random::<16>()), str::to_owned);
        let token = hex::encode(request.board.keyed_hash("form token", &[id.as_bytes()]));
        Self { id, token, is_new: known.is_none() }
    }

    /// A stranger's refused form gets no token, since it could not be sent before a sign-in anyway.
    pub fn known(&self) -> Option<&Self> {
        (!self.is_new).then_some(self)
    }

    pub fn check(&self, token: &str) -> Result<()> {
        let stale = || {
            Problem::forbidden(
                "This form was not made for this browser, or cookies are off. Check it, and send it again.",
            )
        };
        (sha256(token.as_bytes()) == sha256(self.token.as_bytes())).then_some(()).ok_or_else(stale)
    }

    pub fn remember(&self, board: &Board, reply: Reply) -> Reply {
        if self.is_new { reply.with_cookie(board, BROWSER, &self.id, BROWSER_SECONDS) } else { reply }
    }
}
