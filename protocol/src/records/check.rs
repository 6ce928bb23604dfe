//! What a leader checks before it stores a client's batch, in Kafka's order and with Kafka's codes.

use std::ops::{ControlFlow, RangeInclusive};

use bytes::Bytes;

use super::scan::scan;
use super::{Batch, BatchBuilder, BatchError, BatchHeader, Compression, RecordInfo, TimestampType};
use crate::{ApiError, ErrorCode, Offset, Timestamp};

/// A reply names this many bad records at most, since a small compressed batch can hold millions.
const MAX_RECORD_ERRORS: usize = 10_000;

/// What a topic and a request's version demand of a batch.
#[derive(Clone, Debug)]
pub struct BatchRules {
    pub max_bytes: usize,
    /// Of each record in a compressed batch.
    pub max_decompressed_bytes: usize,
    pub allows_zstd: bool,
    /// The codec to store the batch in, and its level, unless the producer's will do.
    pub compression: Option<(Compression, Option<i32>)>,
    /// Compaction needs every record to have a key.
    pub needs_keys: bool,
    pub timestamp_type: TimestampType,
    /// The create times that a record may have.
    pub timestamps: RangeInclusive<Timestamp>,
    pub now: Timestamp,
}

/// How many bytes a check may decompress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// It does not build the batch anew either.
    Quick(usize),
    Thorough(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accepted {
    /// What to store.
    pub batch: Batch,
    pub sent: Sent,
}

/// A batch as its producer sent it, before any recompression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sent {
    pub records: usize,
    pub bytes: usize,
    pub compression: Compression,
    /// Of the records alone, without compression.
    pub record_bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub error: ApiError,
    /// The records to blame, where the batch as a whole is sound.
    pub records: Vec<RecordError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordError {
    pub index: i32,
    pub message: String,
}

impl<E: Into<ApiError>> From<E> for Rejection {
    fn from(error: E) -> Self {
        Self { error: error.into(), records: Vec::new() }
    }
}

impl From<BatchError> for ApiError {
    fn from(error: BatchError) -> Self {
        let code = match error {
            BatchError::Truncated | BatchError::Magic(0 | 1) | BatchError::Record(_) | BatchError::Oversized(_) => {
                ErrorCode::INVALID_RECORD
            }
            BatchError::Undersized(_) | BatchError::Magic(_) | BatchError::Crc { .. } => ErrorCode::CORRUPT_MESSAGE,
            BatchError::UnknownCompression(_) | BatchError::Decompression(_) => ErrorCode::UNKNOWN_SERVER_ERROR,
        };
        code.because(error.to_string())
    }
}

impl BatchRules {
    /// Checks the records that a Produce request holds for one partition.
    pub fn check(&self, records: Bytes) -> Result<Accepted, Rejection> {
        self.check_with(records, Effort::Thorough(usize::MAX))?.ok_or_else(|| BatchError::Oversized(usize::MAX).into())
    }

    /// Like [`BatchRules::check`], but gives `None` where that would mean building the batch anew, or
    /// decompressing more than `effort_bytes`.
    pub fn check_within(&self, records: Bytes, effort_bytes: usize) -> Result<Option<Accepted>, Rejection> {
        self.check_with(records, Effort::Quick(effort_bytes))
    }

    /// Like [`BatchRules::check`], but gives `None` where that would take more than `effort`.
    pub fn check_with(&self, mut records: Bytes, effort: Effort) -> Result<Option<Accepted>, Rejection> {
        let (Effort::Quick(effort_bytes) | Effort::Thorough(effort_bytes)) = effort;
        let mut batch = Batch::split_from(&mut records)?;
        let compression = batch.header.compression()?;
        if compression == Compression::Zstd && !self.allows_zstd {
            return Err(ErrorCode::UNSUPPORTED_COMPRESSION_TYPE
                .because("zstd needs Produce version 7 or later")
                .into());
        }
        // Kafka drops a fragment that follows the batch.
        if !matches!(Batch::split_from(&mut records), Err(BatchError::Truncated)) {
            return Err(invalid("a partition may have only one batch in a request"));
        }
        if batch.header.base_offset != Offset(0) {
            return Err(invalid("a batch from a client must have base offset 0"));
        }
        self.check_size(&batch)?;
        batch.verify_crc()?;
        check_header(&batch.header)?;
        self.drop_claim_of_append_time(&mut batch);

        let recompression = self.compression.filter(|&(wanted, _)| wanted != compression);
        let survey = match self.survey(&batch, effort_bytes) {
            Err(BatchError::Oversized(_)) => return Ok(None),
            survey => survey?,
        };
        if compression != Compression::None && survey.largest_bytes > self.max_decompressed_bytes {
            return Err(invalid("a record decompresses to more than max.decompressed.message.bytes"));
        }
        if !survey.faults.is_empty() {
            return Err(self.blame(survey.faults));
        }
        if (survey.misnumbered || recompression.is_some()) && effort == Effort::Quick(effort_bytes) {
            return Ok(None);
        }
        let records = batch.header.record_count as usize;
        let sent = Sent { records, bytes: batch.size_bytes(), compression, record_bytes: survey.record_bytes };
        if survey.misnumbered {
            batch = renumbered(&batch, compression)?;
        }
        if let Some((wanted, level)) = recompression {
            batch.recompress(wanted, level)?;
        }
        self.check_size(&batch)?;
        let max_timestamp = match self.timestamp_type {
            TimestampType::CreateTime => survey.max_timestamp,
            TimestampType::LogAppendTime => self.now,
        };
        if (batch.header.timestamp_type(), batch.header.max_timestamp) != (self.timestamp_type, max_timestamp) {
            batch.header.set_timestamp_type(self.timestamp_type);
            batch.header.max_timestamp = max_timestamp;
            batch.header.seal(&batch.body);
        }
        Ok(Some(Accepted { batch, sent }))
    }

    fn check_size(&self, batch: &Batch) -> Result<(), ApiError> {
        let (size, max) = (batch.size_bytes(), self.max_bytes);
        let refusal = || {
            ErrorCode::MESSAGE_TOO_LARGE.because(format!("a batch has {size} bytes, and max.message.bytes is {max}"))
        };
        if size > max { Err(refusal()) } else { Ok(()) }
    }

    /// The claim hides the records' own times. Those are what consumers will see, and so what must be checked.
    fn drop_claim_of_append_time(&self, Batch { header, body }: &mut Batch) {
        let is_claimed = header.timestamp_type() != self.timestamp_type && header.max_timestamp != Timestamp::NONE;
        if is_claimed && self.timestamp_type == TimestampType::CreateTime {
            header.set_timestamp_type(TimestampType::CreateTime);
            header.seal(body);
        }
    }

    fn survey(&self, batch: &Batch, effort_bytes: usize) -> Result<Survey, BatchError> {
        let mut survey = Survey {
            max_timestamp: Timestamp::NONE,
            largest_bytes: 0,
            record_bytes: 0,
            misnumbered: false,
            faults: Vec::new(),
        };
        let mut index = 0;
        batch.scan::<()>(effort_bytes, |record| {
            survey.max_timestamp = survey.max_timestamp.max(record.timestamp);
            survey.largest_bytes = survey.largest_bytes.max(record.size_bytes);
            survey.record_bytes = record.headers.end;
            survey.misnumbered |= record.offset != Offset(index.into());
            if let Some(fault) = self.fault(&batch.header, record).filter(|_| survey.faults.len() < MAX_RECORD_ERRORS) {
                survey.faults.push((index, fault));
            }
            index += 1;
            ControlFlow::Continue(())
        })?;
        Ok(survey)
    }

    #[inline(always)]
    fn fault(&self, header: &BatchHeader, record: &RecordInfo) -> Option<Fault> {
        if self.needs_keys && record.key.is_none() {
            Some(Fault::NoKey)
        } else if self.timestamp_type == TimestampType::CreateTime && record.timestamp != Timestamp::NONE {
            (!self.timestamps.contains(&record.timestamp)).then_some(Fault::Timestamp(record.timestamp))
        } else {
            (header.timestamp_type() == TimestampType::LogAppendTime).then_some(Fault::AppendTime)
        }
    }

    fn blame(&self, faults: Vec<(i32, Fault)>) -> Rejection {
        let error = if faults.iter().all(|(_, fault)| matches!(fault, Fault::NoKey)) {
            ErrorCode::INVALID_RECORD.because("one or more records have no key, which a compacted topic needs")
        } else {
            ErrorCode::INVALID_TIMESTAMP.because("one or more records have an invalid timestamp")
        };
        let (earliest, latest) = (self.timestamps.start(), self.timestamps.end());
        let describe = |fault| match fault {
            Fault::NoKey => "a compacted topic cannot take a record without a key".to_owned(),
            Fault::Timestamp(timestamp) => format!("timestamp {timestamp} is not within [{earliest}, {latest}]"),
            Fault::AppendTime => "only the broker may set the timestamp type to LogAppendTime".to_owned(),
        };
        let records =
            faults.into_iter().map(|(index, fault)| RecordError { index, message: describe(fault) }).collect();
        Rejection { error, records }
    }
}

struct Survey {
    max_timestamp: Timestamp,
    largest_bytes: usize,
    record_bytes: usize,
    misnumbered: bool,
    faults: Vec<(i32, Fault)>,
}

enum Fault {
    NoKey,
    Timestamp(Timestamp),
    AppendTime,
}

fn check_header(header: &BatchHeader) -> Result<(), Rejection> {
    if header.record_count <= 0 || header.last_offset_delta != header.record_count - 1 {
        Err(invalid("a batch's count of records must be positive, and match its range of offsets"))
    } else if header.producer_id.known().is_some() && header.base_sequence < 0 {
        Err(invalid("a batch with a producer id needs a sequence number"))
    } else if header.is_control() {
        Err(invalid("clients may not write control batches"))
    } else {
        Ok(())
    }
}

/// Some old clients number the records within a batch wrongly, and Kafka mends that.
fn renumbered(batch: &Batch, compression: Compression) -> Result<Batch, BatchError> {
    let mut builder = BatchBuilder::new();
    let records = batch.decompressed_body()?;
    // A list of the records could take many times their bytes.
    scan::<()>(&batch.header, &records[..], records.len(), |record| {
        let [key, value] = [&record.key, &record.value].map(|range| range.clone().map(|range| &records[range]));
        builder.push_with_headers(record.timestamp, key, value, &records[record.headers.clone()]);
        ControlFlow::Continue(())
    })?;
    drop(records);
    let Batch { header: rebuilt, body } = builder.build(compression);
    let mut header = BatchHeader { base_timestamp: rebuilt.base_timestamp, ..batch.header };
    header.seal(&body);
    Ok(Batch { header, body })
}

fn invalid(message: &str) -> Rejection {
    ErrorCode::INVALID_RECORD.because(message).into()
}
