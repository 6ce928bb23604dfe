//! The brokers and client programs that workloads use: how each is made and started.

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fmt, fs};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use xshell::cmd;

use crate::process::Process;
use crate::{klamm, project};

pub(super) const BUILD_CLASSPATH: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath";

/// The heap and collector settings of Kafka's own start script.
const KAFKA_JVM: [&str; 7] = [
    "-Xms1G",
    "-Xmx1G",
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=20",
    "-XX:InitiatingHeapOccupancyPercent=35",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:MaxInlineLevel=15",
];

/// Kafka's internal topics otherwise wait for three brokers.
const KAFKA_ALONE: &str = "offsets.topic.replication.factor=1\n\
                           transaction.state.log.replication.factor=1\n\
                           transaction.state.log.min.isr=1\n";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Broker {
    Klamm,
    Kafka,
    Kfake,
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Klamm => "klamm",
            Self::Kafka => "Kafka",
            Self::Kfake => "kfake",
        })
    }
}

/// A broker on an empty directory. Dropping it kills the broker, and then removes the directory.
pub(crate) struct Node {
    pub(super) process: Process,
    pub(super) address: SocketAddr,
    /// Just before its first program was executed.
    pub(super) started: SystemTime,
    pub(super) directory: TempDir,
}

impl Node {
    /// A closure that calls this holds the whole node. One that names only fields would let the directory go.
    pub(crate) fn bootstrap(&self) -> String {
        self.address.to_string()
    }
}

pub(crate) struct Lab {
    klamm: PathBuf,
    /// Below `target/`, since the system's temporary directory may be in memory, where a sync is free.
    home: PathBuf,
}

impl Lab {
    /// Builds the Go programs, and fetches the Kafka that the conformance suite names.
    pub(crate) fn prepare(klamm: PathBuf) -> Result<Self> {
        let lab = Self { klamm, home: project::path("target/bench") };
        fs::create_dir_all(lab.logs())?;
        let (sh, home) = (project::shell("tests/bench")?, &lab.home);
        cmd!(sh, "go build -o {home} ./...").run()?;
        let classpath = format!("-Dmdep.outputFile={}", home.join("classpath").display());
        project::maven(&["--quiet", "-Dbroker=kafka", BUILD_CLASSPATH, &classpath])?;
        Ok(lab)
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.home.join("logs")
    }

    /// Starts a broker, and returns once it has acknowledged a record in the topic `probe`.
    pub(crate) fn start(&self, broker: Broker, settings: &[&str]) -> Result<Node> {
        let node = self.launch(broker, free_address()?, settings, &[])?;
        self.probe("produce", node.address)?.line_with("acknowledged")?;
        Ok(node)
    }

    /// Starts a broker and does not wait for it. kfake takes no settings, and only klamm takes flags.
    pub(super) fn launch(
        &self,
        broker: Broker,
        address: SocketAddr,
        settings: &[&str],
        flags: &[&str],
    ) -> Result<Node> {
        let directory = self.directory()?;
        let mut format = None;
        let mut serve;
        match broker {
            Broker::Klamm => {
                serve = self.serve_klamm(address, directory.path());
                serve.args(flags).args(settings.iter().flat_map(|setting| ["--set", setting]));
            }
            Broker::Kafka => {
                let properties = directory.path().join("server.properties");
                let (controller, data) = (free_address()?, directory.path().join("data"));
                let node = self::properties(1, address, controller, &format!("1@{controller}"), &data);
                fs::write(&properties, format!("{node}{KAFKA_ALONE}{}\n", settings.join("\n")))?;
                format = Some(self.format_kafka(&properties)?);
                serve = self.serve(broker, &properties)?;
            }
            Broker::Kfake => {
                serve = Command::new(self.home.join("kfake"));
                serve.arg(address.port().to_string());
            }
        }
        let started = SystemTime::now();
        if let Some(mut format) = format {
            output_of(&mut format)?;
        }
        let process = self.spawn(&mut serve, &broker.to_string())?;
        Ok(Node { process, address, started, directory })
    }

    /// Starts a klamm node that has stopped, with default settings, and waits until it is ready.
    pub(super) fn restart(&self, node: &mut Node) -> Result<()> {
        node.started = SystemTime::now();
        node.process = self.spawn(&mut self.serve_klamm(node.address, node.directory.path()), "klamm")?;
        klamm::wait_until_ready(&node.process).map(drop)
    }

    fn serve_klamm(&self, address: SocketAddr, directory: &Path) -> Command {
        let mut command = self.klamm();
        command.args(["--port", &address.port().to_string(), "--http-port", "0", "--data-dir"]).arg(directory);
        command
    }

    pub(super) fn klamm(&self) -> Command {
        klamm::command(&self.klamm)
    }

    pub(super) fn directory(&self) -> Result<TempDir> {
        Ok(TempDir::with_prefix_in("data-", &self.home)?)
    }

    pub(super) fn format_kafka(&self, properties: &Path) -> Result<Command> {
        let mut command = self.java()?;
        command.args(["kafka.tools.StorageTool", "format", "-t", "a2xhbW0tYmVuY2htYXJrcw", "-c"]).arg(properties);
        Ok(command)
    }

    /// A command for the node of klamm or Kafka that a properties file describes.
    pub(super) fn serve(&self, broker: Broker, properties: &Path) -> Result<Command> {
        let mut command = if broker == Broker::Kafka { self.java()? } else { self.klamm() };
        match broker {
            // A compiler thread that ended would take its CPU time out of sight of the warm-up.
            Broker::Kafka => command.args(KAFKA_JVM).args([
                "-XX:-UseDynamicNumberOfCompilerThreads",
                "-Dlog.level=INFO",
                "kafka.Kafka",
            ]),
            _ => command.args(["--http-port", "0"]),
        };
        command.current_dir(&self.home).arg(properties);
        Ok(command)
    }

    /// Starts the franz-go client in `tests/bench/probe`.
    pub(super) fn probe(&self, action: &str, address: SocketAddr) -> Result<Process> {
        self.spawn(Command::new(self.home.join("probe")).args([action, &address.to_string()]), "probe")
    }

    /// A command for one of Kafka's own tools, aimed at a node.
    pub(super) fn tool(&self, class: &str, node: &Node) -> Result<Command> {
        self.tool_for(class, &node.bootstrap())
    }

    pub(super) fn tool_for(&self, class: &str, bootstrap: &str) -> Result<Command> {
        let mut command = self.java()?;
        // The tools print their figures in the locale's format.
        command.args(["-Duser.language=en", "-Duser.country=US", &format!("org.apache.kafka.tools.{class}")]);
        command.args(["--bootstrap-server", bootstrap]);
        Ok(command)
    }

    pub(super) fn spawn(&self, command: &mut Command, name: &str) -> Result<Process> {
        Process::spawn(command, &self.logs().join(format!("{name}.log")))
    }

    pub(super) fn java(&self) -> Result<Command> {
        let mut command = Command::new("java");
        command.env("CLASSPATH", fs::read_to_string(self.home.join("classpath"))?);
        command.arg(format!("-Dlog4j2.configurationFile={}", project::path("tests/bench/log4j2.yaml").display()));
        Ok(command)
    }
}

pub(super) fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

/// Free ports below those that the kernel hands out, so that no connection takes one while its node is down.
pub(super) fn quiet_addresses(count: usize) -> Result<Vec<SocketAddr>> {
    let free = (20_000..32_000).filter_map(|port| TcpListener::bind(("127.0.0.1", port)).ok());
    free.take(count).map(|listener| Ok(listener.local_addr()?)).collect()
}

/// Runs a command to its end, and returns its standard output.
pub(super) fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{:?} ended with {}:\n{stdout}{stderr}", command.get_args(), output.status);
    Ok(stdout)
}

/// What a node with both roles cannot do without.
pub(super) fn properties(id: i32, address: SocketAddr, controller: SocketAddr, voters: &str, data: &Path) -> String {
    format!(
        "node.id={id}\n\
         process.roles=broker,controller\n\
         listeners=PLAINTEXT://{address},CONTROLLER://{controller}\n\
         controller.listener.names=CONTROLLER\n\
         controller.quorum.voters={voters}\n\
         log.dirs={}\n",
        data.display()
    )
}
