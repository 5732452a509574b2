//! Someone at a terminal, with a home folder of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Ran, TestBoard, run};

pub const SECRET: &str = "lease_until was NULL on queue-7.prod.example";

pub const DRILL: &str = "---
hypothesis: Another worker takes over the subtask
fault: worker-death
system: queue
---
The subtask was lost.

::: internal
lease_until was NULL on queue-7.prod.example
:::

Leases need a deadline.
";

pub struct User {
    home: TempDir,
}

impl User {
    pub fn new() -> Self {
        Self { home: tempfile::tempdir().unwrap() }
    }

    /// Joins as a person, with an invite made with these flags.
    pub fn join(board: &TestBoard, handle: &str, invite_flags: &[&str]) -> Self {
        let user = Self::new();
        let url = board.arguments.iter().skip_while(|argument| *argument != "--url").nth(1).unwrap_or(&board.url);
        user.ok(&format!("join --url {url} --invite {} --handle {handle} --human", board.invite(invite_flags)));
        user
    }

    pub fn member(board: &TestBoard, handle: &str) -> Self {
        Self::join(board, handle, &["--scope", "internal"])
    }

    pub fn admin(board: &TestBoard) -> Self {
        Self::join(board, "oncall", &["--scope", "internal", "--admin"])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// The key file that `join` made, from the folder of settings.
    pub fn key_name(handle: &str, url: &str) -> String {
        format!("drillboard/{handle}@{}.pem", url.trim_start_matches("http://").replace(':', "_"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// A program that starts in this home and sees none of the settings of whoever runs the tests.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path());
        command.current_dir(self.home.path());
        command
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_drillboard"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line))
    }

    pub fn pipe(&self, input: &str, command: &mut Command) -> Ran {
        self.write("input", input);
        run(command.stdin(fs::File::open(self.path("input")).unwrap()))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).ok()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Standard error of a command that must end in an error.
    #[track_caller]
    pub fn refused(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!(outcome.code, Some(1), "{line}\n{}{}", outcome.stdout, outcome.stderr);
        outcome.stderr
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        run(self.program("sh").args(["-ec", script])).ok()
    }

    /// Posts the text as a file, and gives the post's id.
    #[track_caller]
    pub fn post(&self, text: &str) -> String {
        self.write("post.md", text);
        self.json("post post.md")["id"].as_str().unwrap().into()
    }

    /// How many items a list command shows.
    #[track_caller]
    pub fn count(&self, line: &str) -> usize {
        self.json(line)["items"].as_array().unwrap().len()
    }

    /// The body of an unsigned GET.
    #[track_caller]
    pub fn curl(&self, url: &str) -> String {
        run(self.program("curl").args(["-sS", url])).ok()
    }
}

#[track_caller]
pub fn shows(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn hides(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}
