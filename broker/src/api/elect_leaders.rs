//! ElectLeaders 0 to 2: preferred elections, and from version 1 unclean ones. No list means every partition that needs one.

use klamm_protocol::messages::elect_leaders::*;
use klamm_protocol::{ApiError, ErrorCode, PartitionIndex};
use klamm_raft::controller::{ElectLeaders, Election};

use super::Call;
use super::describing::{by_name, id_or_none};
use super::patience::within;

pub(super) async fn handle(call: &Call<'_>, request: ElectLeadersRequest) -> ElectLeadersResponse {
    match elect(call, &request).await {
        Ok(replica_election_results) => ElectLeadersResponse { replica_election_results, ..Default::default() },
        Err(error) => {
            let refuse = |asked: TopicPartitions| {
                results(asked.topic, asked.partitions.into_iter().map(|index| (index, Err(error.code))))
            };
            let replica_election_results = request.topic_partitions.into_iter().flatten().map(refuse).collect();
            ElectLeadersResponse { error_code: error.code, replica_election_results, ..Default::default() }
        }
    }
}

async fn elect(call: &Call<'_>, request: &ElectLeadersRequest) -> Result<Vec<ReplicaElectionResult>, ApiError> {
    let election = match request.election_type {
        0 => Election::Preferred,
        1 => Election::Unclean,
        _ => return Err(ErrorCode::INVALID_REQUEST.into()),
    };
    let asked = request.topic_partitions.as_ref();
    let by_id = |topic: &TopicPartitions| (id_or_none(call.image(), &topic.topic), topic.partitions.clone());
    let command = ElectLeaders { election, topics: asked.map(|topics| topics.iter().map(by_id).collect()) };
    let outcomes = within(request.timeout_ms, call.broker.controller.submit(command)).await??;

    let image = call.broker.controller.image();
    let name = |at: usize, id| match asked {
        Some(topics) => Some(topics[at].topic.clone()),
        None => image.topic_by_id(id).map(|topic| topic.name.to_string()),
    };
    Ok(outcomes
        .into_iter()
        .enumerate()
        .filter_map(|(at, (id, outcomes))| Some(results(name(at, id)?, outcomes)))
        .collect())
}

fn results(
    topic: String,
    outcomes: impl IntoIterator<Item = (PartitionIndex, Result<(), ErrorCode>)>,
) -> ReplicaElectionResult {
    let result = |(partition_id, outcome): (_, Result<(), ErrorCode>)| {
        let error_code = outcome.err().map_or(ErrorCode::NONE, by_name);
        PartitionResult { partition_id, error_code, error_message: None }
    };
    ReplicaElectionResult { topic, partition_result: outcomes.into_iter().map(result).collect() }
}
