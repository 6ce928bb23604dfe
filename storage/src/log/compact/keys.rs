//! The last offset of each key among a log's dirty records, in bounded memory.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher, RandomState};
use std::ops::ControlFlow;

use klamm_protocol::Offset;
use klamm_protocol::records::Batch;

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
        }
    }

    /// The map knows every dirty record before this.
    pub(super) fn end(&self) -> Offset {
        self.end
    }

    /// Takes in the next batch, and returns false if it had room for only a part of it.
    pub(super) fn add(&mut self, batch: &Batch) -> bool {
        if batch.header.end_offset() <= self.end {
            return true;
        }
        // What cannot be decoded replaces nothing.
        let records = (!batch.header.is_control()).then(|| batch.unpack().ok()).flatten();
        let refused = records.and_then(|records| {
            let found = records.find(|record| match record.key {
                Some(key) if record.offset >= self.end && !self.insert(key, record.offset) => {
                    ControlFlow::Break(record.offset)
                }
                _ => ControlFlow::Continue(()),
            });
            found.ok()?
        });
        self.end = refused.unwrap_or(batch.header.end_offset());
        refused.is_none()
    }

    /// Whether a later record has the same key.
    pub(super) fn replaces(&self, key: &[u8], offset: Offset) -> bool {
        self.offsets.get(&self.digest(key)).is_some_and(|&last| self.base + last.into() > offset)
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
