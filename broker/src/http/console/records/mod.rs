//! `/api/records`: a page of a topic's records, and writing one.

mod bound;
mod scan;
mod shown;

use anyhow::Result;
use axum::Extension;
use axum::http::StatusCode;
use klamm_protocol::PartitionIndex;
use klamm_protocol::records::Compression;
use klamm_raft::metadata::Partitions;
use rand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::bound::Bound;
use self::scan::{Direction, Scan};
use self::shown::Shown;
use super::asker::Asker;
use super::source::{self, Reply, client};
use super::topics::Named;
use crate::client::{Draft, Isolation, Kafka, Position, Writer, partition_of};
use crate::cluster::Census;
use crate::http::json::{JsonBody, JsonError, Params};

/// A page reads from each of them, and its links name an offset in each.
const MAX_PARTITIONS: usize = 1_000;
const DEFAULT_RECORDS: usize = 50;
const MAX_RECORDS: usize = 500;

#[derive(Deserialize)]
pub(super) struct Which {
    topic: String,
    partition: Option<i32>,
    from: Option<Bound>,
    until: Option<Bound>,
    limit: Option<usize>,
    #[serde(default)]
    search: String,
    #[serde(default)]
    committed: bool,
}

#[derive(Serialize)]
pub(super) struct Page {
    /// Oldest first.
    records: Vec<Shown>,
    /// The `until` of the page before it, and the `from` of the one after it.
    before: String,
    after: String,
    has_older: bool,
    has_newer: bool,
}

/// With `from` alone it gives the first records from there on, and otherwise the last ones before `until`.
pub(super) async fn browse(
    census: Census,
    Extension(asker): Extension<Asker>,
    Params(which): Params<Which>,
) -> Reply<Page> {
    let refuse = |reason: String| Err(JsonError::new(StatusCode::BAD_REQUEST, reason));
    let (partitions, limit) =
        (source::topic(&census, &which.topic)?.partitions.len(), which.limit.unwrap_or(DEFAULT_RECORDS));
    if which.partition.is_none() && partitions > MAX_PARTITIONS {
        return refuse(format!(
            "choose one of the {partitions} partitions: at most {MAX_PARTITIONS} are read together"
        ));
    }
    if !(1..=MAX_RECORDS).contains(&limit) {
        return refuse(format!("the limit must be from 1 to {MAX_RECORDS}"));
    }
    let kafka = client(&census)?;
    asker.ask(async move { read(&kafka, &which, limit).await }).await
}

async fn read(kafka: &Kafka, which: &Which, limit: usize) -> Result<Page> {
    let isolation = if which.committed { Isolation::Committed } else { Isolation::Uncommitted };
    let topic = &kafka.topic(&which.topic, which.partition.map(PartitionIndex)).await?;
    let indexes = topic.indexes();
    let starts = kafka.offsets(topic, &indexes, Position::Start, isolation).await?;
    let ends = kafka.offsets(topic, &indexes, Position::End, isolation).await?;
    let (mut from, mut until) = (starts.clone(), ends.clone());
    for (bound, offsets) in [(&which.from, &mut from), (&which.until, &mut until)] {
        if let Some(bound) = bound {
            *offsets = bound.resolve(kafka, topic, isolation, &starts, &ends).await?;
        }
    }
    let is_forward = which.from.is_some() && which.until.is_none();
    let direction = if is_forward { Direction::Forward } else { Direction::Backward };
    let ranges = from.iter().map(|(&index, &start)| (index, start..until[&index].max(start))).collect();
    let scan = Scan { kafka, topic, isolation, direction, limit, search: &which.search };
    let (records, covered) = scan.page(ranges).await?;
    let floor = if is_forward { &starts } else { &from };
    Ok(Page {
        records,
        before: Bound::spell(covered.values().map(|range| range.start)),
        after: Bound::spell(covered.values().map(|range| range.end)),
        has_older: covered.iter().any(|(index, range)| range.start > floor[index]),
        has_newer: covered.iter().any(|(index, range)| range.end < ends[index]),
    })
}

pub(super) async fn produce(
    census: Census,
    Extension(asker): Extension<Asker>,
    Params(named): Params<Named>,
    JsonBody(draft): JsonBody<Draft>,
) -> Reply<Value> {
    let partition = Some(destination(&source::topic(&census, &named.topic)?.partitions, &draft));
    let kafka = source::writing_client(&census)?;
    let asking = asker.ask(async move {
        let topic = kafka.topic(&named.topic, partition).await?;
        let mut writer = Writer::open(&kafka, topic, Compression::None).await?;
        writer.push(0, Draft { partition, ..draft }).await?;
        writer.flush().await?;
        let (partition, offset) = writer.last_written().map(|(partition, offset)| (partition.0, offset.0)).unzip();
        Ok(json!({ "partition": partition, "offset": offset }))
    });
    asking.await
}

/// Chosen here, since the writer would first fetch the metadata of every partition.
fn destination(partitions: &Partitions, draft: &Draft) -> PartitionIndex {
    let keyed = || draft.key.as_ref().map(|key| partition_of(key, partitions.len()));
    draft.partition.or_else(keyed).unwrap_or_else(|| {
        let mut turns =
            partitions.iter_from(rand::thread_rng().gen_range(0..partitions.len())).chain(partitions.iter());
        turns.find(|(_, partition)| partition.leader.is_some()).map(|(index, _)| index).unwrap_or_default()
    })
}
