//! This node's replicas as the driver's log.

use std::future::ready;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::records::Batch;
use klamm_protocol::{ErrorCode, Offset};
use klamm_storage::DataDir;
use klamm_storage::disk::Wait;

use super::{Leadership, Log};
use crate::replica::{Acks, Commit, Origin, ReadLimit, Replica, Replicas};

const READ_LIMIT: ReadLimit = ReadLimit { max_bytes: 1 << 20, at_least_one: true };

pub(in crate::coordinator) struct LocalLog {
    pub replicas: Arc<Replicas>,
    pub dir: DataDir,
}

impl LocalLog {
    fn replica(&self, leadership: Leadership) -> Result<Replica, ErrorCode> {
        self.replicas.view().topic_by_id(leadership.partition.topic)?.replica(leadership.partition.partition)
    }
}

impl Log for LocalLog {
    fn extent(&self, leadership: Leadership) -> Result<Range<Offset>, ErrorCode> {
        self.replica(leadership)?.offsets(leadership.epoch).map(|offsets| offsets.start..offsets.end)
    }

    fn read(&self, leadership: Leadership, from: Offset) -> Result<Bytes, ErrorCode> {
        let fetched = self.replica(leadership)?.read(leadership.epoch, from, READ_LIMIT, Wait::Allowed)?;
        let records = fetched.map(|fetched| fetched.records).unwrap_or_default();
        records.into_bytes().map_err(|cause| {
            tracing::error!("cannot read {:?}: {cause}", leadership.partition);
            ErrorCode::KAFKA_STORAGE_ERROR
        })
    }

    fn check_writable(&self, Leadership { partition: id, .. }: Leadership) -> Result<(), ErrorCode> {
        let view = self.replicas.view();
        let topic = &view.topic_by_id(id.topic)?.metadata;
        let replicas = &topic.partitions.get(id.partition).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?.replicas;
        match replicas.isr().len() {
            in_sync if in_sync < view.image.min_isr(topic).min(replicas.nodes().len()) => {
                Err(ErrorCode::NOT_ENOUGH_REPLICAS)
            }
            // Where another replica could take over, it is the failed append that has this one give way.
            1 if self.dir.is_full() => Err(ErrorCode::KAFKA_STORAGE_ERROR),
            _ => Ok(()),
        }
    }

    fn append(&self, leadership: Leadership, batch: Batch) -> Result<Offset, ErrorCode> {
        let (count, now) = (i64::from(batch.header.record_count), batch.header.max_timestamp);
        let appended = self.replica(leadership)?.append(batch, Origin::Unchecked, leadership.epoch, Acks::All, now);
        appended.map(|appended| appended.base_offset + count).map_err(|error| error.code)
    }

    fn committed(&self, leadership: Leadership, end: Offset) -> BoxFuture<'static, Result<(), ErrorCode>> {
        match self.replica(leadership) {
            Ok(replica) => Commit::new(&replica, leadership.epoch, end).wait().boxed(),
            Err(code) => ready(Err(code)).boxed(),
        }
    }
}
