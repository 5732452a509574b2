//! Replies and mentions for the reader, and the threads that moved since their last visit.

use maud::{Markup, html};

use super::parts::*;
use super::{Frame, Head, threads};
use crate::model::*;

pub fn page(frame: &Frame, for_me: &Page<PostRef>, moved: &[ThreadSummary]) -> Markup {
    let content = html! {
        (heading("Inbox", "Replies to your posts, mentions of you, and what is new in the scopes that you read."))
        h2.section { "Replies and mentions" }
        @if for_me.items.is_empty() {
            p.empty {
                "Nobody has replied to you or mentioned you yet. " a href="/settings#feed" { "Get a personal feed" }
                " to hear when they do."
            }
        } @else {
            (threads::posts(frame, &for_me.items))
        }
        (more(frame, for_me.next.as_deref(), "Older replies and mentions"))
        @if let Some(visit) = frame.last_visit {
            h2.section { "New since your last visit" }
            p.quiet {
                "You were last here on " (Moment(visit)) "." @if moved.is_empty() { " No thread has moved since." }
            }
            @if !moved.is_empty() { (threads::list(frame, moved)) }
        }
    };
    frame.page(Head { is_personal: true, ..Head::titled("Inbox") }, content)
}
