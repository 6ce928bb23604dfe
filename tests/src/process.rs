//! The real binary as a child process.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

/// A command that runs the broker's binary, with none of this process's variables.
#[macro_export]
macro_rules! klamm {
    () => {{
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_klamm-under-test"));
        command.env_clear();
        command
    }};
}

/// A broker that has printed its ready line. Dropping it kills it.
pub struct Process {
    child: Child,
    log: NamedTempFile,
    pub bootstrap: String,
    pub http: String,
}

impl Process {
    /// Panics with the broker's own words if it does not start.
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let stderr = File::options().append(true).open(&log).unwrap();
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let mut process = Self { child, log, bootstrap: String::new(), http: String::new() };
        let addresses =
            line.trim_end().strip_prefix("klamm ready bootstrap=").and_then(|rest| rest.split_once(" http="));
        let (bootstrap, http) =
            addresses.unwrap_or_else(|| panic!("klamm printed {line:?}, and logged:\n{}", process.log()));
        (process.bootstrap, process.http) = (bootstrap.into(), http.into());
        process
    }

    /// What it has written to standard error so far.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Sends a signal, and waits for the exit.
    pub fn end(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A free port below the range from which the kernel hands them out, so that no one takes it while a broker restarts.
pub fn quiet_port() -> u16 {
    let candidates = std::iter::repeat_with(|| rand::Rng::gen_range(&mut rand::thread_rng(), 20_000..32_000));
    candidates.take(1000).find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).expect("a free port")
}
