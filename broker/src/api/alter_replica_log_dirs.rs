//! AlterReplicaLogDirs 1 and 2. A node has one directory, so a replica can only be asked to stay where it is.

use std::path::Path;

use klamm_protocol::messages::alter_replica_log_dirs::*;
use klamm_protocol::{ErrorCode, PartitionIndex};

use super::Call;

pub(super) async fn handle(call: &Call<'_>, request: AlterReplicaLogDirsRequest) -> AlterReplicaLogDirsResponse {
    let mut results = Vec::new();
    for AlterReplicaLogDir { path, topics } in request.dirs {
        results.extend(topics.into_iter().map(|AlterReplicaLogDirTopic { name, partitions }| {
            let answer = |partition_index| AlterReplicaLogDirPartitionResult {
                partition_index,
                error_code: verdict(call, Path::new(&path), &name, partition_index),
            };
            AlterReplicaLogDirTopicResult { partitions: partitions.into_iter().map(answer).collect(), topic_name: name }
        }));
    }
    AlterReplicaLogDirsResponse { results, ..Default::default() }
}

fn verdict(call: &Call<'_>, path: &Path, topic: &str, partition: PartitionIndex) -> ErrorCode {
    match call.view.replica(topic, partition) {
        _ if path != call.broker.node.data_dir => ErrorCode::LOG_DIR_NOT_FOUND,
        Ok(replica) if replica.is_local() => ErrorCode::NONE,
        Ok(_) => ErrorCode::REPLICA_NOT_AVAILABLE,
        Err(unknown) => unknown,
    }
}
