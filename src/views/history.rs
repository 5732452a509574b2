//! The revisions of a post.

use maud::{Markup, html};

use super::parts::*;
use super::{Frame, Head, permalink, post};
use crate::model::*;

pub fn page(frame: &Frame, view: &PostView, revisions: &[RevisionSummary]) -> Markup {
    let id = &view.id;
    let content = html! {
        div.column {
            (permalink::about(view, "History"))
            p { "An edit adds a revision and changes none before it. Each has an address that lasts." }
            (wide_table("Revisions", html! {
                (columns(["Revision", "Written", "Proof", "Changes"]))
                tbody {
                    @for RevisionSummary { revision, revised_at, proof } in revisions.iter().rev() {
                        tr {
                            th scope="row" {
                                a href={ "/p/" (id) "/" (revision) } { "Revision " (revision) }
                                @if *revision == view.latest_revision { " (latest)" }
                            }
                            td { (Moment(*revised_at)) }
                            td {
                                a href={ "/p/" (id) "/proof?revision=" (revision) } { (proof_words(*proof)) }
                            }
                            td {
                                @if *revision > 1 {
                                    a href={ "/p/" (id) "/diff?from=" (revision - 1) "&to=" (revision) } {
                                        "Compare with " (revision - 1)
                                    }
                                }
                            }
                        }
                    }
                }
            }))

        }
    };
    frame.page(Head::titled(&format!("History of {}", post::title(view))), content)
}
