//! DeleteRecords 0 to 2: moves a log's start to exactly the offset given, where -1 stands for the high watermark.

use futures_util::future::join_all;
use klamm_protocol::messages::delete_records::*;
use klamm_protocol::{ErrorCode, Offset};
use klamm_raft::metadata::is_internal;

use super::Call;

pub(super) async fn handle(call: &Call<'_>, request: DeleteRecordsRequest) -> DeleteRecordsResponse {
    // Side by side, so that the partitions share their syncs.
    let topics = request.topics.into_iter().map(async |DeleteRecordsTopic { name, partitions }| {
        let partitions = join_all(partitions.into_iter().map(|asked| answer(call, &name, asked))).await;
        DeleteRecordsTopicResult { name, partitions }
    });
    DeleteRecordsResponse { topics: join_all(topics).await, ..Default::default() }
}

async fn answer(call: &Call<'_>, topic: &str, asked: DeleteRecordsPartition) -> DeleteRecordsPartitionResult {
    let (low_watermark, error_code) = match delete(call, topic, &asked).await {
        Ok(start) => (start, ErrorCode::NONE),
        Err(code) => (Offset::NONE, code),
    };
    DeleteRecordsPartitionResult { partition_index: asked.partition_index, low_watermark, error_code }
}

async fn delete(call: &Call<'_>, topic: &str, asked: &DeleteRecordsPartition) -> Result<Offset, ErrorCode> {
    let replica = call.view.replica(topic, asked.partition_index)?;
    if is_internal(topic) {
        return Err(ErrorCode::INVALID_TOPIC_EXCEPTION);
    }
    replica.delete_before(Some(asked.offset).filter(|&offset| offset != Offset::NONE)).await
}
