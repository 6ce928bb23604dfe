//! `klamm group reset`: moves a group's committed offsets.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use klamm_protocol::PartitionIndex;
use serde::Serialize;

use super::{Session, cell, counted, partition_index};
use crate::client::{Commits, Isolation, Kafka, Missing, Offsets, Position, Topic};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("target").required(true))]
pub(in crate::cli) struct ResetArgs {
    group: String,
    /// start, end, an offset, or a time such as 2025-03-01T14:30Z, 15m (ago) or @MILLISECONDS
    #[arg(long, group = "target", value_name = "POSITION", allow_hyphen_values = true)]
    to: Option<Position>,
    /// So many offsets on from those that are committed, or back if negative
    #[arg(long, group = "target", value_name = "N", allow_negative_numbers = true)]
    by: Option<i64>,
    /// Every partition of this topic; repeatable [default: the partitions that the group has offsets for]
    #[arg(short, long = "topic", value_name = "TOPIC")]
    topics: Vec<String>,
    /// Only this partition of the topic
    #[arg(short, long, value_name = "N", requires = "topics", value_parser = partition_index)]
    partition: Option<PartitionIndex>,
    /// Print the new offsets, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Move<'a> {
    topic: &'a str,
    partition: i32,
    old: Option<i64>,
    new: i64,
}

pub(super) async fn run(args: &ResetArgs, session: &mut Session) -> Result<()> {
    let (kafka, name) = (&session.kafka, &args.group);
    let members = match kafka.group(name).await {
        // A group can be told where to begin before it first runs.
        Err(failure) if failure.is::<Missing>() && !args.topics.is_empty() => 0,
        group => group?.members.len() as u64,
    };
    let is_free = members == 0 || args.dry_run;
    ensure!(is_free, "group {name} has {}; stop its consumers first", counted(members, "member"));
    let old = kafka.commits(name).await?;
    let new = plan(args, &old, kafka).await?;
    if !args.dry_run {
        kafka.commit(name, &new).await.with_context(|| format!("cannot commit for group {name}"))?;
    }
    let moves = new.iter().flat_map(|(topic, offsets)| {
        let old = old.get(topic);
        offsets.iter().map(move |(index, new)| {
            let old = old.and_then(|old| old.get(index)).map(|offset| offset.0);
            Move { topic, partition: index.0, old, new: new.0 }
        })
    });
    if session.is_json {
        return moves.into_iter().try_for_each(|it| session.output.json(&it));
    }
    let rows = moves.map(|it| [it.topic.into(), it.partition.to_string(), cell(it.old), it.new.to_string()]);
    session.output.table(["TOPIC", "PARTITION", "OLD", "NEW"], rows)?;
    if args.dry_run { session.output.line("Nothing was changed.") } else { Ok(()) }
}

async fn plan(args: &ResetArgs, old: &Commits, kafka: &Kafka) -> Result<Commits> {
    let is_named = !args.topics.is_empty();
    let names: BTreeSet<_> = if is_named { args.topics.iter().collect() } else { old.keys().collect() };
    let (mut new, none) = (Commits::new(), Offsets::new());
    for name in names {
        let topic = match kafka.topic(name, args.partition).await {
            // A group's offsets can outlast their topic for a moment.
            Err(failure) if failure.is::<Missing>() && !is_named => continue,
            topic => topic?,
        };
        let old = old.get(name).unwrap_or(&none);
        let mut indexes = topic.indexes();
        indexes.retain(|index| old.contains_key(index) || is_named && args.to.is_some());
        let offsets = match args.to {
            Some(position) => kafka.offsets(&topic, &indexes, position, Isolation::Uncommitted).await?,
            None => shifted(kafka, &topic, &indexes, old, args.by.unwrap_or(0)).await?,
        };
        new.insert(name.clone(), offsets);
    }
    new.retain(|_, offsets| !offsets.is_empty());
    let hint = if is_named { "there; use --to" } else { "yet; name a --topic" };
    ensure!(!new.is_empty(), Missing(format!("group {} has no offsets {hint}", args.group)));
    Ok(new)
}

/// No offset leaves its partition, since a consumer would then go by its `auto.offset.reset`.
async fn shifted(kafka: &Kafka, topic: &Topic, indexes: &[PartitionIndex], old: &Offsets, by: i64) -> Result<Offsets> {
    let starts = kafka.offsets(topic, indexes, Position::Start, Isolation::Uncommitted).await?;
    let ends = kafka.offsets(topic, indexes, Position::End, Isolation::Uncommitted).await?;
    Ok(indexes.iter().map(|index| (*index, (old[index] + by).min(ends[index]).max(starts[index]))).collect())
}
