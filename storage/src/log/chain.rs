//! A shared log's batches: a chain of records in the shared files, each of which points at the one before.

use std::io;

use bytes::Bytes;
use klamm_protocol::records::BatchHeader;
use klamm_protocol::wire::Reader;
use klamm_protocol::{Offset, Timestamp};

use super::state::Summary;
use crate::LogId;
use crate::disk::Wait;
use crate::format::{damage, stored};
use crate::journal::{Journal, Kind, Link};
use crate::segment::Run;

/// All that a shared log keeps in memory of its batches, however many they are. Its newest link is its last record.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Chain {
    pub(super) links: u32,
    pub(super) oldest_file: u32,
    /// The size of the batches.
    pub(super) size_bytes: u32,
    /// The size of the records that hold them.
    pub(super) stored_bytes: u32,
    /// The size of the first batch, and the time from which its retention counts.
    pub(super) first_bytes: u32,
    pub(super) first_time: Timestamp,
    /// The time of the last append, which stands in where a batch has no timestamp.
    pub(super) written: Timestamp,
}

stored!(Chain { links, oldest_file, size_bytes, stored_bytes, first_bytes, first_time, written });

impl Chain {
    /// The chain that a restating record begins.
    pub(super) fn restated(link: Link, batches: &[u8], written: Timestamp) -> Self {
        let mut chain = Self::default();
        if let Ok(first) = BatchHeader::parse(batches) {
            chain.push(link, &first, written);
            chain.size_bytes = batches.len() as u32;
        }
        chain
    }

    pub(super) fn push(&mut self, link: Link, batch: &BatchHeader, now: Timestamp) {
        if self.links == 0 {
            self.oldest_file = link.start.file;
            self.first_bytes = batch.size_bytes() as u32;
            self.first_time = batch.max_timestamp.known().unwrap_or(now);
        }
        self.links = self.links.saturating_add(1);
        self.size_bytes = self.size_bytes.saturating_add(batch.size_bytes() as u32);
        self.stored_bytes = self.stored_bytes.saturating_add(link.len);
        self.written = now;
    }

    /// Reads the links back from `newest`, as far as the one that holds `offset`.
    pub(super) fn gather(
        &self,
        journal: &Journal,
        (log, newest): (LogId, Link),
        offset: Offset,
        wait: Wait,
    ) -> io::Result<Run<'static>> {
        let (mut pieces, mut link) = (Vec::<Bytes>::new(), newest);
        for _ in 0..self.links {
            let record = journal.read(link, wait)?;
            let batches = match record.head.kind {
                _ if record.head.previous.start >= link.start => {
                    return Err(damage(format!("the record at {} follows no earlier one", link.start)));
                }
                Kind::Batch if record.head.log == log => record.payload,
                Kind::Restate if record.head.log == log => decode_restatement(&record.payload)?.2,
                _ => return Err(damage(format!("the record at {} is not one of the log's batches", link.start))),
            };
            let is_enough = BatchHeader::parse(&batches).map_err(damage)?.base_offset <= offset;
            pieces.push(batches);
            link = record.head.previous;
            if is_enough {
                break;
            }
        }
        pieces.reverse();
        Run::in_memory(if pieces.len() == 1 { pieces.remove(0) } else { pieces.concat().into() }, offset)
    }
}

/// The summary, the time of the last append, and the batches.
pub(super) fn decode_restatement(payload: &Bytes) -> io::Result<(Summary, Timestamp, Bytes)> {
    let mut reader = Reader::new(payload);
    let (summary, written) = (reader.get().map_err(damage)?, reader.get().map_err(damage)?);
    Ok((summary, written, payload.slice_ref(reader.rest())))
}
