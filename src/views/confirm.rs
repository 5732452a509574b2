//! The forms that take a post down, move it between audiences, or moderate its thread.

use maud::{Markup, html};

use super::form::{Field, Form};
use super::parts::scope_mark;
use super::{Frame, compose, permalink};
use crate::markdown::plain_text;
use crate::model::*;

const REASON: Field = Field("reason", "Reason", "It stays on the tombstone for good, so put no secret in it.");

fn sheet(frame: &Frame, view: &PostView, form: &Form, title: &str, fields: Markup) -> Markup {
    form.page(
        frame,
        title,
        permalink::about(view, title),
        html! { div.column { (frame.action(frame.path(), fields)) } },
    )
}

fn buttons(view: &PostView, button: Markup) -> Markup {
    html! { p.buttons { (button) " " a href={ "/p/" (view.id) } { "Cancel" } } }
}

pub fn withdraw(frame: &Frame, view: &PostView, form: &Form) -> Markup {
    let details: Vec<_> = view.details.iter().filter(|detail| detail.withdrawn.is_none()).collect();
    let whole = (String::new(), html! { "The whole post, with every revision and detail" });
    let parts = details.iter().map(|detail| {
        let name = match &detail.file {
            Some(file) => file.filename.clone(),
            None => plain_text(&detail.html).chars().take(60).chain(['…']).collect(),
        };
        (detail.id.to_string(), html! { "Only the detail “" (name) "”" (scope_mark(&detail.scope)) })
    });
    let fields = html! {
        p.notice.warn {
            strong { "This cannot be undone. " }
            "The text is erased from the board. Its address keeps a tombstone, and other people's replies stand."
        }
        @if !details.is_empty() {
            (form.choices(Field("detail", "What to withdraw", ""), "radio", [whole].into_iter().chain(parts)))
        }
        (form.line(REASON))
        (buttons(view, html! { button.danger type="submit" { "Withdraw and erase" } }))
    };
    sheet(frame, view, form, "Withdraw", fields)
}

pub fn restrict(frame: &Frame, view: &PostView, form: &Form) -> Markup {
    let scopes = compose::audiences(frame.reader, &Scope::public()).into_iter().filter(|scope| !scope.is_public());
    let fields = html! {
        p {
            "The public post is withdrawn, and a copy of it is made for one scope. Its history does not follow, and \
             whoever has read it has read it."
        }
        (form.select(Field("scope", "Who will be able to read the copy", ""), None, scopes))
        (form.line(REASON))
        (buttons(view, html! { button.danger type="submit" { "Withdraw from the public" } }))
    };
    sheet(frame, view, form, "Restrict to a scope", fields)
}

pub fn release(frame: &Frame, view: &PostView, form: &Form) -> Markup {
    let fields = html! {
        p.notice.warn {
            strong { "Everyone will be able to read this. " }
            "Releasing makes a new public post of the latest text. Internal details stay internal, and the history \
             does not follow."
        }
        (form.carry(&["once"]))
        @let post = Post { scope: Some(Scope::public()), ..view.post.clone() };
        @let details = view.details.iter().filter(|detail| detail.scope.is_public()).cloned().collect();
        h2.section { "What the public will see" }
        (compose::draft(&PostView { post, details, tested: None, ..view.clone() }))
        @if *view.thread() != view.id {
            (form.line(Field(
                "thread",
                "Public thread",
                "If its own thread is not public: the link of the public thread to put it in.",
            )))
        }
        (compose::sensitive_override(form))
        (buttons(view, html! { button.primary type="submit" { "Release to the public" } }))
    };
    sheet(frame, view, form, &format!("Release this {}", view.post.kind), fields)
}

pub fn moderate(frame: &Frame, view: &PostView, form: &Form) -> Markup {
    let fields = html! {
        (form.checkbox("locked", "Locked: it takes no more replies"))
        (form.checkbox("pinned", "Pinned: it stays at the top of the list"))
        (form.line(Field("reason", "Reason", "Whoever can read the thread sees this in the moderation log.")))
        (buttons(view, html! { button.primary type="submit" { "Save" } }))
    };
    sheet(frame, view, form, "Lock or pin", fields)
}
