//! The batches that failed their verification before the log knew their producer, and that will be sent again.

use std::collections::BTreeMap;

use klamm_protocol::records::BatchHeader;
use klamm_protocol::{ProducerEpoch, ProducerId, TopicPartition};
use parking_lot::Mutex;

/// Past this the oldest producer is forgotten, which costs it an abort at worst.
const MAX_BATCHES: usize = 100_000;

/// The epoch and the lowest sequence of each.
#[derive(Default)]
pub(crate) struct Refused(Mutex<BTreeMap<(ProducerId, TopicPartition), (ProducerEpoch, i32)>>);

impl Refused {
    /// Takes note of a batch's verification, and says whether an earlier batch has yet to pass its own.
    pub(crate) fn overtakes(&self, partition: TopicPartition, batch: &BatchHeader, is_verified: bool) -> bool {
        let (key, mut refused) = ((batch.producer_id, partition), self.0.lock());
        let is_earlier = |&(epoch, sequence): &_| epoch == batch.producer_epoch && sequence < batch.base_sequence;
        if refused.get(&key).is_some_and(is_earlier) {
            return true;
        }
        if is_verified {
            refused.remove(&key);
        } else {
            refused.insert(key, (batch.producer_epoch, batch.base_sequence));
            if refused.len() > MAX_BATCHES {
                refused.pop_first();
            }
        }
        false
    }
}
