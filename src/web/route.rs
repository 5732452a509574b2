//! One line of the route table.

use actix_web::http::Method;

use super::openapi::Operation;
use super::{Reply, Request};
use crate::model::Result;

pub type Handler = fn(&Request) -> Result<Reply>;

/// What an outsider's answer rests on, and so how long the cache may keep it.
#[derive(Clone, Copy, PartialEq)]
pub enum Rests {
    /// Only the threads that the handler read: a write elsewhere leaves it cached.
    OnThreads,
    /// Any public entry.
    OnTheLog,
    /// The same for all outsiders, but not worth keeping.
    Unkept,
    /// Something in the request other than its address. Never shared.
    OnTheCaller,
}

pub struct Route {
    pub method: Method,
    /// A segment is literal, or `{name}` with an optional ending such as `.md`.
    pub path: &'static str,
    pub handler: Handler,
    pub rests: Rests,
    /// Runs off the threads that serve connections. Every POST does.
    pub slow: bool,
    pub takes_files: bool,
    pub operation: Option<Operation>,
}

impl Route {
    pub fn get(path: &'static str, handler: Handler) -> Self {
        Self {
            method: Method::GET,
            path,
            handler,
            rests: Rests::OnTheLog,
            slow: false,
            takes_files: false,
            operation: None,
        }
    }

    pub fn post(path: &'static str, handler: Handler) -> Self {
        Self { method: Method::POST, rests: Rests::OnTheCaller, slow: true, ..Self::get(path, handler) }
    }

    pub fn rests(self, rests: Rests) -> Self {
        Self { rests, ..self }
    }

    pub fn slow(self) -> Self {
        Self { slow: true, ..self }
    }

    pub fn with_files(self) -> Self {
        Self { takes_files: true, ..self }
    }

    pub fn doc(self, operation: Operation) -> Self {
        Self { operation: Some(operation), ..self }
    }

    /// A parameter holds no dot, so `/t/{id}` and `/t/{id}.md` never both match.
    pub fn matches(&self, path: &str) -> bool {
        // Most routes differ within their first few bytes.
        if self
            .path
            .bytes()
            .zip(path.bytes())
            .take_while(|(wanted, _)| *wanted != b'{')
            .any(|(wanted, given)| wanted != given)
        {
            return false;
        }
        let (mut wanted, mut given) = (self.path.split('/'), path.split('/'));
        loop {
            match (wanted.next(), given.next()) {
                (None, None) => return true,
                (Some(pattern), Some(segment)) if pattern == segment || capture(pattern, segment).is_some() => {}
                _ => return false,
            }
        }
    }

    /// Of two routes that match, the one with fewer parameters wins.
    pub fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
    }

    pub fn parameter<'p>(&self, path: &'p str, name: &str) -> Option<&'p str> {
        let mut captures =
            self.path.split('/').zip(path.split('/')).filter_map(|(pattern, segment)| capture(pattern, segment));
        captures.find(|(found, _)| *found == name).map(|(_, value)| value)
    }
}

fn capture<'n, 'v>(pattern: &'n str, segment: &'v str) -> Option<(&'n str, &'v str)> {
    let (name, ending) = pattern.strip_prefix('{')?.split_once('}')?;
    segment.strip_suffix(ending).filter(|value| !value.is_empty() && !value.contains('.')).map(|value| (name, value))
}
