//! A post for use elsewhere: compared with another revision, or cited in a review.

use std::time::Duration;

use similar::TextDiff;

use super::Board;
use crate::markdown;
use crate::model::*;
use crate::store::Snapshot;

/// After this the diff is still true, only coarser.
const DIFF_TIME: Duration = Duration::from_millis(200);

impl Board {
    /// By default the latest revision against the one before it.
    pub fn diff(&self, snapshot: &Snapshot, id: &PostId, from: Option<u32>, to: Option<u32>) -> Result<Diff> {
        let new = snapshot.post(id, to)?;
        if new.withdrawn.is_some() {
            return Err(Problem::withdrawn());
        }
        let old = snapshot.post(id, Some(from.unwrap_or(new.revision.saturating_sub(1).max(1))))?;
        let (old_text, new_text) = (comparable(&old), comparable(&new));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old_text, &new_text);
        Ok(Diff { from: old.revision, to: new.revision, unified: diff.unified_diff().to_string() })
    }

    pub fn cite(&self, snapshot: &Snapshot, id: &PostId, revision: Option<u32>) -> Result<Reference> {
        let view = snapshot.post(id, revision)?;
        if view.withdrawn.is_some() {
            return Err(Problem::withdrawn());
        }
        let title = view
            .post
            .heading()
            .map_or_else(|| snapshot.link_to(id).map(|link| link.title), |heading| Ok(heading.into()))?;
        let title = markdown::single_spaced(&title);
        let url = self.link(&format!("/p/{id}/{}", view.revision));
        let outcome = view.post.outcome.map(|outcome| format!(", {outcome}")).unwrap_or_default();
        let facts = format!(
            "{}{outcome}, by {}, revision {} of {}",
            view.post.kind,
            view.author.handle,
            view.revision,
            view.revised_at.date()
        );
        Ok(Reference {
            markdown: format!("[{}]({url}) ({facts})", markdown::escape(&title)),
            text: format!("{title} ({facts}). {url}"),
            url,
        })
    }
}

/// The fields, a line each, then the body with the details that the reader can read.
fn comparable(view: &PostView) -> String {
    let fields = serde_json::to_value(Post { body: String::new(), ..view.post.clone() }.content()).unwrap_or_default();
    let fields =
        fields.as_object().into_iter().flatten().filter(|(name, _)| !["body", "kind"].contains(&name.as_str()));
    let lines = fields
        .map(|(name, value)| format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), String::from)));
    let body = markdown::rejoin(&view.post.body, &view.details);
    lines.chain([String::new()]).chain(body.trim_end().lines().map(String::from)).map(|line| line + "\n").collect()
}
