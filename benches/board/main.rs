//! Builds seeded boards and measures them beside nginx and Fossil's forum. Linux only.
//!
//! `cargo bench -- [SIZE]... [pages] [lists] [search] [writes]`. It needs `nginx`, `fossil`, `wrk` and `taskset`.

mod http;
mod lists;
mod pages;
mod peers;
mod process;
mod seed;
mod text;
mod writes;

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use http::Connection;
use process::{Memory, Server};

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
const PARTS: [&str; 4] = ["pages", "lists", "search", "writes"];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let mut sizes: Vec<usize> = arguments.iter().filter_map(|argument| argument.parse().ok()).collect();
    if sizes.is_empty() {
        sizes = SIZES.into();
    }
    let named = |part: &str| arguments.iter().any(|argument| argument == part);
    let wanted = |part: &str| named(part) || !PARTS.into_iter().any(named);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
    let mut costs = Vec::new();
    for &size in &sizes {
        let board = seed::board(&folder, size)?.copy_to(&folder.join("measured"))?;
        println!("\n## {size} posts\n");
        let started = Instant::now();
        let server = Server::drillboard(&board.data)?;
        Connection::open(&server.address)?.page("/", "")?;
        let (start, Memory { own, program }) = (started.elapsed(), server.memory()?);
        println!(
            "Start to first page: {start:.0?}. Idle: {own:.0} MB of its own and {program:.0} MB of mapped program."
        );
        let cookie = http::sign_in(&server.address, &seed::author(0))?;
        let sampler = server.sample_memory();
        let is_last = Some(&size) == sizes.last();
        if wanted("lists") {
            costs.push((size, lists::costs(&server, &board, &cookie)?));
        }
        if wanted("search") {
            lists::search(&server, &cookie)?;
        }
        if is_last && (wanted("pages") || wanted("writes")) {
            let page = Connection::open(&server.address)?.page(&format!("/t/{}", board.typical), "")?;
            let (nginx, fossil) =
                (peers::nginx(&folder.join("nginx"), &page)?, peers::Fossil::start(&folder.join("fossil"))?);
            if wanted("pages") {
                pages::compare(&server, &board, &cookie, &nginx, &fossil)?;
            }
            if wanted("writes") {
                writes::compare(&server, &board, &nginx, &fossil)?;
            }
        }
        let (own, program) = (sampler.peak_megabytes(), server.memory()?.program);
        println!("\nPeak under load: {own:.0} MB of its own and {program:.0} MB of mapped program.");
    }
    lists::print(&costs);
    Ok(())
}
