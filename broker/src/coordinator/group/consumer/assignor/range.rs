//! Cuts each topic into consecutive ranges, one for each subscriber in turn.
//!
//! Topics of one size and one audience are cut alike, so a member gets the same partitions of each, and can join them.

use klamm_protocol::{PartitionIndex, TopicPartition};

use super::Pool;
use crate::coordinator::group::consumer::partitions::Partitions;

pub(super) fn assign(pools: &[Pool], members: usize) -> Vec<Partitions> {
    let mut ranges = vec![Vec::new(); members];
    for Pool { topics, members } in pools {
        for &(topic, partitions) in topics {
            let (share, extra) = (partitions / members.len(), partitions % members.len());
            let start = |turn: usize| (turn * share + turn.min(extra)) as i32;
            for (turn, &member) in members.iter().enumerate().take(partitions) {
                ranges[member].push((topic, start(turn)..start(turn + 1)));
            }
        }
    }
    let expand = |(topic, range): (_, std::ops::Range<i32>)| {
        range.map(move |index| TopicPartition { topic, partition: PartitionIndex(index) })
    };
    ranges.into_iter().map(|ranges| ranges.into_iter().flat_map(expand).collect()).collect()
}
