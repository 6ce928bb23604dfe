//! The real binary as a child process.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rand::Rng;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use tempfile::NamedTempFile;
use tokio::net::TcpSocket;

const PATIENCE: Duration = Duration::from_secs(60);
const POLL_PAUSE: Duration = Duration::from_millis(2);

/// A command that runs the broker's binary, with none of this process's variables.
#[macro_export]
macro_rules! klamm {
    () => {{
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_klamm-under-test"));
        command.env_clear();
        command
    }};
}

/// A running broker. Dropping it kills it.
pub struct Process {
    child: Child,
    output: NamedTempFile,
    log: NamedTempFile,
    /// Empty until it is ready, as is `http`.
    pub bootstrap: String,
    pub http: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Self::spawn(command);
        process.await_ready();
        process
    }

    /// Does not wait, since a node of a cluster is not ready before others are started.
    pub fn spawn(command: &mut Command) -> Self {
        let [output, log] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = [&output, &log].map(|file| File::options().append(true).open(file).unwrap());
        let child = command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn().unwrap();
        Self { child, output, log, bootstrap: String::new(), http: String::new() }
    }

    /// Panics with the broker's own words if it does not start.
    pub fn await_ready(&mut self) {
        self.wait_until("be ready", |it| it.output().ends_with('\n') || it.exit_status().is_some());
        let line = self.output();
        let addresses =
            line.trim_end().strip_prefix("klamm ready bootstrap=").and_then(|rest| rest.split_once(" http="));
        let (bootstrap, http) =
            addresses.unwrap_or_else(|| panic!("klamm printed {line:?}, and logged:\n{}", self.log()));
        (self.bootstrap, self.http) = (bootstrap.into(), http.into());
    }

    /// Waits for it to end with status 1 and no ready line, and gives its last words.
    pub fn await_refusal(&mut self) -> String {
        self.wait_until("stop", |it| it.exit_status().is_some() || !it.output().is_empty());
        let (status, log) = (self.exit_status().and_then(|status| status.code()), self.log());
        assert_eq!((status, &*self.output()), (Some(1), ""), "{log}");
        log.lines().last().unwrap_or_default().into()
    }

    fn wait_until(&mut self, what: &str, mut is_done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            assert!(Instant::now() < deadline, "klamm does not {what}, and has logged:\n{}", self.log());
            sleep(POLL_PAUSE);
        }
    }

    fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    /// What it has written to standard error so far.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// A figure such as `VmHWM` from Linux's `/proc/PID/status`.
    pub fn memory_bytes(&self, name: &str) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib =
            status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.trim().strip_suffix(" kB"));
        Ok(kib.context("the broker has no memory")?.parse::<u64>()? << 10)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Sends SIGSTOP, and waits until it has taken effect.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        waitpid(Some(self.pid()), WaitOptions::UNTRACED).unwrap();
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Sends a signal, and waits for the exit.
    pub fn end(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait_until("stop", |it| it.exit_status().is_some());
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
    quiet_ports(1)
}

/// The first of so many consecutive ones.
pub fn quiet_ports(count: u16) -> u16 {
    // Counting up keeps the tests of one process apart, though their ports are not open yet.
    static NEXT: Mutex<Option<u16>> = Mutex::new(None);
    let mut next = NEXT.lock();
    let from = next.unwrap_or_else(|| rand::thread_rng().gen_range(20_000..30_000));
    // It never listens, since a child that another test has just forked would go on listening.
    let is_free = |port| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).and_then(|()| socket.bind(([127, 0, 0, 1], port).into())).is_ok()
    };
    let first = (from..32_000).find(|&first| (first..first + count).all(is_free)).expect("free ports");
    *next = Some(first + count);
    first
}

/// Asks in HTTP/1.0, so that the body comes without chunk headers.
pub fn ask(address: &str, path: &str) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    Ok(stream)
}

pub fn status_and_body(mut stream: TcpStream) -> Result<(u16, String)> {
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").context("no head")?;
    Ok((head.split(' ').nth(1).context("no status")?.parse()?, body.into()))
}

pub fn get(address: &str, path: &str) -> Result<(u16, String)> {
    status_and_body(ask(address, path)?)
}

/// The value of one sample of `/metrics`, which is named with its labels.
pub fn sample(address: &str, name: &str) -> Result<i64> {
    let (_, body) = get(address, "/metrics")?;
    let value = body.lines().find_map(|line| line.strip_prefix(name)).with_context(|| format!("no {name}"))?;
    Ok(value.trim().parse()?)
}
