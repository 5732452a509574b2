//! What each list costs when it is not cached, and how long searches take.

use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;

use crate::http::{Connection, percentile};
use crate::process::Server;
use crate::seed::{Board, author};
use crate::text::{VOCABULARY, word, words, zipf};

const EACH: Duration = Duration::from_millis(700);

/// A list's name, and its CPU a request in microseconds, for an outsider and for a member.
pub type Costs = Vec<(String, [f64; 2])>;

pub fn costs(server: &Server, board: &Board, cookie: &str) -> Result<Costs> {
    let mut connection = Connection::open(&server.address)?;
    let middle = format!("public.{}", board.posts / 2);
    let plain = [
        "/",
        "/?outcome=failed",
        "/?system=system-3&fault=tool-timeout",
        "/?tag=tag-5",
        "/drills",
        "/drills?due=true",
        "/backlog",
        "/coverage",
        "/incidents",
        "/feed.atom",
    ];
    let mut lists: Vec<_> = plain.map(|path| (format!("`{path}`"), path.to_owned())).into();
    lists.extend([
        ("threads, halfway down".into(), format!("/?cursor={middle}")),
        ("backlog, halfway down".into(), format!("/backlog?cursor=400000~{middle}")),
        ("an identity".into(), format!("/id/{}", author(1).handle)),
    ]);
    lists.extend(board.long.iter().map(|id| ("a thread of 10,000 runs".into(), format!("/t/{id}"))));
    let mut cost = |path: &str, cookie| -> Result<f64> {
        let joint = if path.contains('?') { '&' } else { '?' };
        // A thread is cached whatever else its address says. All limits over 500 are the same page.
        let unique = if path.starts_with("/t/") { "limit" } else { "n" };
        connection.page(path, cookie)?;
        let (before, started, mut count) = (server.cpu()?, Instant::now(), 0);
        while started.elapsed() < EACH {
            connection.page(&format!("{path}{joint}{unique}={}", fastrand::u32(500..)), cookie)?;
            count += 1;
        }
        Ok((server.cpu()? - before).as_secs_f64() * 1e6 / f64::from(count))
    };
    lists.into_iter().map(|(name, path)| Ok((name, [cost(&path, "")?, cost(&path, cookie)?]))).collect()
}

/// One column a size, and the growth between the last two.
pub fn print(costs: &[(usize, Costs)]) {
    let Some((_, last)) = costs.last() else { return };
    let sizes: String = costs.iter().map(|(size, _)| format!(" {size} |")).collect();
    println!("\n| µs of CPU, not cached: outsider / member |{sizes} growth |\n|---|{}--:|", "--:|".repeat(costs.len()));
    for (name, _) in last {
        let row: Vec<_> = costs
            .iter()
            .map(|(_, costs)| costs.iter().find(|(other, _)| other == name).map(|(_, cost)| *cost))
            .collect();
        let cells: String = row
            .iter()
            .map(|cost| cost.map_or(" |".into(), |[outsider, member]| format!(" {outsider:.0} / {member:.0} |")))
            .collect();
        let growth = match row[..] {
            [.., Some(before), Some(after)] => format!("{:.1} / {:.1}", after[0] / before[0], after[1] / before[1]),
            _ => String::new(),
        };
        println!("| {name} |{cells} {growth} |");
    }
}

pub fn search(server: &Server, cookie: &str) -> Result<()> {
    let (mut connection, mut random) = (Connection::open(&server.address)?, Rng::with_seed(9));
    let ordinary: Vec<_> = (0..600).map(|number| words(&mut random, 1 + number % 3).replace(' ', "+")).collect();
    let mut common = |count| (0..count).map(|_| word(zipf(&mut random, 12))).collect::<Vec<_>>().join("+");
    let mut hard: Vec<_> =
        (2..40).step_by(3).flat_map(|count| [format!("%22{}%22", common(count)), common(count)]).collect();
    hard.extend([
        "the&author=nobody".into(),
        "the&tag=tag-199&outcome=aborted".into(),
        format!("the+{}", word(VOCABULARY - 1)),
        "INC-1042".into(),
    ]);
    println!("\n| search | median | p99 | slowest | said that it stopped |\n|---|--:|--:|--:|--:|");
    for (kind, queries) in [("1 to 3 words", &ordinary), ("long phrases of common words, rare filters", &hard)] {
        for (reader, cookie) in [("outsider", ""), ("member", cookie)] {
            let (mut times, mut stopped) = (Vec::new(), 0);
            for query in queries {
                let started = Instant::now();
                let page = connection.page(&format!("/search?q={query}"), cookie)?;
                times.push(started.elapsed());
                stopped += usize::from(page.contains("time limit"));
            }
            let [median, p99, slowest] = [50, 99, 100].map(|percent| percentile(&mut times, percent));
            println!(
                "| {kind}, {reader} | {median:.1?} | {p99:.1?} | {slowest:.1?} | {stopped} of {} |",
                queries.len()
            );
        }
    }
    Ok(())
}
