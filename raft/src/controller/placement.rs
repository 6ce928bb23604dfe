//! Which brokers get the replicas of new partitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{ApiError, ErrorCode, NodeId, TopicId};

use crate::metadata::{Image, Partition, Partitions, Replicas};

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
            Self::Manual(assignments) => check_manual(image, assignments, self.replication_factor()),
        }
    }
}

pub(super) fn check_spread(image: &Image, replication_factor: usize) -> Result<(), ApiError> {
    let brokers = image.brokers().len();
    if replication_factor <= brokers {
        return Ok(());
    }
    let message = format!(
        "Unable to replicate the partition {replication_factor} time(s): The target replication factor of \
         {replication_factor} cannot be reached because only {brokers} broker(s) are registered or some brokers have \
         all their log directories cordoned."
    );
    Err(ErrorCode::INVALID_REPLICATION_FACTOR.because(message))
}

pub(super) fn check_manual(
    image: &Image,
    assignments: &[Vec<NodeId>],
    replication_factor: usize,
) -> Result<(), ApiError> {
    match assignments.iter().find_map(|nodes| fault_in_assignment(image, nodes, replication_factor)) {
        None => Ok(()),
        Some(fault) => {
            let message = format!("The manual partition assignment includes {fault}.");
            Err(ErrorCode::INVALID_REPLICA_ASSIGNMENT.because(message))
        }
    }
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
    image: &Image,
    topic: TopicId,
    partitions: &mut Partitions,
    total: usize,
    replication_factor: usize,
) {
    let ring: Vec<NodeId> = image.brokers().map(|broker| broker.id).collect();
    let [.., high, low] = topic.0.0;
    let start = usize::from(u16::from_be_bytes([high, low])) + partitions.len();
    let added = total - partitions.len();
    let round: Vec<Partition> = (start..start + added.min(ring.len()))
        .map(|first| (first..first + replication_factor).map(|at| ring[at % ring.len()]).collect::<Vec<_>>())
        .map(|nodes| Partition::new(Arc::new(Replicas::new(&nodes))))
        .collect();
    partitions.extend(round.iter().cycle().take(added).cloned());
}

/// Adds a partition for each assignment.
pub(super) fn assign(partitions: &mut Partitions, assignments: &[Vec<NodeId>]) {
    let mut shared = BTreeMap::new();
    partitions.extend(
        assignments
            .iter()
            .map(|nodes| Partition::new(shared.entry(nodes).or_insert_with(|| Arc::new(Replicas::new(nodes))).clone())),
    );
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
