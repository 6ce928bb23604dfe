//! AlterPartitionReassignments 0 and 1: moves partitions to other brokers. Null in place of the replicas cancels a move.

use klamm_protocol::messages::alter_partition_reassignments::*;
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::{ReassignPartitions, Reassignment};

use super::Call;
use super::describing::{by_name, id_or_none};
use super::patience::within;

pub(super) async fn handle(
    call: &Call<'_>,
    request: AlterPartitionReassignmentsRequest,
) -> AlterPartitionReassignmentsResponse {
    let AlterPartitionReassignmentsRequest { allow_replication_factor_change, topics, timeout_ms } = request;
    let reassignment = |asked: &ReassignablePartition| Reassignment {
        partition: asked.partition_index,
        target: asked.replicas.clone(),
    };
    let by_id = topics
        .iter()
        .map(|topic| (id_or_none(call.image(), &topic.name), topic.partitions.iter().map(reassignment).collect()));
    let command = ReassignPartitions { allow_replication_factor_change, topics: by_id.collect() };
    let blank = AlterPartitionReassignmentsResponse {
        allow_replication_factor_change,
        error_message: None,
        ..Default::default()
    };
    let mut outcomes = match within(timeout_ms, call.broker.controller.submit(command)).await.flatten() {
        Ok(outcomes) => outcomes.into_iter(),
        Err(error) => {
            return AlterPartitionReassignmentsResponse {
                error_code: error.code,
                error_message: error.message,
                ..blank
            };
        }
    };
    let responses = topics.into_iter().map(|ReassignableTopic { name, partitions }| ReassignableTopicResponse {
        name,
        partitions: partitions.iter().zip(&mut outcomes).map(answer).collect(),
    });
    AlterPartitionReassignmentsResponse { responses: responses.collect(), ..blank }
}

fn answer((asked, outcome): (&ReassignablePartition, Result<(), ApiError>)) -> ReassignablePartitionResponse {
    let ApiError { code, message } = outcome.err().unwrap_or(ErrorCode::NONE.into());
    ReassignablePartitionResponse {
        partition_index: asked.partition_index,
        error_code: by_name(code),
        error_message: message,
    }
}
