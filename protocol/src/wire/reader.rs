//! Decoding from untrusted bytes.

use bytes::Bytes;

use super::{Format, Width, Wire};

/// Decoded arrays and strings may take this many times the bytes that they came from, plus [`ALLOWANCE_BYTES`].
const EXPANSION: usize = 16;
const ALLOWANCE_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("it ends in the middle of a field")]
    Truncated,
    #[error("a varint is longer than its type allows")]
    LongVarint,
    #[error("a field that must not be null is null")]
    UnexpectedNull,
    #[error("a field claims a length of {claimed}, and there is room for {room}")]
    ImpossibleLength { claimed: usize, room: usize },
    #[error("it would take more memory than its size justifies, or than one message may have")]
    TooManyElements,
    #[error("{0}")]
    Invalid(&'static str),
}

/// A cursor over encoded bytes. It never allocates more than those bytes justify.
#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
    /// The buffer behind `rest`, where records can refer to it in place of being copied.
    source: Option<&'a Bytes>,
    format: Format,
    memory_left_bytes: usize,
}

impl<'a> Reader<'a> {
    /// Reads version 0, which is not flexible, until [`Reader::set_format`] says otherwise.
    pub fn new(bytes: &'a [u8]) -> Self {
        let memory_left_bytes = bytes.len().saturating_mul(EXPANSION).saturating_add(ALLOWANCE_BYTES);
        Self { rest: bytes, source: None, format: Format::default(), memory_left_bytes }
    }

    /// Like [`Reader::new`], but the records that it decodes share `bytes`.
    pub fn sharing(bytes: &'a Bytes) -> Self {
        Self { source: Some(bytes), ..Self::new(bytes) }
    }

    /// Lowers the memory that decoded values may take. Records that share the source take none.
    pub fn limit_memory(&mut self, max_bytes: usize) {
        self.memory_left_bytes = self.memory_left_bytes.min(max_bytes);
    }

    pub fn memory_left_bytes(&self) -> usize {
        self.memory_left_bytes
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.format
    }

    pub fn set_format(&mut self, format: Format) {
        self.format = format;
    }

    /// The bytes that have not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn get<T: Wire>(&mut self) -> Result<T, DecodeError> {
        T::decode(self)
    }

    #[inline]
    pub fn slice(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.rest.split_off(..len).ok_or(DecodeError::Truncated)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(DecodeError::Truncated)?;
        self.rest = rest;
        Ok(*head)
    }

    #[inline]
    pub fn unsigned_varint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::LongVarint)
    }

    /// Reads the tagged fields that end a struct in flexible versions. What `field` leaves unread is skipped.
    #[inline]
    pub fn tagged_fields(
        &mut self,
        mut field: impl FnMut(u64, &mut Self) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        if !self.format.flexible {
            return Ok(());
        }
        for _ in 0..self.unsigned_varint()? {
            let tag = self.unsigned_varint()?;
            let len = self.unsigned_varint()?;
            let content = self.slice(len.try_into().unwrap_or(usize::MAX))?;
            let after = std::mem::replace(&mut self.rest, content);
            field(tag, self)?;
            self.rest = after;
        }
        Ok(())
    }

    /// The length of a string, of bytes or of an array, or `None` for null. No element is shorter than a byte.
    #[inline]
    pub(super) fn length(&mut self, width: Width) -> Result<Option<usize>, DecodeError> {
        let claimed = match width {
            _ if self.format.flexible => usize::try_from(self.unsigned_varint()?).unwrap_or(usize::MAX).checked_sub(1),
            Width::Short => self.get::<i16>()?.try_into().ok(),
            Width::Long => self.get::<i32>()?.try_into().ok(),
        };
        let room = match width {
            Width::Short => self.rest.len().min(i16::MAX as usize),
            Width::Long => self.rest.len(),
        };
        match claimed {
            Some(claimed) if claimed > room => Err(DecodeError::ImpossibleLength { claimed, room }),
            length => Ok(length),
        }
    }

    pub(super) fn allocate<T>(&mut self, count: usize) -> Result<Vec<T>, DecodeError> {
        self.spend(count.saturating_mul(size_of::<T>()))?;
        Ok(Vec::with_capacity(count))
    }

    #[inline]
    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), DecodeError> {
        self.memory_left_bytes = self.memory_left_bytes.checked_sub(bytes).ok_or(DecodeError::TooManyElements)?;
        Ok(())
    }

    pub(super) fn share(&mut self, len: usize) -> Result<Bytes, DecodeError> {
        let slice = self.slice(len)?;
        Ok(self.source.map_or_else(|| Bytes::copy_from_slice(slice), |source| source.slice_ref(slice)))
    }
}
