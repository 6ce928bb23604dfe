//! A cluster of processes, set up with Kafka's own settings.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use klamm_tests::client::eventually;
use klamm_tests::klamm;
use klamm_tests::process::{Process, quiet_ports, sample};
use rustix::process::Signal;
use tempfile::{TempDir, tempdir};

pub(crate) const BOTH: &str = "broker,controller";
pub(crate) const BROKER: &str = "broker";
pub(crate) const CONTROLLER: &str = "controller";

/// Nodes have ids from 1. Each has three ports: for clients, for the quorum and for HTTP.
pub(crate) struct Nodes {
    running: BTreeMap<i32, Process>,
    roles: Vec<&'static str>,
    first_port: u16,
    /// The arguments of each node, after those that give it its place.
    pub args: BTreeMap<i32, String>,
    pub names_voters: bool,
    /// Another binary than the one under test.
    pub binary: Option<PathBuf>,
    directory: TempDir,
}

impl Nodes {
    pub(crate) fn new(roles: &[&'static str], args: &str) -> Self {
        Self {
            running: BTreeMap::new(),
            roles: roles.into(),
            first_port: quiet_ports(3 * roles.len() as u16),
            args: (1..=roles.len() as i32).map(|id| (id, args.into())).collect(),
            names_voters: true,
            binary: None,
            directory: tempdir().unwrap(),
        }
    }

    pub(crate) fn started(roles: &[&'static str], args: &str) -> Self {
        let mut nodes = Self::new(roles, args);
        nodes.start_all();
        nodes
    }

    pub(crate) fn start_all(&mut self) {
        self.start(&self.with_role(""));
    }

    pub(crate) fn start(&mut self, ids: &[i32]) {
        ids.iter().for_each(|&id| self.spawn(id));
        ids.iter().for_each(|&id| self.process(id).await_ready());
    }

    pub(crate) fn spawn(&mut self, id: i32) {
        self.running.insert(id, Process::spawn(&mut self.command(id)));
    }

    pub(crate) fn command(&self, id: i32) -> Command {
        let roles = self.roles[id as usize - 1];
        let listeners = [(BROKER, "PLAINTEXT", self.address(id)), (CONTROLLER, "CONTROLLER", self.quorum_address(id))];
        let listeners = listeners.iter().filter(|(role, ..)| roles.contains(role));
        let listeners: Vec<_> = listeners.map(|(_, name, address)| format!("{name}://{address}")).collect();
        let key = if self.names_voters { "voters" } else { "bootstrap.servers" };
        let mut command = self.binary.as_ref().map_or_else(|| klamm!(), Command::new);
        command.env_clear();
        for setting in [
            format!("node.id={id}"),
            format!("process.roles={roles}"),
            format!("controller.quorum.{key}={}", self.controllers()),
            format!("listeners={}", listeners.join(",")),
            "controller.listener.names=CONTROLLER".into(),
            format!("log.dirs={}", self.data_dir(id).display()),
            // A node that a busy machine holds up is not fenced. A test of silence sets its own session.
            "broker.session.timeout.ms=20000".into(),
            format!("klamm.http.port={}", self.port(id, 2)),
        ] {
            command.args(["--set", &setting]);
        }
        command.args(self.args[&id].split_whitespace());
        command
    }

    fn controllers(&self) -> String {
        let item = |id| {
            let address = self.quorum_address(id);
            if self.names_voters { format!("{id}@{address}") } else { address }
        };
        self.with_role(CONTROLLER).into_iter().map(item).collect::<Vec<_>>().join(",")
    }

    pub(crate) fn process(&mut self, id: i32) -> &mut Process {
        self.running.get_mut(&id).unwrap()
    }

    pub(crate) fn kill(&mut self, id: i32) {
        self.running.remove(&id);
    }

    pub(crate) fn stop(&mut self, id: i32) {
        let process = self.process(id);
        assert_eq!(process.end(Signal::TERM).code(), Some(0), "{}", process.log());
    }

    pub(crate) fn wipe(&mut self, id: i32) {
        self.kill(id);
        fs::remove_dir_all(self.data_dir(id)).unwrap();
    }

    pub(crate) fn data_dir(&self, id: i32) -> PathBuf {
        self.directory.path().join(id.to_string())
    }

    pub(crate) fn address(&self, id: i32) -> String {
        format!("127.0.0.1:{}", self.port(id, 0))
    }

    pub(crate) fn quorum_address(&self, id: i32) -> String {
        format!("127.0.0.1:{}", self.port(id, 1))
    }

    pub(crate) fn http(&self, id: i32) -> String {
        format!("127.0.0.1:{}", self.port(id, 2))
    }

    pub(crate) fn bootstrap(&self) -> String {
        self.with_role(BROKER).into_iter().map(|id| self.address(id)).collect::<Vec<_>>().join(",")
    }

    /// The first broker that is not this one.
    pub(crate) fn other_than(&self, id: i32) -> i32 {
        self.with_role(BROKER).into_iter().find(|&other| other != id).unwrap()
    }

    /// A series of a node's own, or with `more` labels, of a part of it.
    pub(crate) fn metric(&self, id: i32, series: &str, more: &str) -> Result<i64> {
        sample(&self.http(id), &format!(r#"klamm_{series}{{node="{id}"{more}}}"#))
    }

    pub(crate) async fn await_metric(&self, id: i32, series: &str, more: &str, expected: i64) -> Result<()> {
        eventually(async || {
            let found = self.metric(id, series, more)?;
            ensure!(found == expected, "{series} of node {id} is {found}, not {expected}");
            Ok(())
        })
        .await
    }

    pub(crate) async fn active_controller(&self) -> Result<i32> {
        let leads = |&id: &i32| self.metric(id, "quorum_role", r#",role="leader""#).is_ok_and(|value| value == 1);
        eventually(async || anyhow::Context::context(self.running.keys().copied().find(leads), "no node leads")).await
    }

    fn with_role(&self, role: &str) -> Vec<i32> {
        (1..).zip(&self.roles).filter(|(_, roles)| roles.contains(role)).map(|(id, _)| id).collect()
    }

    fn port(&self, id: i32, which: u16) -> u16 {
        self.first_port + 3 * (id as u16 - 1) + which
    }
}

/// A test's output is shown only if it fails, and then the logs tell why.
impl Drop for Nodes {
    fn drop(&mut self) {
        self.running.iter().for_each(|(id, process)| println!("--- node {id}\n{}", process.log()));
    }
}
