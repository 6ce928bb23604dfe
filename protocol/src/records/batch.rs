//! A whole batch, and the records in it.

use std::io::Read;
use std::ops::ControlFlow;

use bytes::Bytes;

use super::scan::{RecordInfo, scan};
use super::{BatchError, BatchHeader, Compression};
use crate::{Offset, Timestamp};

/// The most that a batch may decompress to where all of it has to be in memory.
const MAX_DECOMPRESSED_BYTES: usize = 128 << 20;

/// A header, and the records as they were received. Stamping the header copies no record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub header: BatchHeader,
    pub body: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub key: Option<Bytes>,
    pub value: Option<Bytes>,
    /// The record's headers as they are encoded, behind their count.
    pub headers: Bytes,
}

impl Batch {
    /// Takes the first batch off `bytes`. Its CRC is not checked.
    pub fn split_from(bytes: &mut Bytes) -> Result<Self, BatchError> {
        let header = BatchHeader::parse(bytes)?;
        if bytes.len() < header.size_bytes() {
            return Err(BatchError::Truncated);
        }
        let mut body = bytes.split_to(header.size_bytes());
        bytes::Buf::advance(&mut body, BatchHeader::LEN);
        Ok(Self { header, body })
    }

    pub fn size_bytes(&self) -> usize {
        self.header.size_bytes()
    }

    /// The batch in one piece, which takes a copy.
    pub fn to_bytes(&self) -> Bytes {
        [&self.header.to_bytes()[..], &self.body].concat().into()
    }

    pub fn verify_crc(&self) -> Result<(), BatchError> {
        let (stored, computed) = (self.header.crc, self.header.compute_crc(&self.body));
        if stored == computed { Ok(()) } else { Err(BatchError::Crc { stored, computed }) }
    }

    /// Shows `visit` each record in turn, in constant memory, until it breaks with a result.
    pub fn find<T>(&self, visit: impl FnMut(&RecordInfo) -> ControlFlow<T>) -> Result<Option<T>, BatchError> {
        self.scan(usize::MAX, visit)
    }

    /// All the records, decompressed into memory.
    pub fn records(&self) -> Result<Vec<Record>, BatchError> {
        let body = self.decompressed_body()?;
        let mut records = Vec::new();
        scan::<()>(&self.header, &body[..], body.len(), |info| {
            records.push(Record {
                offset: info.offset,
                timestamp: info.timestamp,
                key: info.key.clone().map(|range| body.slice(range)),
                value: info.value.clone().map(|range| body.slice(range)),
                headers: body.slice(info.headers.clone()),
            });
            ControlFlow::Continue(())
        })?;
        Ok(records)
    }

    /// Gives up with [`BatchError::Oversized`] before it has decompressed more than `max_bytes`.
    pub(super) fn scan<T>(
        &self,
        max_bytes: usize,
        visit: impl FnMut(&RecordInfo) -> ControlFlow<T>,
    ) -> Result<Option<T>, BatchError> {
        match self.header.compression()? {
            Compression::None => scan(&self.header, &self.body[..], usize::MAX, visit),
            compression => scan(&self.header, compression.decoder(&self.body, max_bytes)?, max_bytes, visit),
        }
    }

    pub(super) fn recompress(&mut self, compression: Compression, level: Option<i32>) -> Result<(), BatchError> {
        self.body = compression.compress(self.decompressed_body()?.into(), level).into();
        self.header.set_compression(compression);
        self.header.seal(&self.body);
        Ok(())
    }

    pub(super) fn decompressed_body(&self) -> Result<Bytes, BatchError> {
        let compression = self.header.compression()?;
        if compression == Compression::None {
            return Ok(self.body.clone());
        }
        let mut body = Vec::new();
        compression
            .decoder(&self.body, MAX_DECOMPRESSED_BYTES)?
            .take(MAX_DECOMPRESSED_BYTES as u64 + 1)
            .read_to_end(&mut body)?;
        if body.len() > MAX_DECOMPRESSED_BYTES {
            Err(BatchError::Oversized(MAX_DECOMPRESSED_BYTES))
        } else {
            Ok(body.into())
        }
    }
}

/// The batches in a run of bytes, as a fetch returns them. A last batch that a size limit cut short is left out.
pub struct Batches(pub Bytes);

impl Iterator for Batches {
    type Item = Result<Batch, BatchError>;

    fn next(&mut self) -> Option<Self::Item> {
        match Batch::split_from(&mut self.0) {
            Ok(batch) => Some(Ok(batch)),
            Err(BatchError::Truncated) => None,
            Err(error) => {
                self.0.clear();
                Some(Err(error))
            }
        }
    }
}
