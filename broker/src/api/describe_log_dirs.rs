//! DescribeLogDirs 1 to 5: the node's one directory, and the bytes of each partition's batches in it.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::describe_log_dirs::*;

use super::Call;
use crate::replica::Replica;

pub(super) async fn handle(call: &Call<'_>, request: DescribeLogDirsRequest) -> DescribeLogDirsResponse {
    let view = &call.view;
    let mut topics: Vec<_> = match request.topics {
        None => view.topics().map(|topic| describe(topic.metadata.name.to_string(), topic.replicas())).collect(),
        Some(asked) => asked
            .into_iter()
            .map(|DescribableLogDirTopic { topic, mut partitions }| {
                partitions.sort_unstable();
                partitions.dedup();
                describe(topic.clone(), partitions.into_iter().filter_map(|index| view.replica(&topic, index).ok()))
            })
            .collect(),
    };
    topics.retain(|topic| !topic.partitions.is_empty());

    let log_dir = call.broker.node.data_dir.display().to_string();
    let result = match call.broker.replicas.store().space() {
        Ok(space) => DescribeLogDirsResult {
            log_dir,
            topics,
            total_bytes: space.total_bytes as i64,
            usable_bytes: space.free_bytes as i64,
            ..Default::default()
        },
        Err(_) => DescribeLogDirsResult { error_code: ErrorCode::KAFKA_STORAGE_ERROR, log_dir, ..Default::default() },
    };
    DescribeLogDirsResponse { results: vec![result], ..Default::default() }
}

fn describe(name: String, replicas: impl Iterator<Item = Replica>) -> DescribeLogDirsTopic {
    let partitions = replicas.filter(Replica::is_local).map(|replica| DescribeLogDirsPartition {
        partition_index: replica.partition(),
        partition_size: replica.size_bytes() as i64,
        ..Default::default()
    });
    DescribeLogDirsTopic { name, partitions: partitions.collect() }
}
