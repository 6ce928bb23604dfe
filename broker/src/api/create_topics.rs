//! CreateTopics 2 to 7: by counts, where -1 takes the broker's default, or by a manual assignment. From version 5 the
//! reply gives the counts and every setting that a new topic has.

use std::collections::BTreeMap;

use klamm_protocol::messages::create_topics::*;
use klamm_protocol::{ApiError, ErrorCode, TopicId};
use klamm_raft::controller::{CreateTopic, Layout, check_new_name};
use klamm_raft::metadata::Configs;

use super::Call;
use super::topic_changes::{carry_out, distinct, duplicate_name, is_past_strict_cap};
use crate::config::{TopicSpec, describe_topic, keys, validate_topic_overrides};

const FIRST_VERSION_WITH_SETTINGS: i16 = 5;
/// Settings take a kilobyte a topic, and clients refuse huge replies. Kafka creates no more than this at once.
const MAX_TOPICS_WITH_SETTINGS: usize = 10_000;

pub(super) async fn handle(call: &Call<'_>, request: CreateTopicsRequest) -> CreateTopicsResponse {
    let asked = distinct(request.topics, |topic| topic.name.clone());
    let counts = asked.iter().filter(|(_, repeated)| !repeated).map(|(topic, _)| partition_count(call, topic));
    let is_excessive = is_past_strict_cap(call, counts);
    let random = &call.broker.env.random;
    let anchor = random.topic_id();
    let plans: Vec<_> = asked
        .iter()
        .map(|(topic, repeated)| match (is_excessive, repeated) {
            (true, _) => {
                Err(ErrorCode::POLICY_VIOLATION.because("Excessively large number of partitions per request."))
            }
            (_, true) => Err(duplicate_name()),
            _ => plan(call, topic, random.topic_id_near(anchor)),
        })
        .collect();
    let outcomes = carry_out(call, &plans, request.validate_only, request.timeout_ms).await;
    let mut described = BTreeMap::new();
    let topics =
        asked.into_iter().zip(plans).zip(outcomes).enumerate().map(|(place, (((topic, _), plan), outcome))| {
            match outcome.and(plan) {
                Ok(command) => created(call, command, place, &mut described),
                Err(ApiError { code: error_code, message: error_message }) => {
                    CreatableTopicResult { name: topic.name, error_code, error_message, ..Default::default() }
                }
            }
        });
    CreateTopicsResponse { topics: topics.collect(), ..Default::default() }
}

fn partition_count(call: &Call<'_>, topic: &CreatableTopic) -> usize {
    match topic.num_partitions {
        _ if !topic.assignments.is_empty() => topic.assignments.len(),
        -1 => call.config().get(keys::NUM_PARTITIONS) as usize,
        count => count.max(0) as usize,
    }
}

/// Of several faults, Kafka reports the name's, then the settings', then the layout's.
fn plan(call: &Call<'_>, topic: &CreatableTopic, id: TopicId) -> Result<CreateTopic, ApiError> {
    check_new_name(call.image(), &topic.name)?;
    let spec = TopicSpec {
        name: topic.name.clone(),
        partitions: Some(topic.num_partitions).filter(|&count| count != -1),
        replicas: Some(topic.replication_factor).filter(|&count| count != -1),
        overrides: overrides(&topic.configs)?,
    };
    validate_topic_overrides(call.config(), &spec.overrides)?;
    let command = spec.into_command(id, call.config());
    if topic.assignments.is_empty() {
        Ok(command)
    } else {
        Ok(CreateTopic { layout: manual_layout(topic)?, ..command })
    }
}

fn overrides(configs: &[CreatableTopicConfig]) -> Result<Configs, ApiError> {
    let nulls: Vec<_> = configs.iter().filter(|config| config.value.is_none()).map(|config| &*config.name).collect();
    if !nulls.is_empty() {
        let message = format!("Null value not supported for topic configs: {}", nulls.join(","));
        return Err(ErrorCode::INVALID_CONFIG.because(message));
    }
    Ok(configs.iter().filter_map(|config| Some((config.name.clone(), config.value.clone()?))).collect())
}

fn manual_layout(topic: &CreatableTopic) -> Result<Layout, ApiError> {
    for (what, count) in
        [("replication factor", topic.replication_factor.into()), ("numPartitions", topic.num_partitions)]
    {
        if count != -1 {
            let message = format!("A manual partition assignment was specified, but {what} was not set to -1.");
            return Err(ErrorCode::INVALID_REQUEST.because(message));
        }
    }
    let mut by_index = BTreeMap::new();
    for CreatableReplicaAssignment { partition_index, broker_ids } in &topic.assignments {
        if by_index.insert(partition_index.0, broker_ids).is_some() {
            let message = format!("Found multiple manual partition assignments for partition {partition_index}");
            return Err(ErrorCode::INVALID_REPLICA_ASSIGNMENT.because(message));
        }
    }
    if by_index.keys().zip(0..).any(|(&index, expected)| index != expected) {
        let message = "partitions should be a consecutive 0-based integer sequence";
        return Err(ErrorCode::INVALID_REPLICA_ASSIGNMENT.because(message));
    }
    Ok(Layout::Manual(by_index.into_values().cloned().collect()))
}

/// `described` spares the many topics with the same settings from describing them anew.
fn created(
    call: &Call<'_>,
    command: CreateTopic,
    place: usize,
    described: &mut BTreeMap<Configs, Vec<CreatableTopicConfigs>>,
) -> CreatableTopicResult {
    let mut result = CreatableTopicResult {
        name: command.name,
        topic_id: command.id,
        error_message: None,
        num_partitions: command.layout.partition_count() as i32,
        replication_factor: command.layout.replication_factor() as i16,
        ..Default::default()
    };
    if place >= MAX_TOPICS_WITH_SETTINGS {
        result.topic_config_error_code = ErrorCode::POLICY_VIOLATION;
    } else if call.version >= FIRST_VERSION_WITH_SETTINGS {
        result.configs = Some(described.entry(command.configs).or_insert_with_key(|it| describe(call, it)).clone());
    }
    result
}

fn describe(call: &Call<'_>, overrides: &Configs) -> Vec<CreatableTopicConfigs> {
    let settings = describe_topic(call.config(), overrides).into_iter().map(|entry| CreatableTopicConfigs {
        name: entry.name,
        value: entry.value,
        read_only: entry.read_only,
        config_source: entry.source as i8,
        is_sensitive: entry.sensitive,
    });
    settings.collect()
}
