//! A post's fields beside its text: a drill's plan, a run's result, a change to a finding.

use maud::{Markup, Render, html};

use super::parts::{Moment, counted, label_link, state};
use crate::model::*;

pub fn fact(name: &str, value: Option<impl Render>) -> Markup {
    html! { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } }
}

/// What a drill expects, and the limits set before it ran.
pub fn plan(post: &Post) -> Markup {
    html! {
        @if let Some(hypothesis) = post.hypothesis.as_ref().filter(|_| post.title.is_some()) {
            dl.hypothesis { dt { "Hypothesis" } dd { (hypothesis) } }
        }
        dl.facts {
            (fact("Fault", post.fault.as_ref().map(|fault| label_link("fault", fault))))
            (fact("System", post.system.as_ref().map(|system| label_link("system", system))))
            (fact("Target", post.target.as_ref()))
            (fact("Blast radius", post.blast_radius.as_ref()))
            (fact("Stop condition", post.stop_condition.as_ref()))
            (fact("Cadence", post.cadence_days.map(cadence)))
            (fact("Key", post.key.as_ref().map(|key| html! { code { (key) } })))
        }
    }
}

pub fn cadence(days: u32) -> String {
    if days == 1 { "every day".into() } else { format!("every {days} days") }
}

/// The outcome of one run, and all that was recorded with it.
pub fn result(view: &PostView, outcome: Verdict) -> Markup {
    let post = &view.post;
    html! {
        p.result { (state(outcome)) @if let Some(reason) = &post.reason { " " span { (reason) } } }
        @if outcome == Verdict::Unreported {
            p.quiet { "Started more than 24 hours ago, and no outcome has been posted." }
        }
        (warnings(&post.warnings))
        @if !post.checks.is_empty() {
            ul.checks {
                @for check in &post.checks {
                    @if check.held { li.held { b { "Held:" } " " (check.name) } }
                    @else { li.broke { b { "Did not hold:" } " " (check.name) } }
                }
            }
        }
        @if view.tested.is_some() || has_conditions(post) {
            dl.facts.brief {
                (fact("Started", post.started_at.map(Moment)))
                (match post.started_at.zip(post.ended_at) {
                    Some((start, end)) => fact("Took", Some(duration(end.unix() - start.unix()))),
                    None => fact("Ended", post.ended_at.map(Moment)),
                })
                (fact("Environment", post.environment.as_ref()))
                (fact("Trigger", post.trigger.map(Trigger::as_str)))
                (fact("Observers", (!post.observers.is_empty()).then(|| post.observers.join(", "))))
                (fact("Config", config(post)))
                (fact("Hypothesis", view.tested.as_ref().map(|run| tested(view.thread(), run))))
            }
        }
    }
}

fn has_conditions(post: &Post) -> bool {
    post.started_at.or(post.ended_at).is_some()
        || post.environment.is_some()
        || post.trigger.is_some()
        || !post.observers.is_empty()
        || !post.config.is_empty()
}

fn tested(drill: &PostId, run: &RunSummary) -> Markup {
    html! {
        a href={ "/p/" (drill) "/" (run.drill_revision) } { "revision " (run.drill_revision) }
        @match run.hypothesis_posted {
            Precedence::Before => ", posted before the run",
            Precedence::After => { ", " strong { "posted after the run started" } }
            Precedence::Unknown => ", not known to precede the run",
        }
        @if run.hypothesis_changed {
            "; " a href={ "/p/" (drill) "/diff?from=" (run.drill_revision) } { strong { "changed since" } }
        }
    }
}

pub fn warnings(warnings: &[String]) -> Markup {
    html! { @for warning in warnings { p.notice.warn { strong { "Warning: " } (warning) } } }
}

fn config(post: &Post) -> Option<Markup> {
    let pairs = || html! { @for (name, value) in &post.config { code { (name) "=" (value) } " " } };
    (!post.config.is_empty()).then(pairs)
}

pub fn duration(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / HOUR),
        _ => counted((seconds / DAY).unsigned_abs(), "day", "days"),
    }
}

/// The fields that a finding, an incident or a note was written with.
pub fn stated(post: &Post) -> Markup {
    let is_note = post.kind == Kind::Note;
    let rows = html! {
        (fact(if is_note { "Sets status to" } else { "Status as written" }, post.status.map(Status::as_str)))
        (fact("Severity", post.severity))
        (fact("Likelihood", post.likelihood))
        (fact("Owner", post.owner.as_ref()))
        (fact("System", post.system.as_ref().map(|system| label_link("system", system))))
        (fact("Config is now", config(post)))
        (fact("Found by", post.run.as_ref().map(|run| html! { a href={ "/p/" (run) } { "this run" } })))
        (fact("Occurred", post.occurred_at.map(Moment)))
        (fact("Review", post.url.as_deref().map(review_link)))
    };
    html! {
        @if post.stop { p.notice.bad { strong { "Asks the runner to stop this run." } } }
        @if !rows.0.is_empty() { dl.facts.brief[is_note] { (rows) } }
    }
}

pub fn review_link(url: &str) -> Markup {
    html! { a href=(url) rel="nofollow ugc noreferrer" { (url) } }
}

pub fn tags(tags: &[String]) -> Markup {
    html! { @for tag in tags { " " (label_link("tag", tag)) } }
}
