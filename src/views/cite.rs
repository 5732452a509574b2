//! References to one revision, ready to paste into an incident review.

use maud::{Markup, html};

use super::parts::copyable;
use super::{Frame, Head, permalink, post};
use crate::model::{Kind, PostView, Reference};

pub fn page(frame: &Frame, view: &PostView, reference: &Reference) -> Markup {
    let scope = view.scope();
    let content = html! {
        div.column {
            (permalink::about(view, "Cite this"))
            p {
                "These are pinned to " a href={ "/p/" (view.id) "/" (view.revision) } { "revision " (view.revision) }
                ", so whoever follows one later sees what was known then, beside the status now."
            }
            @if !scope.is_public() {
                p.notice.private {
                    b { "Only members of " (scope) " can open the link, but the reference itself shows the title." }
                }
            }
            h2.section { "Markdown" }
            (copyable(&reference.markdown))
            h2.section { "Plain text" }
            (copyable(&reference.text))
            h2.section { "Address" }
            (copyable(&reference.url))
            @if view.post.kind == Kind::Drill && scope.is_public() {
                h2.section { "Status badge for a README" }
                p { img src={ "/badge.svg?drill=" (view.id) } alt="This drill's status badge" height="20"; }
                (copyable(&format!("[![Drill status]({0}/badge.svg?drill={1})]({0}/t/{1})", frame.public_url, view.id)))
            }
            @if frame.writes(&scope) {
                p { a href={ "/new?kind=incident&cites=" (view.id) } { "Record an incident that cites it" } }
            }
        }
    };
    frame.page(Head::titled(&format!("Cite {}", post::title(view))), content)
}
