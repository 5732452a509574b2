//! Pages to read, feeds, and what crawlers fetch.

mod crawlers;
mod feeds;
mod lists;
mod posts;
mod practice;

use actix_web::http::{Method, header};

use super::route::Caching;
use super::sign_in::{self, Browser};
use super::{Reply, Request, Route};
use crate::board::Caller;
use crate::model::{Problem, Reader, Result};
use crate::store::Snapshot;
use crate::views::{self, Form, Frame, Markup};

pub fn routes() -> Vec<Route> {
    let stylesheet = Route::get("/assets/{version}.css", stylesheet).caching(Caching::ByThreads);
    let groups = [posts::routes, lists::routes, practice::routes, feeds::routes, crawlers::routes];
    groups.iter().flat_map(|routes| routes()).chain([stylesheet]).collect()
}

/// A page from before an upgrade names an older version. It gets today's, but not for good.
fn stylesheet(request: &Request) -> Result<Reply> {
    let reply = Reply::new("text/css; charset=utf-8", views::STYLESHEET);
    let is_current = request.uri.path() == views::stylesheet_path();
    Ok(if is_current { reply.with_header(header::CACHE_CONTROL, "public, max-age=31536000, immutable") } else { reply })
}

pub fn error_page(request: &Request, problem: &Problem) -> Reply {
    let page = request.page(|_, frame| Ok(views::error::page(frame, problem)));
    // The trouble may be with the caller or with the database.
    page.unwrap_or_else(|_| Reply::html(views::error::page(&request.frame(&Reader::outsider()), problem)))
}

impl Request {
    pub(super) fn frame<'a>(&'a self, reader: &'a Reader) -> Frame<'a> {
        let settings = &self.board.settings;
        Frame {
            board: &settings.name,
            public_url: &settings.url,
            address: self.address(),
            reader,
            token: None,
            as_public: false,
            last_visit: None,
        }
    }

    /// The caller, unless they ask with `?as=public` to see what the public sees.
    fn viewer(&self) -> Result<Option<&Caller>> {
        let asks = self.uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "as=public"));
        Ok(self.caller()?.filter(|_| !asks || self.method == Method::POST))
    }

    fn view<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
        self.read_as(self.viewer()?, read)
    }

    pub(super) fn page(&self, render: impl FnOnce(&Snapshot, &Frame) -> Result<Markup>) -> Result<Reply> {
        self.form_page(None, &Form::default(), render)
    }

    /// With `browser`, the page can have forms even if nobody is signed in. It takes the status of the form's problem.
    pub(super) fn form_page(
        &self,
        browser: Option<&Browser>,
        form: &Form,
        render: impl FnOnce(&Snapshot, &Frame) -> Result<Markup>,
    ) -> Result<Reply> {
        let caller = self.viewer()?;
        let as_public = caller.is_none() && self.caller()?.is_some();
        let signed_in = (caller.is_some() && sign_in::has_cookie(&self.headers)).then(|| Browser::of(self));
        let browser = browser.or(signed_in.as_ref());
        let page = self.read_as(caller, |snapshot| {
            let last_visit = if signed_in.is_some() { self.board.visit(snapshot)? } else { None };
            let token = browser.map(|browser| browser.token.as_str());
            render(snapshot, &Frame { token, as_public, last_visit, ..self.frame(snapshot.reader()) })
        })?;
        let reply = form.problems.first().into_iter().fold(Reply::html(page), Reply::refusing);
        Ok(browser.into_iter().fold(reply, |reply, browser| browser.remember(&self.board, reply)))
    }
}
