//! Batches that cost next to nothing to make: their records are encoded and compressed once, and only headers change.

use std::collections::HashMap;

use klamm_protocol::Timestamp;
use klamm_protocol::records::{Batch, BatchBuilder, Compression};
use parking_lot::Mutex;
use rand::Rng;

use crate::cli::bench::point::{Partitioning, Point};

const KEY_BYTES: usize = 8;
/// Past this the kept batches are forgotten, and made again as they are needed.
const MAX_KEPT_BYTES: usize = 64 << 20;

pub(in crate::cli::bench) struct Batches {
    /// Those of a full batch.
    pub(super) max_records: u32,
    /// What a record takes in a batch, before compression.
    pub record_bytes: usize,
    key_bytes: Option<usize>,
    value_bytes: usize,
    compression: Compression,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    by_records: HashMap<u32, Batch>,
    bytes: usize,
}

impl Batches {
    pub(super) fn new(point: &Point) -> Self {
        let key_bytes = (point.partitioning == Partitioning::Keyed).then_some(KEY_BYTES);
        let (value_bytes, compression) = (point.record_size.0 as usize, point.compression.into());
        let mut batches =
            Self { max_records: 0, record_bytes: 0, key_bytes, value_bytes, compression, kept: Mutex::default() };
        let mut builder = BatchBuilder::new();
        loop {
            let before = builder.size_bytes();
            batches.push(&mut builder);
            if builder.size_bytes() > point.batch_size.0 as usize && batches.max_records > 0 {
                return batches;
            }
            batches.max_records += 1;
            batches.record_bytes = builder.size_bytes() - before;
        }
    }

    /// Its records all have the batch's own timestamp, whatever that is set to.
    pub(super) fn of(&self, records: u32) -> Batch {
        let mut kept = self.kept.lock();
        if let Some(batch) = kept.by_records.get(&records) {
            return batch.clone();
        }
        let mut builder = BatchBuilder::new();
        (0..records).for_each(|_| self.push(&mut builder));
        let batch = builder.build(self.compression);
        if kept.bytes > MAX_KEPT_BYTES {
            *kept = Kept::default();
        }
        kept.bytes += batch.size_bytes();
        kept.by_records.entry(records).or_insert(batch).clone()
    }

    fn push(&self, builder: &mut BatchBuilder) {
        builder.push(Timestamp(0), self.key_bytes.map(letters).as_deref(), Some(&letters(self.value_bytes)));
    }
}

/// Random letters out of sixteen.
fn letters(len: usize) -> Vec<u8> {
    let mut letters = vec![0u8; len];
    rand::thread_rng().fill(&mut letters[..]);
    letters.iter_mut().for_each(|letter| *letter = b'a' + *letter % 16);
    letters
}
