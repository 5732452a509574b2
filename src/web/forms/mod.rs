//! Forms: each is shown by a GET, sent to the same address, and on a refusal shown again as it was typed.

mod admin;
mod compose;
mod identity;
mod post_actions;
mod sent;
mod settings;
mod typed_post;

pub use sent::{Sent, Typed, from_query};

use super::route::Caching;
use super::{Reply, Request, Route};
use crate::board::Caller;
use crate::model::{Problem, Result};
use crate::store::Snapshot;
use crate::views::{Form, Frame, Markup};

/// Makes a form's page. `form` is empty at first, so that it can fill in what stands now.
type Show = fn(&Request, &Snapshot, &Frame, &mut Form) -> Result<Markup>;

pub fn routes() -> Vec<Route> {
    let groups = [compose::routes, post_actions::routes, settings::routes, identity::routes, admin::routes];
    groups.iter().flat_map(|routes| routes()).map(|route| route.caching(Caching::Private)).collect()
}

impl Request {
    pub(super) fn members_page(&self, render: impl FnOnce(&Snapshot, &Frame) -> Result<Markup>) -> Result<Reply> {
        self.page(|snapshot, frame| match frame.reader.handle {
            Some(_) => render(snapshot, frame),
            None => Err(Problem::unauthenticated("This page is for members. Signing in brings you back to it.")),
        })
    }

    fn show(&self, show: Show) -> Result<Reply> {
        self.members_page(|snapshot, frame| show(self, snapshot, frame, &mut Form::default()))
    }

    /// Does what a signed-in browser's form asks. If that is refused, shows the form again with the reason.
    fn take(&self, show: Show, deed: impl FnOnce(&Sent, Caller) -> Result<Reply>) -> Result<Reply> {
        let mut sent = Sent::read(self)?;
        sent.caller(self).and_then(|caller| deed(&sent, caller)).or_else(|problem| {
            sent.form.problems.push(problem);
            self.form_page(sent.browser.known(), &sent.form, |snapshot, frame| {
                let page =
                    snapshot.reader().identified().and_then(|_| show(self, snapshot, frame, &mut sent.form.clone()));
                Ok(page.unwrap_or_else(|_| sent.form.kept(frame)))
            })
        })
    }
}
