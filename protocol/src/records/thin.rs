//! Taking records out of a stored batch, as compaction does. The batch keeps its offsets, its producer and its codec.

use std::ops::ControlFlow;

use bytes::Bytes;

use super::builder::put_record;
use super::scan::{RecordInfo, scan};
use super::{Batch, BatchError, BatchHeader, Compression};
use crate::wire::Writer;
use crate::{Offset, Timestamp};

/// What compaction judges a record by.
#[derive(Clone, Copy, Debug)]
pub struct Keyed<'a> {
    pub offset: Offset,
    pub key: Option<&'a [u8]>,
    pub is_tombstone: bool,
}

/// A batch whose records are decompressed.
pub struct Unpacked {
    header: BatchHeader,
    compression: Compression,
    body: Bytes,
}

impl Batch {
    pub fn unpack(&self) -> Result<Unpacked, BatchError> {
        Ok(Unpacked { header: self.header, compression: self.header.compression()?, body: self.decompressed_body()? })
    }

    /// The batch of this header without any record. It keeps its largest timestamp, from which retention counts.
    pub fn emptied(header: BatchHeader) -> Self {
        let mut header = BatchHeader { record_count: 0, base_timestamp: Timestamp::NONE, ..header };
        header.set_compression(Compression::None);
        header.set_delete_horizon(None);
        header.seal(&[]);
        Self { header, body: Bytes::new() }
    }
}

impl Unpacked {
    /// Shows `visit` each record in turn, until it breaks with a result.
    pub fn find<T>(&self, mut visit: impl FnMut(Keyed<'_>) -> ControlFlow<T>) -> Result<Option<T>, BatchError> {
        scan(&self.header, &self.body[..], self.body.len(), |record| visit(self.keyed(record)))
    }

    /// The batch with only the records for which `is_kept` holds, whose tombstones may go at `delete_horizon`.
    pub fn retain(
        &self,
        delete_horizon: Option<Timestamp>,
        mut is_kept: impl FnMut(Keyed<'_>) -> bool,
    ) -> Result<Batch, BatchError> {
        let mut header = BatchHeader { record_count: 0, max_timestamp: Timestamp::NONE, ..self.header };
        header.set_delete_horizon(delete_horizon);
        let mut body = Writer::new();
        scan::<()>(&self.header, &self.body[..], self.body.len(), |record| {
            let keyed = self.keyed(record);
            if is_kept(keyed) {
                if header.record_count == 0 && delete_horizon.is_none() {
                    header.base_timestamp = record.timestamp;
                }
                header.record_count += 1;
                header.max_timestamp = header.max_timestamp.max(record.timestamp);
                let deltas =
                    [record.timestamp.0.wrapping_sub(header.base_timestamp.0), record.offset - header.base_offset];
                let value = record.value.clone().map(|range| &self.body[range]);
                put_record(&mut body, deltas, [keyed.key, value], &self.body[record.headers.clone()]);
            }
            ControlFlow::Continue(())
        })?;
        if header.record_count == 0 {
            return Ok(Batch::emptied(self.header));
        }
        let body = self.compression.compress(body.into_bytes(), None);
        header.seal(&body);
        Ok(Batch { header, body: body.into() })
    }

    fn keyed(&self, record: &RecordInfo) -> Keyed<'_> {
        let key = record.key.clone().map(|range| &self.body[range]);
        Keyed { offset: record.offset, key, is_tombstone: record.value.is_none() }
    }
}
