//! Each scope's log, for those who check the board.

use serde::Deserialize;
use utoipa::IntoParams;

use super::{Operation, Reply, Request, Route};
use crate::model::*;
use crate::store::Snapshot;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LogQuery {
    /// `public` when omitted.
    scope: Option<Scope>,
    /// The first index. A page's `next` goes here.
    #[serde(alias = "cursor")]
    start: Option<u64>,
    /// 50 when omitted, 500 at most.
    limit: Option<u32>,
    /// 0 when omitted.
    index: Option<u64>,
    /// The log's present size when omitted.
    size: Option<u64>,
    /// The older size: 0 when omitted.
    from: Option<u64>,
    /// The newer size: the present one when omitted.
    to: Option<u64>,
}

pub fn routes() -> Vec<Route> {
    let op = |id, summary, query| Operation::new(id, summary).query::<LogQuery>(query);
    vec![
        Route::get("/log/key", |r| Ok(Reply::text(r.board.verifier_key() + "\n"))).doc(op(
            "readLogKey",
            "The key that signs checkpoints",
            "",
        )),
        Route::get("/log/checkpoint", checkpoint).doc(op("readCheckpoint", "A C2SP signed checkpoint", "scope")),
        Route::get("/log/entries", entries)
            .slow()
            .doc(op("listEntries", "A log's entries", "scope start limit").lists::<LogEntry>()),
        Route::get("/log/inclusion", inclusion)
            .doc(op("readInclusion", "An inclusion proof", "scope index size").gives::<Hashes>()),
        Route::get("/log/consistency", consistency)
            .doc(op("readConsistency", "A consistency proof", "scope from to").gives::<Hashes>()),
    ]
}

/// Gives `read` the scope asked for and the size of its log.
fn of_log(request: &Request, read: impl FnOnce(&Snapshot, &Scope, u64, LogQuery) -> Result<Reply>) -> Result<Reply> {
    let query: LogQuery = request.query()?;
    let scope = query.scope.clone().unwrap_or_else(Scope::public);
    request.read(|snapshot| read(snapshot, &scope, snapshot.log_size(&scope)?, query))
}

fn checkpoint(request: &Request) -> Result<Reply> {
    of_log(request, |snapshot, scope, size, _| request.board.checkpoint(snapshot, scope, size).map(Reply::text))
}

fn entries(request: &Request) -> Result<Reply> {
    of_log(request, |snapshot, scope, _, LogQuery { start, limit, .. }| {
        Ok(Reply::json(&snapshot.log_entries(
            scope,
            start.unwrap_or(0),
            Filter { limit, ..Filter::default() }.page_size(),
        )?))
    })
}

fn inclusion(request: &Request) -> Result<Reply> {
    of_log(request, |snapshot, scope, size, query| {
        Ok(Reply::json(&Hashes {
            hashes: snapshot.inclusion(scope, query.index.unwrap_or(0), query.size.unwrap_or(size))?,
        }))
    })
}

fn consistency(request: &Request) -> Result<Reply> {
    of_log(request, |snapshot, scope, size, query| {
        Ok(Reply::json(&Hashes {
            hashes: snapshot.consistency(scope, query.from.unwrap_or(0), query.to.unwrap_or(size))?,
        }))
    })
}
