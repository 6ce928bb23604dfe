//! The headers that an application gives a record.

use bytes::Bytes;

use super::BatchError;
use super::builder::zigzag;
use super::scan::scan_headers;
use crate::wire::Writer;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordHeader {
    /// Meant to be UTF-8, which no broker checks.
    pub key: Bytes,
    pub value: Option<Bytes>,
}

impl RecordHeader {
    /// Reads [`Record::headers`](super::Record::headers).
    pub fn decode_all(encoded: &Bytes) -> Result<Vec<Self>, BatchError> {
        let mut headers = Vec::new();
        scan_headers(encoded, |key, value| {
            headers.push(Self { key: encoded.slice(key), value: value.map(|range| encoded.slice(range)) });
        })?;
        Ok(headers)
    }

    pub fn encode_all(headers: &[Self]) -> Bytes {
        let mut encoded = Writer::new();
        encoded.put_unsigned_varint(zigzag(headers.len() as i64));
        for field in headers.iter().flat_map(|header| [Some(&header.key), header.value.as_ref()]) {
            encoded.put_unsigned_varint(zigzag(field.map_or(-1, |bytes| bytes.len() as i64)));
            encoded.put_slice(field.map_or(&[], |bytes| bytes));
        }
        encoded.into_bytes().into()
    }
}
