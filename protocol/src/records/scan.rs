//! The one parser of records. It skips keys and values, so a small batch that decompresses to gigabytes takes no memory.

use std::io::BufRead;
use std::ops::{ControlFlow, Range};

use super::{BatchError, BatchHeader, TimestampType};
use crate::{Offset, Timestamp};

/// What a record says about itself. The ranges lie in its batch's decompressed body.
#[derive(Clone, Debug)]
pub struct RecordInfo {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub(super) size_bytes: usize,
    pub(super) key: Option<Range<usize>>,
    pub(super) value: Option<Range<usize>>,
    pub(super) headers: Range<usize>,
}

pub(super) fn scan<T>(
    header: &BatchHeader,
    body: impl BufRead,
    max_bytes: usize,
    mut visit: impl FnMut(&RecordInfo) -> ControlFlow<T>,
) -> Result<Option<T>, BatchError> {
    let mut body = Body { source: body, position: 0, max_bytes };
    for _ in 0..header.record_count {
        if let ControlFlow::Break(found) = visit(&body.next_record(header)?) {
            return Ok(Some(found));
        }
    }
    if body.source.fill_buf()?.is_empty() { Ok(None) } else { Err(BatchError::Record("bytes follow the last record")) }
}

/// Where the key and the value of each header lie in `headers`.
pub(super) fn scan_headers(
    headers: &[u8],
    visit: impl FnMut(Range<usize>, Option<Range<usize>>),
) -> Result<(), BatchError> {
    Body { source: headers, position: 0, max_bytes: headers.len() }.headers(headers.len(), visit)
}

struct Body<R> {
    source: R,
    position: usize,
    max_bytes: usize,
}

const WRONG_SIZE: BatchError = BatchError::Record("its fields do not add up to its size");
const ENDS_EARLY: BatchError = BatchError::Record("the batch ends before its last record does");

impl<R: BufRead> Body<R> {
    /// Most records lie whole in a decoder's buffer, and parsing a slice is twice as fast as asking for each byte.
    #[inline(always)]
    fn next_record(&mut self, header: &BatchHeader) -> Result<RecordInfo, BatchError> {
        let mut buffered = Body { source: self.source.fill_buf()?, position: self.position, max_bytes: self.max_bytes };
        let Ok(record) = buffered.record(header) else { return self.record(header) };
        self.source.consume(record.headers.end - self.position);
        self.position = record.headers.end;
        Ok(record)
    }

    #[inline(always)]
    fn record(&mut self, header: &BatchHeader) -> Result<RecordInfo, BatchError> {
        let size = self.length()?.ok_or(BatchError::Record("its size is negative"))?;
        let end = self.position.saturating_add(size);
        if end > self.max_bytes {
            return Err(BatchError::Oversized(self.max_bytes));
        }
        let _attributes = self.byte()?;
        let timestamp_delta = self.varint(i64::BITS)?;
        let offset_delta = self.varint(i32::BITS)?;
        let key = self.field(end)?;
        let value = self.field(end)?;
        let headers_start = self.position;
        self.headers(end, |_, _| {})?;
        if self.position != end {
            return Err(WRONG_SIZE);
        }
        let timestamp = match header.timestamp_type() {
            TimestampType::CreateTime => Timestamp(header.base_timestamp.0.wrapping_add(timestamp_delta)),
            TimestampType::LogAppendTime => header.max_timestamp,
        };
        Ok(RecordInfo {
            offset: header.base_offset + offset_delta,
            timestamp,
            size_bytes: size,
            key,
            value,
            headers: headers_start..end,
        })
    }

    #[inline(always)]
    fn headers(
        &mut self,
        record_end: usize,
        mut visit: impl FnMut(Range<usize>, Option<Range<usize>>),
    ) -> Result<(), BatchError> {
        for _ in 0..self.length()?.ok_or(BatchError::Record("its count of headers is negative"))? {
            let key = self.field(record_end)?.ok_or(BatchError::Record("a header's key is null"))?;
            visit(key, self.field(record_end)?);
        }
        Ok(())
    }

    #[inline(always)]
    fn field(&mut self, record_end: usize) -> Result<Option<Range<usize>>, BatchError> {
        let Some(len) = self.length()? else { return Ok(None) };
        let range = self.position..self.position.saturating_add(len);
        if range.end > record_end {
            return Err(WRONG_SIZE);
        }
        while self.position < range.end {
            let step = self.source.fill_buf()?.len().min(range.end - self.position);
            if step == 0 {
                return Err(ENDS_EARLY);
            }
            self.source.consume(step);
            self.position += step;
        }
        Ok(Some(range))
    }

    #[inline(always)]
    fn length(&mut self) -> Result<Option<usize>, BatchError> {
        let length =
            i32::try_from(self.varint(i32::BITS)?).map_err(|_| BatchError::Record("a length is not an int32"))?;
        Ok(length.try_into().ok())
    }

    /// Java consumers refuse one that is padded to more bytes than its type can need.
    #[inline(always)]
    fn varint(&mut self, bits: u32) -> Result<i64, BatchError> {
        let mut zigzag = 0;
        let mut shift = 0;
        while shift < bits {
            let byte = self.byte()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
            shift += 7;
        }
        Err(BatchError::Record("a varint is longer than its type allows"))
    }

    #[inline(always)]
    fn byte(&mut self) -> Result<u8, BatchError> {
        let Some(&byte) = self.source.fill_buf()?.first() else { return Err(ENDS_EARLY) };
        self.source.consume(1);
        self.position += 1;
        Ok(byte)
    }
}
