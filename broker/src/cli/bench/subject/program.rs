//! How a node of klamm or of Kafka is set up and run. Both read the same properties.

use std::env::{self, join_paths, split_paths};
use std::path::{Path, absolute};
use std::process::Command;

use anyhow::Result;

/// The heap and collector of Kafka's own start script.
const KAFKA_JVM: [&str; 5] =
    ["-Xms1G", "-Xmx1G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"];
const CLUSTER_ID: &str = "a2xhbW0tYmVuY2htYXJrcw";

#[derive(Clone)]
pub(in crate::cli::bench) enum Kind {
    Klamm,
    Kafka { classpath: String },
}

impl Kind {
    /// The command that prepares a node's directory, if it needs one.
    pub(super) fn format(&self, properties: &Path) -> Result<Option<Command>> {
        let Self::Kafka { classpath } = self else { return Ok(None) };
        let mut command = java(classpath)?;
        command.args(["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c"]).arg(properties);
        Ok(Some(command))
    }

    pub(super) fn serve(&self, properties: &Path) -> Result<Command> {
        let mut command;
        match self {
            Self::Klamm => {
                command = Command::new(env::current_exe()?);
                command.arg(properties).args(["--http-port", "0"]);
                // The user's variables would win over the file.
                command.env_clear();
            }
            Self::Kafka { classpath } => {
                command = java(classpath)?;
                command.args(KAFKA_JVM).arg("kafka.Kafka").arg(properties);
            }
        }
        Ok(command)
    }
}

fn java(classpath: &str) -> Result<Command> {
    // Nodes run in their own directory.
    let entries = split_paths(classpath).map(absolute).collect::<Result<Vec<_>, _>>()?;
    let mut command = Command::new("java");
    command.env("CLASSPATH", join_paths(entries)?);
    Ok(command)
}
