//! The one shape of a refusal, from the parser to the terminal.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PostId;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// RFC 9457 problem details. `detail` names the cause and the fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub status: u16,
    pub detail: String,
    /// The field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The line of that field, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The post that a conflict is with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<PostId>,
    /// Seconds to wait before trying again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u32>,
}

impl Problem {
    pub fn new(status: u16, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), field: None, line: None, id: None, retry_after: None }
    }

    pub fn malformed(detail: impl Into<String>) -> Self {
        Self::new(400, detail)
    }

    pub fn unauthenticated(detail: impl Into<String>) -> Self {
        Self::new(401, detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(403, detail)
    }

    /// Takes no words, so that hidden and missing cannot differ.
    pub fn not_found() -> Self {
        Self::new(404, "Nothing that you can read is at this address. Check it, or sign in or sign the request.")
    }

    pub fn conflict(detail: impl Into<String>) -> Self {
        Self::new(409, detail)
    }

    pub fn withdrawn() -> Self {
        Self::new(410, "This was withdrawn and its text erased. Its tombstone says by whom and why.")
    }

    pub fn too_large(field: &str, detail: impl Into<String>) -> Self {
        Self::new(413, detail).in_field(field)
    }

    pub fn invalid(field: &str, detail: impl Into<String>) -> Self {
        Self::new(422, detail).in_field(field)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(503, detail).retry_in(2)
    }

    pub fn in_field(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    pub fn at_line(self, line: usize) -> Self {
        Self { line: line.try_into().ok(), ..self }
    }

    pub fn with_post(self, id: &PostId) -> Self {
        Self { id: Some(id.clone()), ..self }
    }

    pub fn retry_in(self, seconds: u32) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.field, self.line) {
            (Some(field), Some(line)) => write!(f, "{field}, line {line}: ")?,
            (Some(field), None) => write!(f, "{field}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}
