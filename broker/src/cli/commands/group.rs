//! `klamm group`: lists and describes consumer groups.

use anyhow::Result;
use clap::Subcommand;
use serde::Serialize;

use super::reset::{self, ResetArgs};
use super::{Session, cell};
use crate::cli::output::Output;
use crate::client::{Group, Progress};

#[derive(Debug, Subcommand)]
pub(in crate::cli) enum GroupCommand {
    /// List the groups
    List,
    /// Print a group's members, and how far it is behind in each partition
    Describe { group: String },
    /// Move the offsets of a group that has no members
    Reset(ResetArgs),
}

#[derive(Serialize)]
struct Description {
    #[serde(flatten)]
    group: Group,
    lag: Option<i64>,
    partitions: Vec<Progress>,
}

pub(super) async fn run(command: GroupCommand, session: &mut Session) -> Result<()> {
    match command {
        GroupCommand::List => list(session).await,
        GroupCommand::Describe { group } => describe(&group, session).await,
        GroupCommand::Reset(args) => reset::run(&args, session).await,
    }
}

async fn list(session: &mut Session) -> Result<()> {
    let groups = session.kafka.groups().await?;
    if session.is_json {
        return groups.iter().try_for_each(|group| session.output.json(group));
    }
    let rows = groups.iter().map(|it| [it.name.clone(), it.protocol.clone(), it.state.clone()]);
    session.output.table(["GROUP", "PROTOCOL", "STATE"], rows)
}

async fn describe(name: &str, session: &mut Session) -> Result<()> {
    let group = session.kafka.group(name).await?;
    let partitions = session.kafka.progress(&group).await?;
    let description = Description { group, lag: Progress::total_lag(&partitions), partitions };
    if session.is_json { session.output.json(&description) } else { print(&description, &mut session.output) }
}

fn print(Description { group, lag, partitions }: &Description, output: &mut Output) -> Result<()> {
    let Group { name, protocol, state, assignor, coordinator, members } = group;
    let assignor = if assignor.is_empty() { String::new() } else { format!(", assignor {assignor}") };
    let lag = cell(lag.map(|lag| format!(", lag {lag}")));
    output
        .line(format_args!("Group {name}: {state}, {protocol} protocol{assignor}, coordinator {coordinator}{lag}"))?;
    if !members.is_empty() {
        output.line("")?;
        let rows = members.iter().map(|it| {
            let held: usize = it.assignment.iter().map(|assigned| assigned.partitions.len()).sum();
            [it.id.clone(), cell(it.instance_id.as_ref()), it.client_id.clone(), it.host.clone(), held.to_string()]
        });
        output.table(["MEMBER", "INSTANCE", "CLIENT", "HOST", "PARTITIONS"], rows)?;
    }
    output.line("")?;
    let rows = partitions.iter().map(|Progress { topic, partition, committed, end, lag, member }| {
        [topic.clone(), partition.to_string(), cell(*committed), cell(*end), cell(*lag), cell(member.as_ref())]
    });
    output.table(["TOPIC", "PARTITION", "COMMITTED", "END", "LAG", "MEMBER"], rows)
}
