//! Compacting a partition with more keys than the cleaner's map holds.

use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchTopic};
use klamm_protocol::messages::incremental_alter_configs::{
    AlterConfigsResource, AlterableConfig, IncrementalAlterConfigsRequest,
};
use klamm_protocol::messages::produce::{PartitionProduceData, ProduceRequest, TopicProduceData};
use klamm_protocol::records::{Batch, BatchBuilder, Batches, Compression};
use klamm_protocol::wire::Records;
use klamm_protocol::{Offset, Timestamp, TopicId};

use crate::bench::lab::{Broker, Lab};
use crate::bench::workload::{Figure, Workload};
use crate::bench::{ask, usage};

pub(in crate::bench) const WORKLOAD: Workload =
    Workload::of_klamm("compaction", 1, |lab, _| Ok(Box::new(|| round(lab))));

const TOPIC: &str = "table";
const KEYS: i64 = 10_000_000;
const BATCH_RECORDS: i64 = 1_000;
const PATIENCE: Duration = Duration::from_secs(900);
const TOPIC_RESOURCE: i8 = 2;

fn round(lab: &Lab) -> Result<Vec<Figure>> {
    let node = lab.start(Broker::Klamm, &["log.cleaner.backoff.ms=100"])?;
    let mut stream = TcpStream::connect(node.address)?;
    ask::create_topic(&mut stream, TOPIC, 1, 1)?;
    let mut table = Table { stream, topic_id: ask::topic(node.address, TOPIC)?.topic_id };
    for first in (0..2 * KEYS).step_by(BATCH_RECORDS as usize) {
        table.write(first % KEYS)?;
    }
    usage::await_quiet(&[&node.process])?;
    let (before_mib, started) = (usage::resident_mib(&node.process)?, Instant::now());
    table.start_compaction()?;
    while table.first_record()? < Offset(KEYS) {
        ensure!(started.elapsed() < PATIENCE, "replaced records are still there");
        sleep(Duration::from_millis(100));
    }
    let (time, peak_mib) = (started.elapsed(), usage::peak_resident_mib(&node.process)?);
    let left = table.count_records()?;
    ensure!(left == KEYS, "{left} records are left");
    let name = |what| format!("Compacting {KEYS} keys: {what}");
    Ok(vec![
        Figure::new(&name("memory before"), "MiB", before_mib),
        Figure::new(&name("peak memory"), "MiB", peak_mib),
        Figure::time(&name("time"), time),
    ])
}

/// A partition that gets every key twice, so that the second half of its log replaces the first.
struct Table {
    stream: TcpStream,
    topic_id: TopicId,
}

impl Table {
    fn write(&mut self, first_key: i64) -> Result<()> {
        let (mut batch, now) = (BatchBuilder::new(), Timestamp(SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as i64));
        for key in first_key..first_key + BATCH_RECORDS {
            batch.push(now, Some(&key.to_be_bytes()), Some(b"sixteen letters."));
        }
        let records = Some(Records::Bytes(batch.build(Compression::None).to_bytes()));
        let partition_data = vec![PartitionProduceData { records, ..Default::default() }];
        let topic_data = vec![TopicProduceData { topic_id: self.topic_id, partition_data, ..Default::default() }];
        let request = ProduceRequest { acks: 1, topic_data, ..Default::default() };
        Ok(ask::ask_on(&mut self.stream, &request)?.responses[0].partition_responses[0].error_code.into_result()?)
    }

    /// The lag closes the active segment, and has passes go on whatever the dirty ratio.
    fn start_compaction(&mut self) -> Result<()> {
        let configs = [("cleanup.policy", "compact"), ("max.compaction.lag.ms", "1")]
            .map(|(name, value)| AlterableConfig { name: name.into(), value: Some(value.into()), ..Default::default() })
            .to_vec();
        let resources =
            vec![AlterConfigsResource { resource_type: TOPIC_RESOURCE, resource_name: TOPIC.into(), configs }];
        let request = IncrementalAlterConfigsRequest { resources, ..Default::default() };
        Ok(ask::ask_on(&mut self.stream, &request)?.responses[0].error_code.into_result()?)
    }

    /// The base offset of the first batch that still holds a record.
    fn first_record(&mut self) -> Result<Offset> {
        let mut next = Offset(0);
        loop {
            for Batch { header, .. } in self.fetch(next, 1)? {
                if header.record_count > 0 {
                    return Ok(header.base_offset);
                }
                next = header.end_offset();
            }
        }
    }

    fn count_records(&mut self) -> Result<i64> {
        let (mut next, mut count) = (Offset(0), 0);
        while next < Offset(2 * KEYS) {
            for Batch { header, .. } in self.fetch(next, 1 << 20)? {
                count += i64::from(header.record_count);
                next = header.end_offset();
            }
        }
        Ok(count)
    }

    fn fetch(&mut self, fetch_offset: Offset, partition_max_bytes: i32) -> Result<Vec<Batch>> {
        let partitions = vec![FetchPartition { fetch_offset, partition_max_bytes, ..Default::default() }];
        let topics = vec![FetchTopic { topic_id: self.topic_id, partitions, ..Default::default() }];
        let mut response = ask::ask_on(&mut self.stream, &FetchRequest { topics, ..Default::default() })?;
        let data = response.responses.remove(0).partitions.remove(0);
        data.error_code.into_result()?;
        let batches = Batches(data.records.unwrap_or_default().into_bytes()).collect::<Result<Vec<_>, _>>()?;
        ensure!(!batches.is_empty(), "nothing is stored from offset {fetch_offset} on");
        Ok(batches)
    }
}
