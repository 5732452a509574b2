//! HTTP: the route table, who is calling, and the caches.
//!
//! A handler is a plain function from a [`Request`] to a [`Reply`]. `dispatch` does all that is common to them.

mod api;
mod body;
mod chores;
mod dispatch;
mod forms;
mod metrics;
mod openapi;
mod page_cache;
mod pages;
mod reply;
mod request;
mod route;
mod server;
mod sign_in;
mod thread_cache;

pub use server::Server;

use reply::Reply;
use request::Request;
use route::Route;

fn routes() -> Vec<Route> {
    [api::routes(), pages::routes(), forms::routes(), sign_in::routes()].into_iter().flatten().collect()
}

/// Each route as `METHOD /path/{parameter}`. The no-trace test is driven from this.
pub fn route_table() -> Vec<String> {
    routes().iter().map(|route| format!("{} {}", route.method, route.path)).collect()
}
