//! Making a batch out of records.

use super::{Batch, BatchHeader, Compression};
use crate::wire::Writer;
use crate::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};

const NO_HEADERS: &[u8] = &[0];

/// Collects records into a batch that starts at offset 0.
pub struct BatchBuilder {
    pub(super) header: BatchHeader,
    body: Writer,
}

impl Default for BatchBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl BatchBuilder {
    pub fn new() -> Self {
        let header = BatchHeader {
            base_offset: Offset(0),
            length: 0,
            leader_epoch: LeaderEpoch::NONE,
            crc: 0,
            attributes: 0,
            last_offset_delta: -1,
            base_timestamp: Timestamp::NONE,
            max_timestamp: Timestamp::NONE,
            producer_id: ProducerId::NONE,
            producer_epoch: ProducerEpoch::NONE,
            base_sequence: -1,
            record_count: 0,
        };
        Self { header, body: Writer::new() }
    }

    /// Makes the batch an idempotent producer's.
    pub fn producer(mut self, id: ProducerId, epoch: ProducerEpoch, base_sequence: i32) -> Self {
        self.header.producer_id = id;
        self.header.producer_epoch = epoch;
        self.header.base_sequence = base_sequence;
        self
    }

    /// Makes the batch a part of its producer's transaction.
    pub fn transactional(mut self) -> Self {
        self.header.set_transactional();
        self
    }

    pub fn push(&mut self, timestamp: Timestamp, key: Option<&[u8]>, value: Option<&[u8]>) {
        self.push_with_headers(timestamp, key, value, NO_HEADERS);
    }

    /// `headers` are encoded as in [`Record::headers`](super::Record::headers).
    pub fn push_with_headers(
        &mut self,
        timestamp: Timestamp,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        headers: &[u8],
    ) {
        let header = &mut self.header;
        if header.record_count == 0 {
            header.base_timestamp = timestamp;
        }
        header.max_timestamp = header.max_timestamp.max(timestamp);
        header.last_offset_delta = header.record_count;
        header.record_count += 1;

        let deltas = [timestamp.0.wrapping_sub(header.base_timestamp.0), header.last_offset_delta.into()];
        put_record(&mut self.body, deltas, [key, value], headers);
    }

    pub fn is_empty(&self) -> bool {
        self.header.record_count == 0
    }

    /// The size that the batch would have now, without compression.
    pub fn size_bytes(&self) -> usize {
        BatchHeader::LEN + self.body.as_bytes().len()
    }

    pub fn build(mut self, compression: Compression) -> Batch {
        let body = compression.compress(self.body.into_bytes(), None);
        self.header.set_compression(compression);
        self.header.seal(&body);
        Batch { header: self.header, body: body.into() }
    }
}

/// `deltas` are those of the timestamp and the offset, and `fields` are the key and the value.
pub(super) fn put_record(body: &mut Writer, deltas: [i64; 2], fields: [Option<&[u8]>; 2], headers: &[u8]) {
    let deltas = deltas.map(zigzag);
    let fields = fields.map(|field| (zigzag(field.map_or(-1, |bytes| bytes.len() as i64)), field.unwrap_or(&[])));
    let deltas_len: usize = deltas.iter().copied().map(varint_len).sum();
    let fields_len: usize = fields.iter().map(|(length, bytes)| varint_len(*length) + bytes.len()).sum();
    let attributes = [0];

    body.put_unsigned_varint(zigzag((attributes.len() + deltas_len + fields_len + headers.len()) as i64));
    body.put_slice(&attributes);
    deltas.into_iter().for_each(|delta| body.put_unsigned_varint(delta));
    for (length, bytes) in fields {
        body.put_unsigned_varint(length);
        body.put_slice(bytes);
    }
    body.put_slice(headers);
}

pub(super) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

fn varint_len(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}
