//! DescribeTopicPartitions 0: the topics named, or all of them, in order of name and a page of partitions at a time.

use std::collections::BTreeSet;

use klamm_protocol::messages::describe_topic_partitions::{
    Cursor, DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse,
    DescribeTopicPartitionsResponsePartition as DescribedPartition,
    DescribeTopicPartitionsResponseTopic as DescribedTopic,
};
use klamm_protocol::{ErrorCode, PartitionIndex};
use klamm_raft::metadata::acl::{Operation, Resource};
use klamm_raft::metadata::{Image, Partition, is_internal};

use super::Call;
use super::describing::{Operations, absence, leader, offline_replicas};
use crate::config::keys;

pub(super) async fn handle(
    call: &Call<'_>,
    request: DescribeTopicPartitionsRequest,
) -> DescribeTopicPartitionsResponse {
    let names: BTreeSet<&str> = request.topics.iter().map(|topic| topic.name.as_str()).collect();
    if request.cursor.as_ref().is_some_and(|cursor| !is_within(cursor, &names)) {
        let topics = names.iter().map(|name| failure(name, ErrorCode::INVALID_REQUEST)).collect();
        return DescribeTopicPartitionsResponse { topics, ..Default::default() };
    }
    let limit = request.response_partition_limit.clamp(1, call.config().get(keys::MAX_REQUEST_PARTITION_SIZE_LIMIT));
    let (image, start) = (call.image(), request.cursor.unwrap_or_default());
    let (rights, operations) = (call.rights(), Operations::if_asked(true, call));
    if names.is_empty() {
        let (image, is_limited) = (image.clone(), rights.limited().is_some());
        let listing = move || {
            let names = image.topics_from(&start.topic_name).map(|topic| &*topic.name);
            page(&image, names.filter(|name| rights.may_see_topic(name)), &start, limit as usize, &operations)
        };
        // Hidden topics fill no page, and there may be a million to rule on.
        return if is_limited { call.broker.env.threads.run(listing).await } else { listing() };
    }
    let (allowed, refused): (Vec<&str>, Vec<&str>) = names
        .range(start.topic_name.as_str()..)
        .partition(|name| rights.demand(Operation::Describe, Resource::topic(name)).is_ok());
    let mut page = page(image, allowed.into_iter(), &start, limit as usize, &operations);
    let refusal = |name| DescribedTopic { is_internal: false, ..failure(name, ErrorCode::TOPIC_AUTHORIZATION_FAILED) };
    page.topics.extend(refused.into_iter().map(refusal));
    page
}

fn is_within(cursor: &Cursor, names: &BTreeSet<&str>) -> bool {
    cursor.partition_index.known().is_some() && (names.is_empty() || names.contains(cursor.topic_name.as_str()))
}

fn page<'a>(
    image: &Image,
    names: impl Iterator<Item = &'a str>,
    start: &Cursor,
    mut room: usize,
    operations: &Operations,
) -> DescribeTopicPartitionsResponse {
    let mut page = DescribeTopicPartitionsResponse::default();
    for name in names {
        let cursor_at = |partition_index| Cursor { topic_name: name.to_owned(), partition_index };
        if room == 0 {
            page.next_cursor.get_or_insert_with(|| cursor_at(PartitionIndex(0)));
            break;
        }
        let topic_authorized_operations = operations.on_topic(name);
        let Some(topic) = image.topic(name) else {
            page.topics.push(DescribedTopic { topic_authorized_operations, ..failure(name, absence(name)) });
            continue;
        };
        let first = if name == start.topic_name { start.partition_index.0 as usize } else { 0 };
        let mut rest = topic.partitions.iter_from(first);
        let partitions: Vec<_> =
            rest.by_ref().take(room).map(|(index, partition)| describe(image, index, partition)).collect();
        room -= partitions.len();
        page.next_cursor = rest.next().map(|(index, _)| cursor_at(index));
        page.topics.push(DescribedTopic {
            error_code: ErrorCode::NONE,
            name: Some(name.to_owned()),
            topic_id: topic.id,
            is_internal: is_internal(name),
            partitions,
            topic_authorized_operations,
        });
    }
    page
}

fn failure(name: &str, error_code: ErrorCode) -> DescribedTopic {
    DescribedTopic { error_code, name: Some(name.to_owned()), is_internal: is_internal(name), ..Default::default() }
}

fn describe(image: &Image, partition_index: PartitionIndex, partition: &Partition) -> DescribedPartition {
    let (leader_id, error_code) = leader(partition);
    DescribedPartition {
        error_code,
        partition_index,
        leader_id,
        leader_epoch: partition.leader_epoch,
        replica_nodes: partition.replicas.nodes().to_vec(),
        isr_nodes: partition.replicas.isr().to_vec(),
        eligible_leader_replicas: Some(partition.replicas.elr().to_vec()),
        last_known_elr: Some(partition.replicas.last_known_elr().to_vec()),
        offline_replicas: offline_replicas(image, partition).collect(),
    }
}
