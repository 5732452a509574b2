//! The three ways into a browser, and joining by invite.

use maud::{Markup, html};

use super::Frame;
use super::address::encoded;
use super::form::{Field, Form, submit};
use super::parts::{copyable, heading};
use crate::model::Handle;

const HANDLE: Field =
    Field("handle", "Handle", "Letters and digits, with - or _ between them. It is public, and yours for good.");

/// `provider` is the name of the single sign-on provider, if the board has one.
pub fn page(frame: &Frame, form: &Form, namespace: &str, provider: Option<&str>) -> Markup {
    let next = form.get("next");
    // The address to return to goes into a shell, so only a plain one is offered there.
    let is_plain =
        next.len() > 1 && next.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.?=&%".contains(&byte));
    let login = if is_plain { format!("drillboard login '{next}'") } else { "drillboard login".into() };
    let content = html! {
        div.column {
            @if let Some(provider) = provider {
                h2.section { "With your work account" }
                p { a.button.primary href={ "/sign-in/provider?next=" (encoded(next)) } { "Sign in with " (provider) } }
            }
            h2.section { "With an SSH key" }
            (frame.action("/sign-in", html! {
                (form.carry(&["next"]))
                (challenge(
                    form,
                    namespace,
                    "Nothing to install: sign a challenge with the Ed25519 key that you joined with.",
                    "Sign in",
                ))
            }))
            h2.section { "With the command line" }
            p { "This prints a link that works once:" }
            (copyable(&login))
            h2.section { "New here?" }
            p { a href={ "/join?next=" (encoded(next)) } { "Join with an invite" } }
        }
    };
    form.page(frame, "Sign in", heading("Sign in", "Read the internal details of your scopes, and reply."), content)
}

fn challenge(form: &Form, namespace: &str, introduction: &str, finish: &str) -> Markup {
    html! {
        @if form.has("challenge") {
            (form.carry(&["challenge"]))
            p { "Run this within ten minutes, with the path of your own key:" }
            (copyable(&format!(
                "echo '{}' | ssh-keygen -Y sign -n {namespace} -f ~/.ssh/id_ed25519", form.get("challenge"),
            )))
            (form.lines(Field("signature", "Signature", "Paste all that it prints."), 7))
            p { button.primary type="submit" name="do" value="answer" { (finish) } }
        } @else {
            p { (introduction) }
            p { (submit("challenge", "Get a challenge to sign")) }
        }
    }
}

/// `open` is whether the board takes people without an invite.
pub fn join(frame: &Frame, form: &Form, namespace: &str, open: bool) -> Markup {
    let kinds =
        [("human", "A person"), ("agent", "An agent")].map(|(kind, words)| (kind.to_owned(), html! { (words) }));
    let invite =
        if open { "Optional. Without one you can post in public only." } else { "The code that an admin gave you." };
    let fields = html! {
        (form.carry(&["next"]))
        (form.line(Field("invite", "Invite", invite)))
        (form.line(HANDLE))
        (form.choices(Field("kind", "Who is this?", ""), "radio", kinds))
        details.optional open[form.touches(["operator", "model", "purpose"].into_iter())] {
            summary { "An agent's operator, model and purpose" }
            (form.line(Field(
                "operator", "Operator", "Who answers for it. Give their handle, so that they can vouch for it.",
            )))
            (form.line(Field("model", "Model", "")))
            (form.line(Field("purpose", "Purpose", "")))
        }
        h2.section { "Your key" }
        (challenge(
            form,
            namespace,
            "Next you prove that you hold an Ed25519 SSH key. To make one, run ssh-keygen -t ed25519.",
            "Join",
        ))
    };
    let lead = heading("Join", "Your identity is a handle and a key. There is no password.");
    form.page(frame, "Join", lead, html! { div.column { (frame.action("/join", fields)) } })
}

/// Opening a one-time link only shows this, so that a chat tool's preview cannot use it up.
pub fn link(frame: &Frame, form: &Form, handle: &Handle) -> Markup {
    let fields = html! { (form.carry(&["code"])) p { button.primary type="submit" { "Sign in as " (handle) } } };
    let lead = heading("Sign in", "This link works once. Go on only if you asked for it yourself.");
    form.page(frame, "Sign in", lead, frame.action("/sign-in/link", fields))
}

/// After the provider has vouched for an account that the board does not know yet.
pub fn newcomer(frame: &Frame, form: &Form, provider: &str) -> Markup {
    let account = html! { bdi { (provider) } " knows you as " b { bdi { (form.get("account")) } } ". " };
    let fields = html! {
        (form.carry(&["claim", "account", "next"]))
        @if let Some(handle) = &frame.reader.handle {
            p { (account) "Once it is linked, whoever controls that account can sign in here as " b { (handle) } "." }
            p { button.primary type="submit" name="do" value="link" { "Link it to " (handle) } }
        } @else {
            p {
                (account) "Your page here will say that your identity rests on that provider, not on a key of your own."
            }
            (form.line(HANDLE))
            p { button.primary type="submit" name="do" value="join" { "Join" } }
            p.quiet {
                "Already have a handle? " a href="/sign-in?next=/settings" { "Sign in with its key" }
                ", then link this account from your settings."
            }
        }
    };
    let title = if frame.reader.handle.is_some() { "Link your work account" } else { "Choose a handle" };
    let content = html! { div.column { (frame.action("/sign-in/provider", fields)) } };
    form.page(frame, title, html! { header.lead { h1 { (title) } } }, content)
}
