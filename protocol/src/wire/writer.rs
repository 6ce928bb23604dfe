//! Encoding into a buffer that may have gaps.

use super::{Format, Width, Wire};
use crate::ErrorCode;

/// A place in the encoded bytes where records belong that the sender supplies, from a file say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub position: usize,
    pub len: usize,
}

/// A growing buffer. It writes version 0, which is not flexible, until [`Writer::set_format`] says otherwise.
#[derive(Debug, Default)]
pub struct Writer {
    bytes: Vec<u8>,
    gaps: Vec<Gap>,
    format: Format,
    first_error: ErrorCode,
}

impl Writer {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity), ..Self::default() }
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.format
    }

    pub fn set_format(&mut self, format: Format) {
        self.format = format;
    }

    /// What has been written, without the gaps.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The memory that it has taken for bytes.
    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// Writes what another holds, with its gaps.
    pub fn append(&mut self, other: Self) {
        let start = self.bytes.len();
        self.gaps.extend(other.gaps.into_iter().map(|gap| Gap { position: start + gap.position, ..gap }));
        if start == 0 { self.bytes = other.bytes } else { self.put_slice(&other.bytes) }
    }

    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// The first error code that was written since this was last asked. It tells how a reply of any API turned out.
    pub fn take_first_error(&mut self) -> ErrorCode {
        std::mem::take(&mut self.first_error)
    }

    /// Empties the buffer, and keeps its memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.gaps.clear();
    }

    #[inline]
    pub fn put<T: Wire>(&mut self, value: &T) {
        value.encode(self);
    }

    #[inline]
    pub fn put_slice(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Writes what a `String` would. Text beyond the protocol's limit of 32,767 bytes is left out.
    pub fn put_str(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(i16::MAX as usize)];
        self.put_length(Width::Short, Some(text.len()));
        self.put_slice(text.as_bytes());
    }

    #[inline]
    pub fn put_unsigned_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    pub fn put_tagged_field<T: Wire>(&mut self, tag: u64, value: &T) {
        let mut content = Self { format: self.format, ..Self::default() };
        content.put(value);
        self.put_unsigned_varint(tag);
        self.put_unsigned_varint(content.bytes.len() as u64);
        self.put_slice(&content.bytes);
    }

    /// Writes `content` behind its size as an int32, gaps included.
    pub fn put_sized(&mut self, content: impl FnOnce(&mut Self)) {
        let (start, earlier_gaps) = (self.bytes.len(), self.gaps.len());
        self.put(&0i32);
        content(self);
        let in_gaps: usize = self.gaps[earlier_gaps..].iter().map(|gap| gap.len).sum();
        let size = self.bytes.len() - start - 4 + in_gaps;
        self.bytes[start..start + 4].copy_from_slice(&(size as u32).to_be_bytes());
    }

    #[inline]
    pub(super) fn put_length(&mut self, width: Width, length: Option<usize>) {
        match width {
            _ if self.format.flexible => self.put_unsigned_varint(length.map_or(0, |length| length as u64 + 1)),
            Width::Short => self.put(&length.map_or(-1, |length| length as i16)),
            Width::Long => self.put(&length.map_or(-1, |length| length as i32)),
        }
    }

    #[inline]
    pub(crate) fn put_error(&mut self, code: ErrorCode) {
        if self.first_error == ErrorCode::NONE {
            self.first_error = code;
        }
        self.put(&code.0);
    }

    pub(super) fn put_gap(&mut self, len: usize) {
        self.gaps.push(Gap { position: self.bytes.len(), len });
    }
}
