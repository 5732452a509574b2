//! A folder of its own for each test, and the program run in it with no board and no profile.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::client::user::User;
use crate::support::{Caller, Ran, TestBoard, wait_for};

/// The top of a drill file whose fault is a command.
pub const PLAN: &str = "hypothesis = 'It copes.'\nfault = 'full-disk'\nsystem = 'shop'\n";
/// A healthy baseline, a fault that fires and a check that holds.
pub const PASSES: &str = "baseline = { command = 'true' }\ndisrupt = { command = 'touch fault' }\n\
                          check = [{ name = 'The fault is there', command = 'test -e fault' }]\n";

pub struct Rig {
    user: User,
    env: Vec<(String, String)>,
}

/// Ends with the test, even with one that fails.
pub struct Running(pub Child);

impl Rig {
    pub fn new() -> Self {
        Self { user: User::new(), env: Vec::new() }
    }

    /// Its commands act on this board, as `caller`.
    pub fn on(board: &TestBoard, caller: &Caller) -> Self {
        let command = board.command_as(caller);
        let given = command.get_envs().filter_map(|(name, value)| name.to_str().zip(value?.to_str()));
        given.fold(Self::new(), |rig, (name, value)| rig.with(name, value))
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.user.path(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.user.write(name, content);
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn calls(&self) -> Vec<Value> {
        self.read("calls.jsonl").lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn program(&self, program: &str) -> Command {
        self.equipped(self.user.program(program))
    }

    pub fn command(&self, line: &str) -> Command {
        self.equipped(self.user.command(line))
    }

    fn equipped(&self, mut command: Command) -> Command {
        command.envs(std::env::var_os("PYENV_ROOT").map(|root| ("PYENV_ROOT", root)));
        command.env("TMPDIR", self.path("")).env("DRILLBOARD", env!("CARGO_BIN_EXE_drillboard"));
        command.envs(self.env.clone()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        ended(self.command(line).spawn().unwrap())
    }

    /// Starts `drill.toml`, made of `PLAN` and these steps.
    pub fn start_drill(&self, steps: &str) -> Child {
        self.write("drill.toml", format!("{PLAN}{steps}"));
        self.command("run drill.toml --json").spawn().unwrap()
    }

    pub fn drill(&self, steps: &str) -> Ran {
        ended(self.start_drill(steps))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn ended(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}{}", self.stdout, self.stderr))
    }

    /// The report, whose outcome and exit status must agree.
    #[track_caller]
    pub fn assert_outcome(&self, outcome: &str, reason: &str) -> Value {
        let report = self.report();
        let code =
            ["passed", "failed", "", "partial", "inconclusive", "aborted"].iter().position(|own| *own == outcome);
        assert_eq!(
            (report["outcome"].as_str(), self.code),
            (Some(outcome), code.map(|code| code as i32)),
            "{}",
            self.stderr
        );
        assert!(report["reason"].as_str().unwrap().contains(reason), "{}\n{}", report["reason"], self.stderr);
        report
    }

    #[track_caller]
    pub fn assert_refused(&self, fix: &str) {
        assert!(
            self.code != Some(0) && self.stderr.contains(fix),
            "wanted {fix:?}, got {:?}: {}",
            self.code,
            self.stderr
        );
    }
}

pub fn repository(path: &str) -> String {
    shlex::try_quote(&format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap().into()
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
