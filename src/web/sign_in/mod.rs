//! Signing in.

use actix_web::http::header::HeaderMap;

use super::{Request, Route};
use crate::board::Caller;
use crate::model::Result;

pub fn routes() -> Vec<Route> {
    Vec::new()
}

/// Whether the request carries the sign-in cookie, and so bypasses the page cache. On the hot path.
pub fn has_cookie(_headers: &HeaderMap) -> bool {
    false
}

/// Whoever the cookie signs in. One that has ended is nobody.
pub fn caller(_request: &Request) -> Result<Option<Caller>> {
    Ok(None)
}
