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
use process::Server;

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
        let board = seed::board(&folder, size)?;
        println!("\n## {size} posts\n");
        let started = Instant::now();
        let server = Server::drillboard(&board.data)?;
        Connection::open(&server.address)?.page("/", "")?;
        println!("Start to first page: {:.0?}. Memory idle: {}.", started.elapsed(), server.memory()?);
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
            let fossil = peers::Fossil::start(&folder.join("fossil"))?;
            if wanted("pages") {
                pages::compare(&server, &board, &cookie, &peers::nginx(&folder.join("nginx"), &page)?, &fossil)?;
            }
            if wanted("writes") {
                writes::compare(&server, &board, &fossil)?;
            }
        }
        println!("\nPeak memory under load, mapped files aside: {:.0} MB.", sampler.peak_megabytes());
    }
    lists::print(&costs);
    Ok(())
}
