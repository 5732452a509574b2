//! What changed between two revisions.

use maud::{Markup, html};

use super::{Frame, Head, permalink, post};
use crate::model::{Diff, PostView};

pub fn page(frame: &Frame, view: &PostView, diff: &Diff) -> Markup {
    let revision = |number: u32| html! { a href={ "/p/" (view.id) "/" (number) } { "revision " (number) } };
    let content = html! {
        div.column {
            (permalink::about(view, "What changed"))
            p {
                "From " (revision(diff.from)) " to " (revision(diff.to)) ". "
                a href={ "/p/" (view.id) "/history" } { "All revisions" }
            }
            @if view.details.iter().any(|detail| !detail.scope.is_public()) {
                p.notice.private { b { "This comparison includes internal details that the public cannot read." } }
            }
            (lines(&diff.unified))
        }
    };
    frame.page(Head::titled(&format!("Changes to {}", post::title(view))), content)
}

pub fn lines(unified: &str) -> Markup {
    html! {
        @if unified.is_empty() {
            p.empty { "Nothing that you can read differs." }
        } @else {
            pre.diff {
                @for line in unified.split_inclusive('\n') {
                    @match line.as_bytes()[0] {
                        b'+' => ins { (line) },
                        b'-' => del { (line) },
                        b'@' => span.quiet { (line) },
                        _ => span { (line) },
                    }
                }
            }
        }
    }
}
