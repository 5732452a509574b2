//! One line of the route table.

use actix_web::http::Method;
use futures_util::future::BoxFuture;

use super::openapi::Operation;
use super::{Reply, Request};
use crate::model::Result;

/// The reply to a write that is waiting for its commit.
pub type Pending = BoxFuture<'static, Result<Reply>>;

#[derive(Clone, Copy)]
pub enum Handler {
    Replies(fn(&Request) -> Result<Reply>),
    /// Holds no thread while the write waits.
    Queues(fn(&Request) -> Result<Pending>),
}

/// What an outsider's answer rests on, and so how long the cache may keep it.
#[derive(Clone, Copy, PartialEq)]
pub enum Caching {
    /// Only the threads that the handler read: a write elsewhere leaves it cached.
    ByThreads,
    /// Any public entry.
    ByLog,
    /// The same for all outsiders, but not worth keeping.
    Unkept,
    /// Something in the request other than its address. Never shared.
    Private,
}

pub struct Route {
    pub method: Method,
    /// A segment is literal, or `{name}` with an optional ending such as `.md`.
    pub path: &'static str,
    pub handler: Handler,
    pub caching: Caching,
    /// Runs off the threads that serve connections.
    pub slow: bool,
    pub takes_files: bool,
    pub operation: Option<Operation>,
}

impl Route {
    fn new(method: Method, path: &'static str, handler: Handler, caching: Caching) -> Self {
        Self { method, path, handler, caching, slow: false, takes_files: false, operation: None }
    }

    pub fn get(path: &'static str, handler: fn(&Request) -> Result<Reply>) -> Self {
        Self::new(Method::GET, path, Handler::Replies(handler), Caching::ByLog)
    }

    /// A POST whose handler may block.
    pub fn post(path: &'static str, handler: fn(&Request) -> Result<Reply>) -> Self {
        Self::new(Method::POST, path, Handler::Replies(handler), Caching::Private).slow()
    }

    /// A POST whose handler queues one write.
    pub fn write(path: &'static str, handler: fn(&Request) -> Result<Pending>) -> Self {
        Self::new(Method::POST, path, Handler::Queues(handler), Caching::Private)
    }

    pub fn caching(self, caching: Caching) -> Self {
        Self { caching, ..self }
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
