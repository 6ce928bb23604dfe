//! Record batches in format v2, the only one that Kafka 4 takes.

mod batch;
mod builder;
mod check;
mod compression;
mod header;
mod lz4_frame;
mod marker;
mod record_header;
mod scan;
mod thin;
mod zstd_frame;

pub use batch::{Batch, Batches, Record};
pub use builder::BatchBuilder;
pub use check::{Accepted, BatchRules, Effort, RecordError, Rejection, Sent};
pub use compression::Compression;
pub use header::{BatchHeader, TimestampType};
pub use marker::{Marker, Producer, Verdict};
pub use record_header::RecordHeader;
pub use scan::RecordInfo;
pub use thin::{Keyed, Unpacked};

/// Why bytes are not a sound batch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BatchError {
    #[error("the bytes end in the middle of a batch")]
    Truncated,
    #[error("a batch claims a length of {0}, which is less than its header")]
    Undersized(i32),
    #[error("a batch has magic {0}, and only 2 is supported")]
    Magic(i8),
    #[error("a batch names compression type {0}, which does not exist")]
    UnknownCompression(i16),
    #[error("a batch has CRC {stored}, but its bytes give {computed}")]
    Crc { stored: u32, computed: u32 },
    #[error("a batch does not decompress: {0}")]
    Decompression(String),
    #[error("a batch decompresses to more than {0} bytes")]
    Oversized(usize),
    #[error("a record is malformed: {0}")]
    Record(&'static str),
}
