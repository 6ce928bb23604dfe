//! The 61 bytes that open a batch.

use super::{BatchError, Compression, Producer};
use crate::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};

/// Whose clock a batch's timestamps come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TimestampType {
    #[default]
    CreateTime,
    LogAppendTime,
}

/// A batch's header. The CRC covers neither `base_offset` nor `leader_epoch`, so a leader sets those for free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchHeader {
    pub base_offset: Offset,
    /// The bytes that follow this field.
    pub(super) length: i32,
    pub leader_epoch: LeaderEpoch,
    pub crc: u32,
    pub(super) attributes: i16,
    pub last_offset_delta: i32,
    pub base_timestamp: Timestamp,
    pub max_timestamp: Timestamp,
    pub producer_id: ProducerId,
    pub producer_epoch: ProducerEpoch,
    pub base_sequence: i32,
    pub record_count: i32,
}

const MAGIC: i8 = 2;
const MAGIC_POSITION: usize = 16;
/// The base offset and the length come before what the length counts.
const PREFIX_LEN: usize = 12;
/// The CRC covers the batch from its attributes on.
const CRC_START: usize = 21;

const COMPRESSION_BITS: i16 = 0b111;
const LOG_APPEND_TIME_BIT: i16 = 1 << 3;
const TRANSACTIONAL_BIT: i16 = 1 << 4;
const CONTROL_BIT: i16 = 1 << 5;
const DELETE_HORIZON_BIT: i16 = 1 << 6;

impl BatchHeader {
    pub const LEN: usize = 61;

    /// Reads the header at the start of `bytes`. The rest of the batch need not be there.
    pub fn parse(bytes: &[u8]) -> Result<Self, BatchError> {
        // Older formats are shorter, and must be refused for what they are.
        let magic = *bytes.get(MAGIC_POSITION).ok_or(BatchError::Truncated)? as i8;
        if magic != MAGIC {
            return Err(BatchError::Magic(magic));
        }
        let length = i32::from_be_bytes(field(bytes, 8));
        if length < (Self::LEN - PREFIX_LEN) as i32 {
            return Err(BatchError::Undersized(length));
        }
        let bytes = bytes.get(..Self::LEN).ok_or(BatchError::Truncated)?;
        Ok(Self {
            base_offset: Offset(i64::from_be_bytes(field(bytes, 0))),
            length,
            leader_epoch: LeaderEpoch(i32::from_be_bytes(field(bytes, 12))),
            crc: u32::from_be_bytes(field(bytes, 17)),
            attributes: i16::from_be_bytes(field(bytes, 21)),
            last_offset_delta: i32::from_be_bytes(field(bytes, 23)),
            base_timestamp: Timestamp(i64::from_be_bytes(field(bytes, 27))),
            max_timestamp: Timestamp(i64::from_be_bytes(field(bytes, 35))),
            producer_id: ProducerId(i64::from_be_bytes(field(bytes, 43))),
            producer_epoch: ProducerEpoch(i16::from_be_bytes(field(bytes, 51))),
            base_sequence: i32::from_be_bytes(field(bytes, 53)),
            record_count: i32::from_be_bytes(field(bytes, 57)),
        })
    }

    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[0..8].copy_from_slice(&self.base_offset.0.to_be_bytes());
        bytes[8..12].copy_from_slice(&self.length.to_be_bytes());
        bytes[12..16].copy_from_slice(&self.leader_epoch.0.to_be_bytes());
        bytes[MAGIC_POSITION] = MAGIC as u8;
        bytes[17..21].copy_from_slice(&self.crc.to_be_bytes());
        bytes[21..23].copy_from_slice(&self.attributes.to_be_bytes());
        bytes[23..27].copy_from_slice(&self.last_offset_delta.to_be_bytes());
        bytes[27..35].copy_from_slice(&self.base_timestamp.0.to_be_bytes());
        bytes[35..43].copy_from_slice(&self.max_timestamp.0.to_be_bytes());
        bytes[43..51].copy_from_slice(&self.producer_id.0.to_be_bytes());
        bytes[51..53].copy_from_slice(&self.producer_epoch.0.to_be_bytes());
        bytes[53..57].copy_from_slice(&self.base_sequence.to_be_bytes());
        bytes[57..61].copy_from_slice(&self.record_count.to_be_bytes());
        bytes
    }

    /// The size of the whole batch, this header included.
    pub fn size_bytes(&self) -> usize {
        PREFIX_LEN + self.length as usize
    }

    pub fn last_offset(&self) -> Offset {
        self.base_offset + i64::from(self.last_offset_delta)
    }

    /// The offset after the last.
    pub fn end_offset(&self) -> Offset {
        self.last_offset() + 1
    }

    /// The sequence number of the last record. Sequences wrap to 0 after the largest int32.
    pub fn last_sequence(&self) -> i32 {
        self.base_sequence.wrapping_add(self.last_offset_delta) & i32::MAX
    }

    pub fn producer(&self) -> Producer {
        Producer { id: self.producer_id, epoch: self.producer_epoch }
    }

    pub fn compression(&self) -> Result<Compression, BatchError> {
        let id = self.attributes & COMPRESSION_BITS;
        Compression::ALL.get(id as usize).copied().ok_or(BatchError::UnknownCompression(id))
    }

    pub fn timestamp_type(&self) -> TimestampType {
        if self.attributes & LOG_APPEND_TIME_BIT == 0 {
            TimestampType::CreateTime
        } else {
            TimestampType::LogAppendTime
        }
    }

    pub fn is_transactional(&self) -> bool {
        self.attributes & TRANSACTIONAL_BIT != 0
    }

    pub fn is_control(&self) -> bool {
        self.attributes & CONTROL_BIT != 0
    }

    /// When compaction may remove the batch's tombstones, once it has met them. It takes the base timestamp's place.
    pub fn delete_horizon(&self) -> Option<Timestamp> {
        (self.attributes & DELETE_HORIZON_BIT != 0).then_some(self.base_timestamp)
    }

    pub(super) fn set_delete_horizon(&mut self, horizon: Option<Timestamp>) {
        self.attributes &= !DELETE_HORIZON_BIT;
        if let Some(horizon) = horizon {
            (self.attributes, self.base_timestamp) = (self.attributes | DELETE_HORIZON_BIT, horizon);
        }
    }

    pub(super) fn set_transactional(&mut self) {
        self.attributes |= TRANSACTIONAL_BIT;
    }

    pub(super) fn set_control(&mut self) {
        self.attributes |= CONTROL_BIT;
    }

    pub(super) fn set_compression(&mut self, compression: Compression) {
        self.attributes = self.attributes & !COMPRESSION_BITS | compression as i16;
    }

    pub(super) fn set_timestamp_type(&mut self, timestamp_type: TimestampType) {
        match timestamp_type {
            TimestampType::CreateTime => self.attributes &= !LOG_APPEND_TIME_BIT,
            TimestampType::LogAppendTime => self.attributes |= LOG_APPEND_TIME_BIT,
        }
    }

    pub(super) fn compute_crc(&self, body: &[u8]) -> u32 {
        crc32c::crc32c_append(crc32c::crc32c(&self.to_bytes()[CRC_START..]), body)
    }

    /// Makes the length and the CRC true of `body`.
    pub fn seal(&mut self, body: &[u8]) {
        self.length = (Self::LEN - PREFIX_LEN + body.len()) as i32;
        self.crc = self.compute_crc(body);
    }
}

#[inline]
fn field<const N: usize>(bytes: &[u8], position: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[position + index])
}
