//! Keeping the search indexes in step. They hold words only, and are told the same words again to erase them.

use super::Writer;
use crate::markdown::plain_text;
use crate::model::*;
use crate::store::rows::{DetailRow, PostRow, RevisionRow};
use crate::store::search_words::{HEADING, each_word};

pub struct SearchChange {
    public: bool,
    adds: bool,
    seq: i64,
    words: String,
}

impl Writer<'_> {
    pub(super) fn change_search(&mut self, post: &PostRow, revision: &RevisionRow, details: &[DetailRow], adds: bool) {
        let Some(fields) = &revision.fields else { return };
        let mut change = |seq, scope: &Scope, heading: &[&Option<String>], texts: &mut dyn Iterator<Item = &str>| {
            let mut words = format!("{HEADING}{HEADING}{}", post.kind);
            let mut add = |mark, text| each_word(text, |word, _| words.extend([" ", mark, word]));
            heading.iter().copied().flatten().for_each(|text| add(HEADING, text.as_str()));
            texts.for_each(|text| add("", text));
            self.search_changes.push(SearchChange {
                public: scope.is_public() && post.scope.is_public(),
                adds,
                seq,
                words,
            });
        };
        let body = plain_text(&revision.html);
        let mut texts = fields.texts().map(|(_, text)| text).chain([body.as_str()]);
        change(revision.seq, &post.scope, &[&fields.title, &fields.hypothesis], &mut texts);
        for detail in details.iter().filter(|detail| !detail.is_erased()) {
            change(detail.entry, &detail.scope, &[], &mut [detail.text().as_str()].into_iter());
        }
    }

    pub(in crate::store) fn flush_search(&mut self) -> Result<()> {
        for SearchChange { public, adds, seq, words } in self.search_changes.drain(..) {
            let sql = match (public, adds) {
                (true, true) => "INSERT INTO search_public (rowid, words) VALUES (?, ?)",
                (false, true) => "INSERT INTO search_scoped (rowid, words) VALUES (?, ?)",
                (true, false) => "INSERT INTO search_public (search_public, rowid, words) VALUES ('delete', ?, ?)",
                (false, false) => "INSERT INTO search_scoped (search_scoped, rowid, words) VALUES ('delete', ?, ?)",
            };
            self.db.run(sql, (seq, words))?;
        }
        Ok(())
    }
}

impl DetailRow {
    /// What search knows of it: its text, or a file's name.
    pub(in crate::store) fn text(&self) -> String {
        self.file.as_ref().map_or_else(|| plain_text(self.html.as_deref().unwrap_or("")), |file| file.filename.clone())
    }
}
