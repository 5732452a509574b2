//! A proxy in front of a board that records requests, and loses or answers those that a test picks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::TestBoard;

#[derive(Clone)]
pub enum Fate {
    Pass,
    /// The board gets the request, and the client no reply.
    LoseReply,
    /// The status and any headers, in place of the board's answer.
    Answer(String),
}

type Rule = Box<dyn FnMut(&str) -> Fate + Send>;

struct State {
    rule: Rule,
    requests: Vec<String>,
}

pub struct Relay {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Relay {
    /// The board's public URL is the relay's.
    pub fn start() -> (Self, TestBoard) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let board = TestBoard::start_with(&["--url", &url]);
        let state = Arc::new(Mutex::new(State { rule: Box::new(|_| Fate::Pass), requests: Vec::new() }));
        let (shared, upstream) = (Arc::clone(&state), board.address().to_owned());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                relay(client, &upstream, &shared).ok();
            }
        });
        (Self { url, state }, board)
    }

    /// Also forgets the requests so far.
    pub fn set(&self, rule: impl FnMut(&str) -> Fate + Send + 'static) {
        *self.state.lock().unwrap() = State { rule: Box::new(rule), requests: Vec::new() };
    }

    /// Those that start with `start`, each with its head and body.
    pub fn requests(&self, start: &str) -> Vec<String> {
        self.state.lock().unwrap().requests.iter().filter(|request| request.starts_with(start)).cloned().collect()
    }
}

pub fn header<'a>(request: &'a str, name: &str) -> Option<&'a str> {
    request.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

fn relay(mut client: TcpStream, upstream: &str, state: &Mutex<State>) -> std::io::Result<()> {
    let (mut reader, mut request) = (BufReader::new(&client), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let length = header(&request, "content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut request)?;
    let fate = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        (state.rule)(&request)
    };
    if let Fate::Answer(head) = &fate {
        return write!(client, "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    }
    let (mut board, mut reply) = (TcpStream::connect(upstream)?, Vec::new());
    board.write_all(request.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes())?;
    board.read_to_end(&mut reply)?;
    if matches!(fate, Fate::Pass) { client.write_all(&reply) } else { Ok(()) }
}
