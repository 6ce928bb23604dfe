//! A predictable world for the coordinators' tests.

use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use klamm_protocol::{ClusterId, NodeId, Timestamp, TopicId, Uuid};
use klamm_raft::env::Random;
use klamm_raft::metadata::{Configs, Image, Partition, Replicas, Topic};

pub(super) const START: Timestamp = Timestamp(1_700_000_000_000);

/// Ends each draw with the next number.
#[derive(Default)]
pub(super) struct Counting(AtomicU64);

impl Random for Counting {
    fn fill(&self, bytes: &mut [u8]) {
        let number = self.0.fetch_add(1, Ordering::Relaxed) + 1;
        bytes.iter_mut().rev().zip(number.to_le_bytes()).for_each(|(byte, digit)| *byte = digit);
    }
}

pub(super) fn empty_image() -> Image {
    Image::new(ClusterId("test".into()), Uuid::default())
}

/// Led by node 1.
pub(super) fn topic(name: &str, id: u8, partitions: usize) -> Topic {
    let partition = Partition::new(Arc::new(Replicas::new(&[NodeId(1)])));
    let partitions = iter::repeat_n(partition, partitions).collect();
    Topic { id: TopicId(Uuid([id; 16])), name: name.into(), configs: Configs::new().into(), partitions }
}
