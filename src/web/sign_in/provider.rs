//! Single sign-on: to the provider, back again, and for a new account, the choice of an identity.

use base64::prelude::*;

use super::cookies::ATTEMPT;
use super::openid::{Attempt, Provider};
use super::{Browser, enter};
use crate::board::sign_in::OidcSettings;
use crate::model::*;
use crate::views::{self, Form};
use crate::web::forms::{self, Sent, Typed};
use crate::web::{Reply, Request};

const ATTEMPT_SECONDS: i64 = HOUR;

fn settings(request: &Request) -> Result<&OidcSettings> {
    request.board.settings.oidc.as_ref().ok_or_else(Problem::not_found)
}

fn provider(request: &Request) -> Result<Provider<'_>> {
    Provider::discover(settings(request)?, request.board.link("/sign-in/callback"))
}

pub fn leave(request: &Request) -> Result<Reply> {
    let attempt = Attempt::new(forms::from_query(request)?.get("next").into());
    let kept = BASE64_URL_SAFE_NO_PAD.encode(to_json(&attempt));
    Ok(Reply::redirect(&provider(request)?.address(&attempt)).with_cookie(
        &request.board,
        ATTEMPT,
        &kept,
        ATTEMPT_SECONDS,
    ))
}

pub fn come_back(request: &Request) -> Result<Reply> {
    let (board, issuer, answer) = (&request.board, &settings(request)?.issuer, forms::from_query(request)?);
    let attempt =
        request.cookie(ATTEMPT).and_then(|kept| from_json::<Attempt>(&BASE64_URL_SAFE_NO_PAD.decode(kept).ok()?).ok());
    let is_ours =
        |attempt: &Attempt| attempt.state == answer.get("state") && answer.text("iss").is_none_or(|iss| iss == *issuer);
    let attempt = attempt.filter(is_ours);
    let attempt =
        attempt.ok_or_else(|| Problem::unauthenticated("This browser did not begin that sign-in. Begin again."))?;
    let code = answer
        .text("code")
        .ok_or_else(|| Problem::unauthenticated("The provider did not sign you in. Begin again."))?;
    let account = provider(request)?.account(&attempt, &code)?;
    let reply = match board.sign_in_by_account(&account)? {
        Some(opened) => enter(request, opened, &attempt.next)?,
        None => {
            let (browser, mut form) = (Browser::of(request), Form::default());
            form.set("claim", board.claim(&browser.id, &account));
            form.set("handle", suggested_handle(&account.name));
            form.set("account", account.name);
            form.set("next", attempt.next);
            newcomer(request, &browser, &form)?
        }
    };
    Ok(reply.with_cookie(board, ATTEMPT, "", 0))
}

fn suggested_handle(name: &str) -> String {
    let words = name.split('@').next().unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}

fn newcomer(request: &Request, browser: &Browser, form: &Form) -> Result<Reply> {
    let issuer = &settings(request)?.issuer;
    request.form_page(Some(browser), form, |_, frame| Ok(views::sign_in::newcomer(frame, form, issuer)))
}

pub fn take_account(request: &Request) -> Result<Reply> {
    let mut sent = Sent::read(request)?;
    let take = || {
        sent.browser.check(sent.form.get("token"))?;
        let holder = (sent.form.get("do") == "link").then(|| sent.caller(request)).transpose()?;
        let handle =
            holder.as_ref().map_or_else(|| sent.form.required("handle"), |holder| Ok(holder.handle.clone()))?;
        request.board.take_account(&sent.browser.id, sent.form.get("claim"), holder, handle)
    };
    match take() {
        Ok(opened) => enter(request, opened, sent.form.get("next")),
        Err(problem) => {
            sent.form.problems.push(problem);
            newcomer(request, &sent.browser, &sent.form)
        }
    }
}
