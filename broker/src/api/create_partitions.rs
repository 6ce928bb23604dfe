//! CreatePartitions 0 to 3: grows topics to a total count, on brokers that the client or the controller chooses.

use klamm_protocol::messages::create_partitions::*;
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::CreatePartitions;
use klamm_raft::metadata::is_internal;

use super::Call;
use super::topic_changes::{by_name, carry_out, distinct, duplicate_name, is_past_strict_cap, unknown_name};
use crate::config::keys;

pub(super) async fn handle(call: &Call<'_>, request: CreatePartitionsRequest) -> CreatePartitionsResponse {
    let asked = distinct(request.topics, |topic| topic.name.clone());
    let counts = asked.iter().filter(|(_, repeated)| !repeated).filter_map(|(topic, _)| added(call, topic));
    let is_excessive = is_past_strict_cap(call, counts);
    let plans: Vec<_> =
        asked
            .iter()
            .map(|(topic, repeated)| match (is_excessive, repeated) {
                (true, _) => Err(ErrorCode::POLICY_VIOLATION
                    .because("Excessively large number of additional partitions per request.")),
                (_, true) => Err(duplicate_name()),
                _ => plan(call, topic),
            })
            .collect();
    let outcomes = carry_out(call, &plans, request.validate_only, request.timeout_ms).await;
    let results = asked.into_iter().zip(outcomes).map(|((topic, _), outcome)| {
        let error = outcome.map_or_else(by_name, |()| ErrorCode::NONE.into());
        CreatePartitionsTopicResult { name: topic.name, error_code: error.code, error_message: error.message }
    });
    CreatePartitionsResponse { results: results.collect(), ..Default::default() }
}

fn added(call: &Call<'_>, asked: &CreatePartitionsTopic) -> Option<usize> {
    usize::try_from(asked.count).ok()?.checked_sub(call.image().topic(&asked.name)?.partitions.len())
}

fn plan(call: &Call<'_>, asked: &CreatePartitionsTopic) -> Result<CreatePartitions, ApiError> {
    let topic = call.image().topic(&asked.name).ok_or_else(unknown_name)?;
    if is_internal(&asked.name) {
        let message =
            "A coordinator places its state by this topic's number of partitions, and would lose it if that grew.";
        return Err(ErrorCode::POLICY_VIOLATION.because(message));
    }
    Ok(CreatePartitions {
        topic: topic.id,
        total: asked.count,
        assignments: asked.assignments.as_ref().map(|all| all.iter().map(|each| each.broker_ids.clone()).collect()),
        max_cluster_partitions: call.config().get(keys::MAX_PARTITIONS) as u64,
    })
}
