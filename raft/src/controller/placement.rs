//! Which brokers get the replicas of new partitions.

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{ApiError, ErrorCode, NodeId, TopicId};

use super::ring::Ring;
use crate::metadata::{Broker, Image, Partition, Partitions, Replicas};

/// How many partitions a new topic has, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The controller chooses the brokers. Both counts have had their defaults filled in.
    Spread { partitions: i32, replication_factor: i16 },
    /// The replicas of each partition in turn.
    Manual(Vec<Vec<NodeId>>),
}

impl Layout {
    pub fn partition_count(&self) -> usize {
        match self {
            Self::Spread { partitions, .. } => usize::try_from(*partitions).unwrap_or(0),
            Self::Manual(assignments) => assignments.len(),
        }
    }

    pub fn replication_factor(&self) -> usize {
        match self {
            Self::Spread { replication_factor, .. } => usize::try_from(*replication_factor).unwrap_or(0),
            Self::Manual(assignments) => assignments.first().map_or(0, Vec::len),
        }
    }

    pub(super) fn check(&self, image: &Image) -> Result<(), ApiError> {
        if matches!(self, Self::Spread { replication_factor: ..=0, .. }) {
            let message = "Replication factor must be larger than 0, or -1 to use the default value.";
            return Err(ErrorCode::INVALID_REPLICATION_FACTOR.because(message));
        }
        if self.partition_count() == 0 {
            let message = "Number of partitions was set to an invalid non-positive value.";
            return Err(ErrorCode::INVALID_PARTITIONS.because(message));
        }
        match self {
            Self::Spread { .. } => check_spread(image, self.replication_factor()),
            Self::Manual(assignments) => check_manual(image, 0, assignments, self.replication_factor()),
        }
    }
}

pub(super) fn check_spread(image: &Image, replication_factor: usize) -> Result<(), ApiError> {
    let brokers = image.brokers().len();
    let fault = if !image.brokers().any(Broker::is_active) {
        "All brokers are currently fenced, or have all their log directories cordoned.".to_owned()
    } else if replication_factor > brokers {
        format!(
            "The target replication factor of {replication_factor} cannot be reached because only {brokers} broker(s) \
             are registered or some brokers have all their log directories cordoned."
        )
    } else {
        return Ok(());
    };
    let message = format!("Unable to replicate the partition {replication_factor} time(s): {fault}");
    Err(ErrorCode::INVALID_REPLICATION_FACTOR.because(message))
}

/// Checks the replicas of new partitions, which are numbered from `first`.
pub(super) fn check_manual(
    image: &Image,
    first: usize,
    assignments: &[Vec<NodeId>],
    replication_factor: usize,
) -> Result<(), ApiError> {
    for (index, nodes) in (first..).zip(assignments) {
        check_assignment(image, nodes, replication_factor)?;
        if !nodes.iter().any(|&node| is_active(image, node)) {
            return Err(ErrorCode::INVALID_REPLICA_ASSIGNMENT.because(format!(
                "All brokers specified in the manual partition assignment for partition {index} are fenced or in \
                 controlled shutdown."
            )));
        }
    }
    Ok(())
}

pub(super) fn check_assignment(image: &Image, nodes: &[NodeId], replication_factor: usize) -> Result<(), ApiError> {
    fault_in_assignment(image, nodes, replication_factor).map_or(Ok(()), |fault| {
        Err(ErrorCode::INVALID_REPLICA_ASSIGNMENT.because(format!("The manual partition assignment includes {fault}.")))
    })
}

fn fault_in_assignment(image: &Image, nodes: &[NodeId], replication_factor: usize) -> Option<String> {
    if nodes.is_empty() {
        return Some("an empty replica list".to_owned());
    }
    for (at, node) in nodes.iter().enumerate() {
        if image.broker(*node).is_none() {
            return Some(format!("broker {node}, but no such broker is registered"));
        }
        if nodes[..at].contains(node) {
            return Some(format!("the broker {node} more than once"));
        }
    }
    (nodes.len() != replication_factor).then(|| {
        format!(
            "a partition with {} replica(s), but this is not consistent with previous partitions, which have \
             {replication_factor} replica(s)",
            nodes.len()
        )
    })
}

/// Grows a topic to `total` partitions, which go round the brokers. Its random id chooses where partition 0 starts, so
/// that small topics spread too.
pub(super) fn spread(
    image: &mut Image,
    topic: TopicId,
    partitions: &mut Partitions,
    total: usize,
    replication_factor: usize,
) {
    let before = image.clone();
    let ring = Ring::new(&before);
    let [.., high, low] = topic.0.0;
    let start = usize::from(u16::from_be_bytes([high, low]));
    let mut by_leader = vec![Vec::new(); ring.len()];
    partitions.extend((start + partitions.len()..start + total).map(|place| {
        let (round, leader) = (place / ring.len(), place % ring.len());
        let turns = &mut by_leader[leader];
        if turns.is_empty() {
            turns.extend(ring.placements(leader, replication_factor).map(|nodes| new_partition(image, &nodes)));
        }
        turns[round % turns.len()].clone()
    }));
}

/// Adds a partition for each assignment.
pub(super) fn assign(image: &mut Image, partitions: &mut Partitions, assignments: &[Vec<NodeId>]) {
    partitions.extend(assignments.iter().map(|nodes| new_partition(image, nodes)));
}

fn new_partition(image: &mut Image, nodes: &[NodeId]) -> Partition {
    let (isr, filling) = nodes.iter().copied().partition(|&node| is_active(image, node));
    Partition::new(image.pool.share(Replicas { isr, filling, ..Replicas::new(nodes) }))
}

fn is_active(image: &Image, node: NodeId) -> bool {
    image.broker(node).is_some_and(Broker::is_active)
}

impl Wire for Layout {
    fn encode(&self, writer: &mut Writer) {
        match self {
            Self::Spread { partitions, replication_factor } => {
                writer.put(&0u8);
                writer.put(partitions);
                writer.put(replication_factor);
            }
            Self::Manual(assignments) => {
                writer.put(&1u8);
                writer.put(assignments);
            }
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match reader.get::<u8>()? {
            0 => Ok(Self::Spread { partitions: reader.get()?, replication_factor: reader.get()? }),
            1 => reader.get().map(Self::Manual),
            _ => Err(DecodeError::Invalid("a topic has an unknown kind of layout")),
        }
    }
}
