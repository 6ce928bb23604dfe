//! Reading as a `read_committed` consumer does.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use bytes::Bytes;
use klamm_protocol::messages::fetch::FetchRequest;
use klamm_protocol::records::{Batches, Record, Verdict};
use klamm_protocol::{Offset, PartitionIndex, ProducerId};

use super::fetch_request;
use crate::client::Client;

/// The records up to the last stable offset, and whether that is the high watermark.
pub async fn read_committed(
    client: &mut Client,
    topic: &str,
    partition: PartitionIndex,
) -> Result<(Vec<Record>, bool)> {
    let (leader, _) = client.leader(topic, partition).await?;
    let (mut records, mut next) = (Vec::new(), Offset(0));
    loop {
        let request = FetchRequest { isolation_level: 1, ..fetch_request(topic, partition, next) };
        let data = client.call(&leader, 12, &request).await?.responses.remove(0).partitions.remove(0);
        data.error_code.into_result()?;
        let aborted = data.aborted_transactions.iter().flatten().map(|it| (it.producer_id, it.first_offset)).collect();
        next = keep_committed(data.records.unwrap_or_default().into_bytes(), aborted, &mut records)?.unwrap_or(next);
        if next >= data.last_stable_offset {
            return Ok((records, data.last_stable_offset == data.high_watermark));
        }
    }
}

/// Adds the records of one reply that are not `aborted`, and gives the offset after its batches.
pub fn keep_committed(
    batches: Bytes,
    mut aborted: Vec<(ProducerId, Offset)>,
    records: &mut Vec<Record>,
) -> Result<Option<Offset>> {
    let (mut aborting, mut end) = (BTreeSet::new(), None);
    for batch in Batches(batches) {
        let batch = batch?;
        let header = batch.header;
        aborting.extend(aborted.extract_if(.., |(_, first)| *first <= header.last_offset()).map(|(id, _)| id));
        if batch.marker().is_some_and(|marker| marker.verdict == Verdict::Abort) {
            aborting.remove(&header.producer_id);
        } else if !header.is_control() && !aborting.contains(&header.producer_id) {
            records.extend(batch.records()?);
        }
        end = Some(header.end_offset());
    }
    Ok(end)
}

/// The table that the records of a compacted partition stand for.
pub fn latest_values(records: &[Record]) -> BTreeMap<Bytes, Bytes> {
    let latest: BTreeMap<_, _> = records.iter().map(|record| (record.key.clone(), record.value.clone())).collect();
    latest.into_iter().filter_map(|(key, value)| key.zip(value)).collect()
}
