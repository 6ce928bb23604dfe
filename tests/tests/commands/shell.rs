//! A cluster, and running the binary against it.

use std::io::{BufRead, BufReader, Seek, Write};
use std::process::{Child, Command, Output, Stdio};

use klamm::{Cluster, Settings};
use klamm_tests::klamm;
use klamm_tests::process::quiet_ports;
use serde_json::Value;
use tempfile::tempfile;

pub(crate) struct Shell {
    pub cluster: Cluster,
    pub bootstrap: String,
}

impl Shell {
    /// `topics` are as for `--topic`, with spaces between them.
    pub(crate) fn new(topics: &str) -> Self {
        Self::with(1, topics, Settings::default())
    }

    pub(crate) fn with(nodes: u16, topics: &str, settings: Settings) -> Self {
        let settings = settings.brokers(nodes).port(quiet_ports(nodes));
        let topics = topics.split_whitespace().map(|topic| topic.parse().unwrap());
        let cluster = Cluster::ephemeral(topics.fold(settings, Settings::topic)).unwrap();
        Self { bootstrap: cluster.bootstrap(), cluster }
    }

    pub(crate) fn command(&self, args: &str) -> Command {
        let mut command = command(args);
        command.args(["--bootstrap-server", &self.bootstrap]);
        command
    }

    pub(crate) fn run(&self, args: &str) -> Outcome {
        self.feed(args, "")
    }

    pub(crate) fn feed(&self, args: &str, input: impl AsRef<[u8]>) -> Outcome {
        let mut file = tempfile().unwrap();
        file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
        Outcome::of(self.command(args).stdin(file))
    }

    pub(crate) fn spawn(&self, args: &str) -> Running {
        let mut command = self.command(args);
        Running(Some(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// All that a topic holds, by partition and offset.
    pub(crate) fn records(&self, topic: &str) -> Vec<Value> {
        let mut records = self.run(&format!("consume {topic} --until end --json")).json();
        records.sort_by_key(|record| record["partition"].as_i64());
        records
    }
}

pub(crate) fn command(args: &str) -> Command {
    let mut command = klamm!();
    command.args(args.split_whitespace());
    command
}

/// A command with pipes on all sides. Dropping it kills it.
pub(crate) struct Running(Option<Child>);

impl Running {
    pub(crate) fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    pub(crate) fn write(&mut self, text: &str) {
        self.child().stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Dropping them closes the pipe.
    pub(crate) fn lines(&mut self) -> impl Iterator<Item = String> + use<> {
        BufReader::new(self.child().stdout.take().unwrap()).lines().map(Result::unwrap)
    }

    /// Closes its input, and waits for its end.
    pub(crate) fn finish(mut self) -> Outcome {
        Outcome(self.0.take().unwrap().wait_with_output().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

#[must_use]
pub(crate) struct Outcome(pub Output);

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self(command.output().unwrap())
    }

    /// The output of a success, which has said nothing on standard error.
    #[track_caller]
    pub(crate) fn bytes(self) -> Vec<u8> {
        assert_eq!((self.0.status.code(), &*String::from_utf8_lossy(&self.0.stderr)), (Some(0), ""));
        self.0.stdout
    }

    #[track_caller]
    pub(crate) fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A failure is one line.
    #[track_caller]
    pub(crate) fn check_fails(self, status: i32, expected: &[&str]) {
        let said = String::from_utf8(self.0.stderr).unwrap();
        assert_eq!((self.0.status.code(), said.lines().count()), (Some(status), 1), "{said}");
        assert!(said.starts_with("klamm: ") && expected.iter().all(|part| said.contains(part)), "{said}");
    }
}

/// One field of each object.
pub(crate) fn column(objects: &[Value], field: &str) -> Value {
    objects.iter().map(|object| object[field].clone()).collect()
}
