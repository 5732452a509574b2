//! Durable signed posts from 32 writers, and what they do to a reader.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ed25519_dalek::Signer;
use fastrand::Rng;
use serde_json::json;

use crate::http::{Connection, percentile};
use crate::peers::Fossil;
use crate::process::Server;
use crate::seed::{Board, WRITERS, author};

const POSTS_EACH: usize = 600;
const FOSSIL_POSTS_EACH: usize = 15;
const IDLE: Duration = Duration::from_secs(4);
const BETWEEN_READS: Duration = Duration::from_millis(1);

pub fn compare(server: &Server, board: &Board, fossil: &Fossil) -> Result<()> {
    let checks = signature_checks_a_second()?;
    let mut random = Rng::with_seed(fastrand::u64(..));
    // Signed beforehand, so that the load takes little of the machine from the server.
    let sign = |number| {
        let writer = author(number);
        (0..POSTS_EACH)
            .map(|_| writer.request(&server.address, "/api/v1/posts", "", &board.next_post(&mut random)))
            .collect()
    };
    let requests: Vec<Vec<_>> = (0..WRITERS).map(sign).collect();
    let thread = format!("/t/{}", board.typical);
    let (_, idle) = while_reading(server, &thread, || {
        std::thread::sleep(IDLE);
        Ok(())
    })?;
    let cpu = server.cpu()?;
    let ((rate, mut times), loaded) = while_reading(server, &thread, || {
        all_writers(|number| {
            let mut connection = Connection::open(&server.address)?;
            requests[number].iter().map(|request| timed(|| connection.json(request))).collect()
        })
    })?;
    let cpu = (server.cpu()? - cpu) / times.len() as u32;
    assert_searchable(server)?;
    let (fossil_rate, _) = all_writers(|number| {
        let mut random = Rng::with_seed(number as u64);
        (0..FOSSIL_POSTS_EACH).map(|_| timed(|| fossil.post(&mut random, None))).collect()
    })?;
    println!("\n| {WRITERS} writers | |\n|---|--:|");
    println!("| durable signed posts a second, of {} with no error | {rate:.0} |", times.len());
    println!("| CPU a post; p99 | {cpu:.0?}; {:.1?} |", percentile(&mut times, 99));
    println!("| of one core's {checks:.0} signature checks a second | {:.3} |", rate / checks);
    println!("| times Fossil's {fossil_rate:.0} posts a second | {:.0} |", rate / fossil_rate);
    println!(
        "| a public read's p99: idle; during the writes | {idle:.0?}; {loaded:.0?} ({:.1} times) |",
        loaded.div_duration_f64(idle)
    );
    Ok(())
}

fn timed<T>(request: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let started = Instant::now();
    request().map(|_| started.elapsed())
}

/// Posts a second, and each post's time.
fn all_writers(write: impl Fn(usize) -> Result<Vec<Duration>> + Sync) -> Result<(f64, Vec<Duration>)> {
    let (started, write) = (Instant::now(), &write);
    let times: Result<Vec<_>> = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..WRITERS).map(|number| scope.spawn(move || write(number))).collect();
        writers.into_iter().map(|writer| writer.join().expect("a writer panicked")).collect()
    });
    let times = times?.concat();
    Ok((times.len() as f64 / started.elapsed().as_secs_f64(), times))
}

/// What `work` gives, and the p99 of reading `path` meanwhile.
fn while_reading<T>(server: &Server, path: &str, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let done = AtomicBool::new(false);
    let read = || -> Result<Duration> {
        let (mut connection, mut times) = (Connection::open(&server.address)?, Vec::new());
        while times.is_empty() || !done.load(Relaxed) {
            times.push(timed(|| connection.page(path, ""))?);
            std::thread::sleep(BETWEEN_READS);
        }
        Ok(percentile(&mut times, 99))
    };
    std::thread::scope(|scope| {
        let reader = scope.spawn(read);
        let result = work();
        done.store(true, Relaxed);
        Ok((result?, reader.join().expect("the reader panicked")?))
    })
}

fn assert_searchable(server: &Server) -> Result<()> {
    let (mut connection, word) = (Connection::open(&server.address)?, format!("probe{}", fastrand::u64(..)));
    let receipt = connection.json(&author(0).request(
        &server.address,
        "/api/v1/posts",
        "",
        &json!({"kind": "note", "title": word}),
    ))?;
    ensure!(
        connection.page(&format!("/api/v1/search?q={word}"), "")?.contains(&receipt["id"].to_string()),
        "an acknowledged post was not found"
    );
    Ok(())
}

fn signature_checks_a_second() -> Result<f64> {
    let (key, message, count) = (author(0).key, [7; 300], 10_000);
    let (signature, public, started) = (key.sign(&message), key.verifying_key(), Instant::now());
    (0..count).try_for_each(|_| public.verify_strict(std::hint::black_box(&message), &signature))?;
    Ok(f64::from(count) / started.elapsed().as_secs_f64())
}
