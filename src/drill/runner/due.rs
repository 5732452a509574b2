//! Whether a drill needs running, by the board's word and by what has changed in its file.

use super::{Board, Plan};
use crate::model::{DueState, Result, Trigger};

/// None if it is current.
pub fn why_due(board: &Board, plan: &Plan) -> Result<Option<(Trigger, String)>> {
    let row = board.client.drill_with_key(plan.key(), &plan.scope())?;
    let Some((row, last)) = row.as_ref().and_then(|row| Some((row, row.standing.last_conclusive.as_ref()?))) else {
        return Ok(Some((Trigger::Schedule, "it has no conclusive run".into())));
    };
    let planned = (&plan.drill.hypothesis, &plan.drill.fault, &plan.drill.system);
    let why = if row.standing.state == DueState::Overdue {
        return Ok(Some((Trigger::Schedule, "it is overdue".into())));
    } else if row.standing.state == DueState::Stale {
        format!("it is stale. {}", row.standing.stale_because.join(" "))
    } else if last.hypothesis_changed
        || planned != (&Some(row.hypothesis.clone()), &Some(row.fault.clone()), &row.system)
    {
        "its hypothesis, fault or system has changed".into()
    } else if board.client.view(&last.id)?.post.config != plan.run.config {
        "its config differs from that of its last run".into()
    } else {
        return Ok(None);
    };
    Ok(Some((Trigger::Change, why)))
}
