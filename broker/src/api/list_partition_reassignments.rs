//! ListPartitionReassignments 0: the moves in progress, among the partitions named or among all.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::PartitionIndex;
use klamm_protocol::messages::list_partition_reassignments::*;
use klamm_raft::metadata::Partition;

use super::Call;

pub(super) async fn handle(
    call: &Call<'_>,
    request: ListPartitionReassignmentsRequest,
) -> ListPartitionReassignmentsResponse {
    let image = call.image();
    let topics = match request.topics {
        None => image.topics().filter_map(|topic| ongoing(&topic.name, topic.partitions.iter())).collect(),
        Some(asked) => {
            let mut by_name = BTreeMap::<_, BTreeSet<_>>::new();
            asked.into_iter().for_each(|topic| by_name.entry(topic.name).or_default().extend(topic.partition_indexes));
            let known = by_name.into_iter().filter_map(|(name, indexes)| {
                let partitions = &image.topic(&name)?.partitions;
                ongoing(&name, indexes.into_iter().filter_map(|index| Some((index, partitions.get(index)?))))
            });
            known.collect()
        }
    };
    ListPartitionReassignmentsResponse { topics, error_message: None, ..Default::default() }
}

fn ongoing<'a>(
    name: &str,
    partitions: impl Iterator<Item = (PartitionIndex, &'a Partition)>,
) -> Option<OngoingTopicReassignment> {
    let moving = partitions.filter(|(_, partition)| partition.replicas.is_reassigning());
    let partitions: Vec<_> = moving
        .map(|(partition_index, Partition { replicas, .. })| OngoingPartitionReassignment {
            partition_index,
            replicas: replicas.nodes().to_vec(),
            adding_replicas: replicas.adding().to_vec(),
            removing_replicas: replicas.removing().to_vec(),
        })
        .collect();
    (!partitions.is_empty()).then(|| OngoingTopicReassignment { name: name.to_owned(), partitions })
}
