//! The last offset of each key among a log's dirty records, in bounded memory.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher, RandomState};
use std::ops::{ControlFlow, Range};

use klamm_protocol::Offset;
use klamm_protocol::records::{Batch, BatchError, BatchHeader};

use super::rollback::Rollbacks;

/// A bucket of the table, with its control byte.
const BUCKET_BYTES: u64 = size_of::<(Digest, u32)>() as u64 + 1;
const MIN_BUCKETS: u64 = 4;

/// 128 bits of SipHash under keys that no client knows, so none can aim at a collision.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(4))]
struct Digest(u64, u64);

impl Hash for Digest {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0);
    }
}

/// Passes on the half of a digest that it is given.
#[derive(Default)]
struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.first_chunk().map_or(0, |half| u64::from_ne_bytes(*half));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub(super) struct KeyMap {
    secrets: [RandomState; 2],
    /// Counted from `base`.
    offsets: HashMap<Digest, u32, BuildHasherDefault<Unhashed>>,
    max_keys: usize,
    /// The offset of the first record with a key.
    base: Offset,
    end: Offset,
    /// From here on it has decoded every batch.
    decoded_from: Offset,
}

/// The offsets in a finished map, by which a pass drops most dirty batches without decoding them again.
pub(super) struct Survivors {
    among: Range<Offset>,
    base: Offset,
    /// Sorted. They fit in the memory that the map needed only to grow.
    distances: Vec<u32>,
}

impl Survivors {
    /// Whether every record of a batch is known to be replaced, or to have no key.
    pub(super) fn rule_out(&self, batch: &BatchHeader) -> bool {
        let offset = |distance: &u32| self.base + i64::from(*distance);
        let next = self.distances.partition_point(|distance| offset(distance) < batch.base_offset);
        (self.among.start <= batch.base_offset && batch.end_offset() <= self.among.end)
            && self.distances.get(next).is_none_or(|distance| offset(distance) >= batch.end_offset())
    }
}

impl KeyMap {
    /// A map of the records from `first_dirty` on. It takes memory only as it gains keys.
    pub(super) fn new(first_dirty: Offset, max_bytes: u64) -> Self {
        // The table doubles when it is seven eighths full, and meanwhile holds the half that it leaves.
        let buckets = 1 << (max_bytes / (BUCKET_BYTES * 3) * 2).max(MIN_BUCKETS).ilog2();
        Self {
            secrets: Default::default(),
            offsets: HashMap::default(),
            max_keys: buckets - usize::div_ceil(buckets, 8),
            base: first_dirty,
            end: first_dirty,
            decoded_from: first_dirty,
        }
    }

    /// The map knows every dirty record before this.
    pub(super) fn end(&self) -> Offset {
        self.end
    }

    /// Takes in the next batch, and returns false if it had room for only a part of it.
    pub(super) fn add(&mut self, batch: &Batch, rollbacks: &Rollbacks) -> bool {
        let end = batch.header.end_offset();
        let has_no_keys = batch.header.is_control() || rollbacks.cover(&batch.header);
        let refused = if end <= self.end || has_no_keys { Ok(None) } else { self.add_records(batch) };
        if refused.is_err() {
            self.decoded_from = end;
        }
        self.end = self.end.max(refused.ok().flatten().unwrap_or(end));
        self.end >= end
    }

    pub(super) fn survivors(&self) -> Survivors {
        let mut distances: Vec<u32> = self.offsets.values().copied().collect();
        distances.sort_unstable();
        Survivors { among: self.decoded_from..self.end, base: self.base, distances }
    }

    /// Whether a later record has the same key.
    pub(super) fn replaces(&self, key: &[u8], offset: Offset) -> bool {
        self.offsets.get(&self.digest(key)).is_some_and(|&last| self.base + last.into() > offset)
    }

    /// Returns the offset of the first record that it has no room for.
    fn add_records(&mut self, batch: &Batch) -> Result<Option<Offset>, BatchError> {
        batch.unpack()?.find(|record| match record.key {
            Some(key) if record.offset >= self.end && !self.insert(key, record.offset) => {
                ControlFlow::Break(record.offset)
            }
            _ => ControlFlow::Continue(()),
        })
    }

    /// An empty map refuses nothing, so every pass gets further.
    fn insert(&mut self, key: &[u8], offset: Offset) -> bool {
        if self.offsets.is_empty() {
            self.base = offset;
        }
        let Ok(distance) = u32::try_from(offset - self.base) else { return false };
        let (digest, has_room) = (self.digest(key), self.offsets.len() < self.max_keys);
        match self.offsets.get_mut(&digest) {
            Some(last) => *last = distance,
            None if has_room => drop(self.offsets.insert(digest, distance)),
            None => return false,
        }
        true
    }

    fn digest(&self, key: &[u8]) -> Digest {
        Digest(self.secrets[0].hash_one(key), self.secrets[1].hash_one(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_map_is_within_its_memory_and_still_takes_the_keys_that_it_has() {
        for max_bytes in [200, 5000, 1 << 20] {
            let mut map = KeyMap::new(Offset(0), max_bytes);
            let keys = (0i64..).take_while(|key| map.insert(&key.to_be_bytes(), Offset(*key))).count();
            assert!(map.insert(&0i64.to_be_bytes(), Offset(keys as i64)));
            assert_eq!(map.offsets.capacity(), keys);
            let peak_bytes = keys.next_power_of_two() as u64 * BUCKET_BYTES * 3 / 2;
            assert!((max_bytes / 2..=max_bytes).contains(&peak_bytes), "{peak_bytes} of {max_bytes}");
        }
    }

    #[test]
    fn an_offset_too_far_from_the_first_is_left_to_another_pass() {
        let mut map = KeyMap::new(Offset(0), 1 << 20);
        assert!(map.insert(b"key", Offset(1 << 40)));
        assert!(!map.insert(b"key", Offset(1 << 41)));
        assert!(map.replaces(b"key", Offset(7)) && !map.replaces(b"key", Offset(1 << 40)));
    }
}
