//! This node's replicas as the driver's log.

use std::future::ready;
use std::ops::Range;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::records::Batch;
use klamm_protocol::{ErrorCode, Offset};
use klamm_storage::disk::Wait;

use super::{Leadership, Log};
use crate::replica::{Acks, Commit, ReadLimit, Replica, Replicas};

const READ_LIMIT: ReadLimit = ReadLimit { max_bytes: 1 << 20, at_least_one: true };

fn replica(replicas: &Replicas, leadership: Leadership) -> Result<Replica, ErrorCode> {
    replicas.view().topic_by_id(leadership.partition.topic)?.replica(leadership.partition.partition)
}

impl Log for Replicas {
    fn extent(&self, leadership: Leadership) -> Result<Range<Offset>, ErrorCode> {
        replica(self, leadership)?.offsets(leadership.epoch).map(|offsets| offsets.start..offsets.end)
    }

    fn read(&self, leadership: Leadership, from: Offset) -> Result<Bytes, ErrorCode> {
        let fetched = replica(self, leadership)?.read(leadership.epoch, from, READ_LIMIT, Wait::Allowed)?;
        let records = fetched.map(|fetched| fetched.records).unwrap_or_default();
        records.into_bytes().map_err(|cause| {
            tracing::error!("cannot read {:?}: {cause}", leadership.partition);
            ErrorCode::KAFKA_STORAGE_ERROR
        })
    }

    fn append(&self, leadership: Leadership, batch: Batch) -> Result<Offset, ErrorCode> {
        let (count, now) = (i64::from(batch.header.record_count), batch.header.max_timestamp);
        let appended = replica(self, leadership)?.append(batch, leadership.epoch, Acks::All, now);
        appended.map(|appended| appended.base_offset + count).map_err(|error| error.code)
    }

    fn committed(&self, leadership: Leadership, end: Offset) -> BoxFuture<'static, Result<(), ErrorCode>> {
        match replica(self, leadership) {
            Ok(replica) => Commit::new(&replica, leadership.epoch, end).wait().boxed(),
            Err(code) => ready(Err(code)).boxed(),
        }
    }
}
