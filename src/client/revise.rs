//! Revising a post so that a change to internal text alone changes nothing public.

use std::collections::HashMap;

use base64::prelude::*;

use super::plan::{Plan, Seed};
use super::{API, Attachment, Client, Submission};
use crate::model::{Detail, DetailId, DetailView, Post, PostId, PostView, Preview, Problem, Receipt, Result, Scope};

/// The revision that a new one replaces.
pub struct Previous {
    pub view: PostView,
    /// In base64, the files that share a name with a new one.
    files: HashMap<DetailId, String>,
}

impl Previous {
    /// An equal file, else a scoped one of that name. A public file that changed is new, so that the history shows it.
    pub fn file_to_reuse(
        &self,
        file: &Attachment,
        scope: &Scope,
        is_free: impl Fn(&DetailId) -> bool,
    ) -> Option<DetailId> {
        let namesakes = self.view.details.iter().filter(|old| is_namesake(old, file) && old.scope == *scope);
        let ids: Vec<&DetailId> = namesakes.map(|old| &old.id).filter(|id| is_free(id)).collect();
        let equal = ids.iter().find(|id| self.files.get(id) == Some(&file.data));
        equal.or(ids.first().filter(|_| !scope.is_public())).map(|&id| id.clone())
    }

    /// Whether the board has this very detail already.
    pub fn holds(&self, detail: &Detail) -> bool {
        self.view.detail(&detail.id).is_some_and(|old| {
            old.body.as_deref().map(str::trim_end) == detail.body.as_deref().map(str::trim_end)
                && self.files.get(&detail.id) == detail.data.as_ref()
        })
    }

    /// The revision of a detail that `post` edits, or none if the detail is new.
    pub fn base_of(&self, id: &DetailId, post: &Post) -> Result<Option<u32>> {
        let latest = self.view.detail(id).map(|old| old.latest_revision);
        match post.base_details.get(id) {
            Some(&base) if Some(base) != latest => Err(self.changed_meanwhile("This internal text")),
            _ => Ok(latest),
        }
    }

    fn changed_meanwhile(&self, what: &str) -> Problem {
        let id = &self.view.id;
        Problem::conflict(format!(
            "{what} was revised after you read it. Redo your edit on `drillboard read --source {id}`."
        ))
    }
}

fn is_namesake(old: &DetailView, file: &Attachment) -> bool {
    old.withdrawn.is_none() && old.file.as_ref().is_some_and(|old| old.filename == file.filename)
}

impl Client {
    /// Without `base_revision` it replaces whatever is latest. What has not changed is not revised.
    pub(super) fn revise(&self, id: &PostId, submission: &Submission) -> Result<Receipt> {
        // Sending a revision again changes nothing, so it needs no lasting seed.
        let seed = Seed::random();
        self.carry_out(self.plan_revision(id, submission, &seed)?, &format!("{API}/posts/{id}/revisions"), &seed)
    }

    /// The requests that would revise the post.
    pub fn preview_revision(&self, id: &PostId, submission: &Submission) -> Result<Preview> {
        Ok(self.plan_revision(id, submission, &Seed::random())?.into())
    }

    fn plan_revision(&self, id: &PostId, submission: &Submission, seed: &Seed) -> Result<Plan> {
        let previous = self.previous(id, &submission.files)?;
        let view = &previous.view;
        let mut post = submission.post.clone();
        post.scope.get_or_insert_with(|| view.scope());
        if view.thread() != id {
            post.thread.get_or_insert_with(|| view.thread().clone());
            post.reply_to = post.reply_to.or_else(|| view.post.reply_to.clone());
        }
        // Details go first, so whatever would refuse the post as a whole is caught before any of them changes.
        let author = &view.author.handle;
        if *author != self.handle()? {
            return Err(Problem::forbidden(format!(
                "Only its author, {author}, may revise this post. Reply to it instead."
            )));
        }
        if post.kind != view.post.kind {
            return Err(Problem::invalid(
                "kind",
                format!("A revision keeps its kind. Write `kind: {}`.", view.post.kind),
            ));
        }
        if post.scope != view.post.scope {
            let fix = format!("A revision keeps its scope, {}. Release or restrict the post to move it.", view.scope());
            return Err(Problem::invalid("scope", fix));
        }
        let is_stale = post.base_revision.is_some_and(|base| base != view.latest_revision);
        post.base_revision = Some(view.latest_revision);
        let plan = Plan::new(&post, &submission.files, Some(view.scope()), seed, Some(&previous))?;
        if is_stale && !(plan.details.is_empty() && plan.post.clone().content() == view.post.clone().content()) {
            return Err(previous.changed_meanwhile("This post").in_field("base_revision"));
        }
        Ok(plan)
    }

    fn previous(&self, id: &PostId, new_files: &[Attachment]) -> Result<Previous> {
        let view = self.view(id)?;
        if view.withdrawn.is_some() {
            return Err(Problem::withdrawn());
        }
        let mut files = HashMap::new();
        for old in view.details.iter().filter(|old| new_files.iter().any(|file| is_namesake(old, file))) {
            files.insert(old.id.clone(), BASE64_STANDARD.encode(self.bytes(&format!("/p/{id}/files/{}", old.id))?));
        }
        Ok(Previous { view, files })
    }
}
