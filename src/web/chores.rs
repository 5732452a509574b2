//! What a server does between requests: delivering webhooks and forgetting idle rate limits.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::board::Board;

const TICK: Duration = Duration::from_millis(500);

/// Runs until the sender of `stop` is dropped. Each webhook has its own thread, so a slow receiver delays no other.
pub fn run(board: &Arc<Board>, stop: &Receiver<()>) {
    let mut senders = HashMap::<String, JoinHandle<()>>::new();
    while stop.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        board.rate.forget_idle();
        senders.retain(|_, sender| !sender.is_finished());
        // The store has logged any error, and the next tick tries again.
        for id in board.webhooks_due().unwrap_or_default() {
            let board = board.clone();
            senders
                .entry(id.clone())
                .or_insert_with(|| std::thread::spawn(move || while board.deliver_next(&id) == Ok(true) {}));
        }
    }
}
