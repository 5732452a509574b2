//! A post and a detail as their author sends them.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    DetailId, FileInfo, Kind, Likelihood, Outcome, PostId, Problem, Result, Scope, Severity, Status, Timestamp, Trigger,
};

/// What an author writes. Which fields apply depends on `kind`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Post {
    pub kind: Kind,
    /// Required of a thread. A drill without one goes by its hypothesis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Markdown, which may hold `::: internal` blocks and `::: detail ID` lines.
    #[serde(default)]
    pub body: String,
    /// When omitted: that of `reply_to`, else `run`, else `thread`, else `public`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<PostId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<PostId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypothesis: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blast_radius: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_condition: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cadence_days: Option<u32>,
    /// A drill's stable name, unique in its scope.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// Model, prompt and tool versions. On a note with `system`, announces a change.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub config: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observers: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The run, or the drill, that a finding came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<PostId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likelihood: Option<Likelihood>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// Where an incident's review lives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cites: Vec<PostId>,
    /// On a note that replies to a running run: asks its runner to abort.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub stop: bool,
    /// Publishes text that looks like a credential or matches one of the board's patterns.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub allow_sensitive: bool,
    /// In a revision: the revision that was edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_revision: Option<u32>,
    /// In a revision with internal blocks: the revision of each detail that was edited.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub base_details: BTreeMap<DetailId, u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub held: bool,
}

/// Markdown (`body`) or a file (`filename`, `media_type`, `data`), in a scope of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Detail {
    pub id: DetailId,
    pub scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// The file, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub allow_sensitive: bool,
    /// In a revision: the revision that was edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_revision: Option<u32>,
}

impl Post {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            title: None,
            body: String::new(),
            scope: None,
            tags: Vec::new(),
            thread: None,
            reply_to: None,
            hypothesis: None,
            fault: None,
            system: None,
            target: None,
            blast_radius: None,
            stop_condition: None,
            cadence_days: None,
            key: None,
            outcome: None,
            reason: None,
            started_at: None,
            ended_at: None,
            environment: None,
            config: BTreeMap::new(),
            trigger: None,
            observers: Vec::new(),
            checks: Vec::new(),
            warnings: Vec::new(),
            run: None,
            severity: None,
            likelihood: None,
            owner: None,
            status: None,
            url: None,
            occurred_at: None,
            cites: Vec::new(),
            stop: false,
            allow_sensitive: false,
            base_revision: None,
            base_details: BTreeMap::new(),
        }
    }

    /// What a revision says: the tidy post, without where it goes or how it was sent.
    pub fn content(self) -> Self {
        let base_details = BTreeMap::new();
        Self { scope: None, thread: None, allow_sensitive: false, base_revision: None, base_details, ..self.tidy() }
    }

    /// What to call the post in a list.
    pub fn heading(&self) -> Option<&str> {
        self.title.as_deref().or(self.hypothesis.as_deref())
    }

    /// Whether it is a note that changes a finding.
    pub fn triages(&self) -> bool {
        self.kind == Kind::Note
            && (self.status.is_some() || self.owner.is_some() || self.severity.is_some() || self.likelihood.is_some())
    }
}

impl Detail {
    pub fn markdown(id: DetailId, scope: Scope, body: String) -> Self {
        Self { body: Some(body), ..Self::empty(id, scope) }
    }

    pub fn file(id: DetailId, scope: Scope, filename: &str, media_type: &str, bytes: &[u8]) -> Self {
        Self {
            filename: Some(filename.into()),
            media_type: Some(media_type.into()),
            data: Some(BASE64_STANDARD.encode(bytes)),
            ..Self::empty(id, scope)
        }
    }

    fn empty(id: DetailId, scope: Scope) -> Self {
        Self {
            id,
            scope,
            body: None,
            filename: None,
            media_type: None,
            data: None,
            allow_sensitive: false,
            base_revision: None,
        }
    }

    pub fn file_info(&self) -> Result<Option<FileInfo>> {
        Ok(self.bytes()?.map(|bytes| FileInfo {
            filename: self.filename.clone().unwrap_or_default(),
            media_type: self.media_type.clone().unwrap_or_default(),
            size: bytes.len() as u64,
            image_type: raster_type(&bytes).map(String::from),
        }))
    }

    /// The file's bytes, or none for Markdown.
    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        // The `base64` command wraps its output.
        let decode = |data: &String| BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
        let bytes = self.data.as_ref().map(decode).transpose();
        bytes.map_err(|error| Problem::invalid("data", format!("Send the file in standard base64: {error}")))
    }
}

/// By the signatures of the WHATWG MIME Sniffing standard. SVG can hold script, so it is not one.
fn raster_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', b'V', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
