//! From a connection to a handler and back: the cache, limits, the body, and errors.

use std::net::IpAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use actix_web::dev::Payload;
use actix_web::http::{Method, StatusCode, header};
use actix_web::{HttpRequest, HttpResponse};
use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::cache::{Cache, Page};
use super::metrics::Metrics;
use super::request::{address, is_api};
use super::route::Rests;
use super::{Reply, Request, Route, pages, sign_in};
use crate::board::Board;
use crate::model::{Problem, Result, limits};

/// Slow requests in progress or waiting for a thread.
const SLOW_REQUESTS: usize = 256;
/// Request bodies in memory at once.
const BODY_BUDGET: usize = 128 * 1024 * 1024;
/// A body has this long, and a second more for each `SLOWEST_BYTES_A_SECOND` that have come.
const BODY_TIME: Duration = Duration::from_secs(10);
const DRAIN_TIME: Duration = Duration::from_secs(1);
const SLOWEST_BYTES_A_SECOND: usize = 16 * 1024;

static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut routes = super::routes();
    routes.sort_by_key(|route| route.parameters().count());
    routes
});

pub struct Site {
    pub board: Arc<Board>,
    pub cache: Cache,
    pub metrics: Metrics,
    slow_requests: Semaphore,
    body_budget: Semaphore,
}

impl Site {
    pub fn new(board: Arc<Board>) -> Self {
        let body_budget = Semaphore::new(BODY_BUDGET.max(2 * file_request_bytes(&board)));
        Self {
            board,
            cache: Cache::new(),
            metrics: Metrics::new(),
            slow_requests: Semaphore::new(SLOW_REQUESTS),
            body_budget,
        }
    }

    /// The whole of most requests.
    pub fn cached(&self, http: &HttpRequest) -> Option<HttpResponse> {
        let kept = is_outsider_reading(http)
            .then(|| self.cache.get(address(http.uri()), self.board.freshness(), minute()))??;
        self.metrics.cache_hits.inc();
        Some(kept.page.answer(http.headers()))
    }

    pub async fn answer(&self, http: &HttpRequest, payload: Payload) -> HttpResponse {
        let started = Instant::now();
        let (stamp, minute) = (self.board.freshness().stamp(), minute());
        let method = if http.method() == Method::HEAD { &Method::GET } else { http.method() };
        let route = ROUTES.iter().find(|route| route.method == method && route.matches(http.uri().path()));
        let (reply, threads) = match self.run(http, route, payload).await {
            Ok(answered) => answered,
            Err(problem) => (refuse(&self.request(http, route, Bytes::new()), &problem), Vec::new()),
        };
        self.metrics.observe(route, reply.status, started.elapsed());
        let shared = reply.status == StatusCode::OK
            && is_outsider_reading(http)
            && !reply.headers.contains_key(header::SET_COOKIE);
        let stamp = match route.filter(|_| shared).map(|route| route.rests) {
            None | Some(Rests::OnTheCaller) => return reply.into_private(),
            Some(Rests::Unkept) => return Page::new(reply).answer(http.headers()),
            Some(Rests::OnTheLog) => stamp,
            Some(Rests::OnThreads) => stamp.resting_on(threads),
        };
        self.cache.keep(address(http.uri()), Page::new(reply), stamp, minute).page.answer(http.headers())
    }

    async fn run(
        &self,
        http: &HttpRequest,
        route: Option<&'static Route>,
        payload: Payload,
    ) -> Result<(Reply, Vec<i64>)> {
        self.client_address(http).map_or(Ok(()), |address| self.board.rate.admit_request(address))?;
        let limit = if route.is_some_and(|route| route.takes_files) {
            file_request_bytes(&self.board)
        } else {
            limits::REQUEST_BYTES
        };
        let (body, _memory) = self.read_body(http, payload, limit).await?;
        let request = self.request(http, route, body);
        if !route.is_some_and(|route| route.slow) {
            return Ok(handle(request));
        }
        let _turn = self.slow_requests.try_acquire().map_err(|_| overloaded())?;
        actix_web::web::block(|| handle(request)).await.map_err(|_| overloaded())
    }

    fn request(&self, http: &HttpRequest, route: Option<&'static Route>, body: Bytes) -> Request {
        let (method, uri, headers) = (http.method().clone(), http.uri().clone(), http.headers().clone());
        Request {
            board: self.board.clone(),
            method,
            uri,
            headers,
            body,
            route,
            caller: Default::default(),
            threads_read: Default::default(),
        }
    }

    async fn read_body(
        &self,
        http: &HttpRequest,
        mut payload: Payload,
        limit: usize,
    ) -> Result<(Bytes, Vec<SemaphorePermit<'_>>)> {
        let header = |name| http.headers().get(name).and_then(|value| value.to_str().ok());
        if !http.headers().contains_key(header::CONTENT_LENGTH)
            && !http.headers().contains_key(header::TRANSFER_ENCODING)
        {
            return Ok(Default::default());
        }
        if header(header::CONTENT_ENCODING).is_some_and(|coding| !coding.eq_ignore_ascii_case("identity")) {
            return Err(Problem::new(415, "Send the body as it is, with no Content-Encoding."));
        }
        let too_large = || {
            let (most, file) = (limit / 1024, self.board.settings.max_file_bytes / 1024);
            Problem::new(
                413,
                format!("This request may have {most} KiB at most. Long text goes in a file, of up to {file} KiB."),
            )
        };
        let declared = header(header::CONTENT_LENGTH).and_then(|length| length.parse::<usize>().ok());
        if declared.is_some_and(|length| length > limit) {
            // A client that is still sending would see a reset instead of the reason.
            let _ =
                tokio::time::timeout(DRAIN_TIME, payload.take_while(|chunk| std::future::ready(chunk.is_ok())).count())
                    .await;
            return Err(too_large());
        }
        let (mut body, mut memory, started) =
            (BytesMut::new(), Vec::<SemaphorePermit>::new(), tokio::time::Instant::now());
        loop {
            let deadline = started + BODY_TIME + Duration::from_secs((body.len() / SLOWEST_BYTES_A_SECOND) as u64);
            let chunk = tokio::time::timeout_at(deadline, payload.next()).await;
            let Some(chunk) =
                chunk.map_err(|_| Problem::new(408, "The body came too slowly. Send the request again."))?
            else {
                break;
            };
            let chunk = chunk.map_err(|_| Problem::malformed("The body broke off. Send the request again."))?;
            if body.len() + chunk.len() > limit {
                return Err(too_large());
            }
            let permit = self.body_budget.try_acquire_many(chunk.len() as u32).map_err(|_| overloaded())?;
            match memory.first_mut() {
                Some(held) => held.merge(permit),
                None => memory.push(permit),
            }
            body.extend_from_slice(&chunk);
        }
        Ok((body.freeze(), memory))
    }

    /// The nearest address that is not one of the operator's own proxies. What lies beyond it may be forged.
    fn client_address(&self, http: &HttpRequest) -> Option<IpAddr> {
        let is_proxy =
            |address: &IpAddr| self.board.settings.trusted_proxies.iter().any(|network| network.contains(address));
        let lines = http.headers().get_all(header::X_FORWARDED_FOR).filter_map(|line| line.to_str().ok());
        let mut hops = lines.flat_map(|line| line.split(',')).rev();
        let mut client = http.peer_addr()?.ip().to_canonical();
        while is_proxy(&client)
            && let Some(hop) = hops.next().and_then(|hop| hop.trim().parse::<IpAddr>().ok())
        {
            client = hop.to_canonical();
        }
        Some(client)
    }
}

fn handle(request: Request) -> (Reply, Vec<i64>) {
    let run = || match request.route {
        // A bad signature never falls back to a public answer, even where the handler would not have asked.
        Some(route) if route.method == Method::GET && is_signed(&request.headers) => {
            request.read(|_| Ok(())).and_then(|()| (route.handler)(&request))
        }
        Some(route) => (route.handler)(&request),
        None => unrouted(&request),
    };
    let result = catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(Problem::new(500, "The board failed on this request. Please report it.")));
    (result.unwrap_or_else(|problem| refuse(&request, &problem)), request.threads_read.take())
}

fn unrouted(request: &Request) -> Result<Reply> {
    let mut allowed: Vec<_> =
        ROUTES.iter().filter(|route| route.matches(request.uri.path())).map(|route| route.method.as_str()).collect();
    allowed.sort_unstable();
    allowed.dedup();
    if allowed.is_empty() {
        return Err(Problem::not_found());
    }
    let problem = Problem::new(405, format!("Use {} at this address.", allowed.join(" or ")));
    Ok(refuse(request, &problem).with_header(header::ALLOW, &allowed.join(", ")))
}

fn refuse(request: &Request, problem: &Problem) -> Reply {
    if request.is_api() { Reply::problem(problem) } else { pages::error_page(request, problem).refusing(problem) }
}

fn is_signed(headers: &header::HeaderMap) -> bool {
    headers.contains_key(const { header::HeaderName::from_static("signature") })
        || headers.contains_key(const { header::HeaderName::from_static("signature-input") })
}

fn is_outsider_reading(http: &HttpRequest) -> bool {
    matches!(*http.method(), Method::GET | Method::HEAD)
        && !is_signed(http.headers())
        && (!sign_in::has_cookie(http.headers()) || is_api(http.uri().path()))
}

/// A file in base64, and the text that may come with it.
fn file_request_bytes(board: &Board) -> usize {
    board.settings.max_file_bytes / 5 * 7 + limits::REQUEST_BYTES
}

fn minute() -> i64 {
    crate::clock::now().unix() / 60
}

fn overloaded() -> Problem {
    Problem::unavailable("The board has more requests in hand than it can hold. Send this one again shortly.")
}
