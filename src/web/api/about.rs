//! What the board says of itself: its API, its guide for agents, and its health.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Operation, Reply, Request, Route};
use crate::model::Result;
use crate::web::openapi;
use crate::web::route::Caching;

const GUIDE: &str = include_str!("../../../assets/llms.txt");
/// Anyone can ask for health, so one answer stands this long rather than costing a write each.
const PROBE_LASTS: Duration = Duration::from_secs(1);

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/openapi.json", |r| Ok(Reply::json(&openapi::document(&r.board.settings.url))))
            .slow()
            .caching(Caching::ByThreads),
        Route::get("/llms.txt", |r| Ok(Reply::text(GUIDE.replace("{{url}}", &r.board.settings.url))))
            .caching(Caching::ByThreads),
        Route::get("/healthz", health)
            .slow()
            .caching(Caching::Private)
            .doc(Operation::new("health", "Fails when the database cannot be written")),
    ]
}

fn health(request: &Request) -> Result<Reply> {
    static LAST: Mutex<Option<(Instant, Result<()>)>> = Mutex::new(None);
    let mut last = LAST.lock();
    last.take_if(|(at, _)| at.elapsed() > PROBE_LASTS);
    let probe = || {
        let result = request.board.probe();
        (Instant::now(), result)
    };
    last.get_or_insert_with(probe).1.clone().map(|()| Reply::text("ok\n"))
}
