//! A background process that never outlives its owner.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

/// Well above the longest wait there is, which is for Kafka to give up on a dead consumer.
const PATIENCE: Duration = Duration::from_secs(120);

/// Dropping it is `kill -9`.
pub(crate) struct Process {
    child: Child,
    lines: Receiver<String>,
    log: PathBuf,
}

impl Process {
    /// Starts the command, with its standard error going to `log`.
    pub(crate) fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let stderr = File::create(log).with_context(|| format!("cannot create {}", log.display()))?;
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr);
        let mut child = command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let stdout = BufReader::new(child.stdout.take().context("standard output is not a pipe")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Self { child, lines, log: log.to_owned() })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Reads standard output up to the next line that holds `marker`, and returns that line.
    pub(crate) fn line_with(&self, marker: &str) -> Result<String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) if line.contains(marker) => return Ok(line),
                Ok(_) => {}
                Err(cause) => bail!("no {marker:?} was printed ({cause}); see {}", self.log.display()),
            }
        }
    }

    /// The number that follows `marker` on the next line that holds it.
    pub(crate) fn number_after(&self, marker: &str) -> Result<u64> {
        Ok(self.line_with(marker)?.trim_start_matches(marker).trim().parse()?)
    }

    /// The lines of standard output that have come and not been read.
    pub(crate) fn lines_so_far(&self) -> impl Iterator<Item = String> + use<> {
        self.lines.try_iter().collect::<Vec<_>>().into_iter()
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub(crate) fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    /// Sends SIGTERM, and waits for the end.
    pub(crate) fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.wait()
    }

    /// Sends SIGTERM. It is an error unless the process then exits with status 0.
    pub(crate) fn stop(mut self) -> Result<()> {
        let status = self.terminate()?;
        if !status.success() {
            bail!("the process ended with {status}; see {}", self.log.display());
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<ExitStatus> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            thread::sleep(Duration::from_millis(10));
        }
        bail!("the process did not stop; see {}", self.log.display())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only when the process is gone already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
