//! Pages.

use super::{Reply, Request, Route};
use crate::model::Problem;

pub fn routes() -> Vec<Route> {
    Vec::new()
}

pub fn error_page(_request: &Request, problem: &Problem) -> Reply {
    Reply::text(problem.to_string())
}
