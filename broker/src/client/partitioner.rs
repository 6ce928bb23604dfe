//! The partition for a key, which must be the one that Java's producer chooses.

use klamm_protocol::PartitionIndex;

pub(crate) fn partition_of(key: &[u8], partitions: usize) -> PartitionIndex {
    PartitionIndex(((murmur2(key) & i32::MAX as u32) as usize % partitions) as i32)
}

/// MurmurHash2, with Kafka's seed.
fn murmur2(bytes: &[u8]) -> u32 {
    const SEED: u32 = 0x9747_b28c;
    let scramble = |word: u32| word.wrapping_mul(0x5bd1_e995);
    let (words, tail) = bytes.as_chunks();
    let mut hash = SEED ^ bytes.len() as u32;
    for &word in words {
        let word = scramble(u32::from_le_bytes(word));
        hash = scramble(hash) ^ scramble(word ^ (word >> 24));
    }
    if !tail.is_empty() {
        hash = scramble(hash ^ tail.iter().rfold(0, |word, &byte| (word << 8) | u32::from(byte)));
    }
    hash = scramble(hash ^ (hash >> 13));
    hash ^ (hash >> 15)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of `Utils.murmur2` in Kafka's Java client, for every length of tail.
    #[test]
    fn the_hash_is_javas() {
        let short = [("", 275_646_681), ("ä", -1_937_952_267), ("abc", 479_470_107), ("wxyz", -219_363_494)];
        for (key, hash) in short.into_iter().chain([("käse", -1_070_276_755), ("foobar", -790_332_482)]) {
            assert_eq!(murmur2(key.as_bytes()) as i32, hash, "{key}");
        }
    }
}
