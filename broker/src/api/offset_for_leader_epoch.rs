//! OffsetForLeaderEpoch 2 to 4: where an epoch ends, by which a client learns whether the log was cut behind its back.

use klamm_protocol::messages::offset_for_leader_epoch::*;

use super::Call;

pub(super) async fn handle(call: &Call<'_>, request: OffsetForLeaderEpochRequest) -> OffsetForLeaderEpochResponse {
    let topics =
        request.topics.into_iter().map(|OffsetForLeaderTopic { topic, partitions }| OffsetForLeaderTopicResult {
            partitions: partitions.iter().map(|asked| answer(call, &topic, asked)).collect(),
            topic,
        });
    OffsetForLeaderEpochResponse { topics: topics.collect(), ..Default::default() }
}

fn answer(call: &Call<'_>, topic: &str, asked: &OffsetForLeaderPartition) -> EpochEndOffset {
    let replica = call.view.replica(topic, asked.partition);
    let blank = EpochEndOffset { partition: asked.partition, ..Default::default() };
    match replica.and_then(|replica| replica.end_of_epoch(asked.current_leader_epoch, asked.leader_epoch)) {
        Ok(Some((leader_epoch, end_offset))) => EpochEndOffset { leader_epoch, end_offset, ..blank },
        Ok(None) => blank,
        Err(error_code) => EpochEndOffset { error_code, ..blank },
    }
}
