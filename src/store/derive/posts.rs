//! Posts and their revisions, from their entries.

use super::{Entry, Writer};
use crate::markdown;
use crate::model::*;
use crate::store::rows::{PostRow, Refs, RevisionRow};
use crate::store::sql::damaged;

impl Writer<'_> {
    pub(super) fn derive_post(&mut self, entry: &Entry) -> Result<()> {
        let Envelope { post: id, thread, scope, kind, time, .. } = entry.envelope;
        let thread = if thread == id { entry.seq } else { self.target(thread.as_ref())?.seq };
        let sql = "INSERT INTO posts (seq, id, thread, scope, kind, author, created_at, head, revision)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?1, 1)";
        self.db.run(sql, (entry.seq, id, thread, scope, kind, entry.author()?, time))?;
        let mut post = self.db.post_at(entry.seq)?;
        let before = Post::new(post.kind);
        self.add_revision(entry, &mut post, &before)?;
        self.advance_thread(&post)?;
        self.rerank_around(&post)
    }

    pub(super) fn derive_revision(&mut self, entry: &Entry) -> Result<()> {
        let mut post = self.target(entry.envelope.post.as_ref())?;
        let before = self.db.fields(&post)?;
        self.unindex(&post)?;
        (post.head, post.revision) = (entry.seq, post.revision + 1);
        self.db.run("UPDATE posts SET head = ?, revision = ? WHERE seq = ?", (post.head, post.revision, post.seq))?;
        self.add_revision(entry, &mut post, &before)?;
        self.refresh_thread(&post)?;
        self.rerank_around(&post)
    }

    fn add_revision(&mut self, entry: &Entry, post: &mut PostRow, before: &Post) -> Result<()> {
        let mut fields = entry.erasable::<Post>()?.map(Post::content);
        let body = fields.as_mut().map(|fields| std::mem::take(&mut fields.body)).unwrap_or_default();
        let (html, refs) = Refs::of(markdown::render(&body, post.id.as_str())?);
        let declaration =
            self.db.value("SELECT max(seq) FROM declarations WHERE handle = ?", [&post.author])?.ok_or_else(damaged)?;
        let Envelope { time, key, via, .. } = entry.envelope;
        let stored = (fields.as_ref().map(to_json), refs.column(), fields.as_ref().map(|_| &html));
        self.db.run(
            "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (entry.seq, post.seq, post.revision, time, declaration, key, via, stored.0, stored.1, stored.2),
        )?;
        self.attach(post, &refs.embeds)?;
        if let Some(fields) = &fields {
            if post.kind == Kind::Drill {
                let claim_moved = (&fields.hypothesis, &fields.fault, &fields.system)
                    != (&before.hypothesis, &before.fault, &before.system);
                post.claim_revision = if claim_moved { post.revision } else { post.claim_revision };
                let sql = "UPDATE posts SET key = ?, claim_revision = ? WHERE seq = ?";
                self.db.run(sql, (&fields.key, post.claim_revision, post.seq))?;
            }
            self.record_triage(entry, post, fields, before)?;
        }
        self.record_run(post, fields.as_ref(), *time)?;
        let revision =
            RevisionRow { seq: entry.seq, revised_at: *time, declaration, key: None, via: *via, fields, refs, html };
        self.index(post, &revision)
    }

    pub(super) fn derive_withdrawal(&mut self, entry: &Entry) -> Result<()> {
        let mut post = self.target(entry.envelope.post.as_ref())?;
        self.unindex(&post)?;
        for seq in self.db.column("SELECT seq FROM revisions WHERE post = ?", [post.seq])? {
            self.erase_payload(seq)?;
        }
        self.db.run("UPDATE revisions SET fields = NULL, refs = NULL, html = NULL WHERE post = ?", [post.seq])?;
        for detail in self.db.column("SELECT seq FROM details WHERE post = ?", [post.seq])? {
            self.erase_detail(detail)?;
        }
        self.db.run("DELETE FROM triage WHERE finding = ? AND source = ?", (post.thread, post.seq))?;
        self.db.run(
            "UPDATE posts SET withdrawal = ?, key = NULL, claim_revision = 1 WHERE seq = ?",
            (entry.seq, post.seq),
        )?;
        post.withdrawal = Some(entry.seq);
        self.record_run(&mut post, None, entry.envelope.time)?;
        if post.kind == Kind::Drill {
            self.forget_what_was_tested(&post)?;
        }
        self.touched.every_page = true;
        self.refresh_thread(&post)?;
        self.rerank_around(&post)
    }

    pub(super) fn derive_link(&mut self, entry: &Entry) -> Result<()> {
        let public = entry.request::<Link>()?.public;
        self.db.run("UPDATE posts SET public_twin = ? WHERE id = ?", (public, &entry.envelope.post)).map(drop)
    }

    pub(super) fn derive_moderation(&mut self, entry: &Entry) -> Result<()> {
        let Moderate { locked, pinned, .. } = entry.request()?;
        let thread = self.target(entry.envelope.thread.as_ref())?;
        let sql = "UPDATE posts SET locked = coalesce(?, locked), pinned = coalesce(?, pinned) WHERE seq = ?";
        self.db.run(sql, (locked, pinned, thread.seq)).map(drop)
    }
}
