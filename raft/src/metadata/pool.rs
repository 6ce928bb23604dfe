//! Lets partitions of any topic share equal replicas.

use std::sync::Arc;

use imbl::OrdSet;

use super::Replicas;

/// Enough for every placement on a hundred brokers.
const MAX_LEN: usize = 16_384;

/// The values that were made lately. When full it starts afresh, which costs one more copy of each that is in use.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReplicaPool(OrdSet<Arc<Replicas>>);

impl ReplicaPool {
    pub(crate) fn share(&mut self, replicas: Replicas) -> Arc<Replicas> {
        if let Some(shared) = self.0.get(&replicas) {
            return shared.clone();
        }
        if self.0.len() == MAX_LEN {
            self.0.clear();
        }
        let shared = Arc::new(replicas);
        self.0.insert(shared.clone());
        shared
    }
}

/// A cache is no part of an image's value.
impl PartialEq for ReplicaPool {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for ReplicaPool {}
