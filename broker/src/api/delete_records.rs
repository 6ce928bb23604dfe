//! DeleteRecords 0 to 2: moves a log's start to exactly the offset given, where -1 stands for the high watermark.

use std::time::Duration;

use futures_util::future::join_all;
use klamm_protocol::messages::delete_records::*;
use klamm_protocol::{ErrorCode, Offset};
use klamm_raft::metadata::is_internal;
use tokio::time::{Instant, timeout_at};

use super::Call;

pub(super) async fn handle(call: &Call<'_>, request: DeleteRecordsRequest) -> DeleteRecordsResponse {
    let deadline = Instant::now() + Duration::from_millis(request.timeout_ms.max(0) as u64);
    // Side by side, so that the partitions share their syncs.
    let topics = request.topics.into_iter().map(async |DeleteRecordsTopic { name, partitions }| {
        let partitions = join_all(partitions.into_iter().map(|asked| answer(call, &name, asked, deadline))).await;
        DeleteRecordsTopicResult { name, partitions }
    });
    DeleteRecordsResponse { topics: join_all(topics).await, ..Default::default() }
}

async fn answer(
    call: &Call<'_>,
    topic: &str,
    asked: DeleteRecordsPartition,
    deadline: Instant,
) -> DeleteRecordsPartitionResult {
    let (low_watermark, error_code) = match delete(call, topic, &asked, deadline).await {
        Ok(start) => (start, ErrorCode::NONE),
        Err(code) => (Offset::NONE, code),
    };
    DeleteRecordsPartitionResult { partition_index: asked.partition_index, low_watermark, error_code }
}

async fn delete(
    call: &Call<'_>,
    topic: &str,
    asked: &DeleteRecordsPartition,
    deadline: Instant,
) -> Result<Offset, ErrorCode> {
    let replica = call.view.replica(topic, asked.partition_index)?;
    if is_internal(topic) {
        return Err(ErrorCode::INVALID_TOPIC_EXCEPTION);
    }
    let (start, followers) = replica.delete_before(Some(asked.offset).filter(|&offset| offset != Offset::NONE)).await?;
    timeout_at(deadline, followers.wait()).await.unwrap_or(Err(ErrorCode::REQUEST_TIMED_OUT)).map(|()| start)
}
