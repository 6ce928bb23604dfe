//! Creating the topics that a client asked about but did not ask to have created.

use std::sync::Arc;

use klamm_protocol::ErrorCode;
use klamm_raft::controller::check_name;
use klamm_raft::metadata::{CONSUMER_OFFSETS, Configs, Image, is_internal};
use tracing::warn;

use super::Call;
use crate::config::{TopicSpec, keys};

/// Creates those of `names` that do not exist, and gives the image to answer from.
///
/// The new topics are in it and ready for use. A strict broker answers from the image of before, so that, as with
/// Kafka, it is the client's next request that finds them.
pub(super) async fn ensure(call: &Call<'_>, mut names: Vec<&str>) -> Arc<Image> {
    names.retain(|name| call.image().topic(name).is_none() && can_create(name));
    // The client asks again by itself. A wait for a quorum would hold up the records behind it on its connection.
    if names.is_empty() || call.broker.quorum.status().leader.is_none() {
        return call.image().clone();
    }
    let (config, random) = (call.config(), &call.broker.env.random);
    let commands = names.iter().map(|name| spec(call, name).into_command(random.topic_id(), config)).collect();
    let outcomes = call.broker.controller.submit_all(commands).await;
    let mut failures = names.iter().zip(outcomes).filter_map(|(name, outcome)| Some((name, outcome.err()?)));
    // The client hears only that the topic is unknown, so the reason goes to the log: one line for a request.
    if let Some((name, error)) = failures.find(|(_, error)| error.code != ErrorCode::TOPIC_ALREADY_EXISTS) {
        warn!("cannot create the topic {name:?} for client {:?}: {error}", call.client_id);
    }
    if config.strict() { call.image().clone() } else { call.broker.replicas.view().image.clone() }
}

/// An internal topic needs the settings of the coordinator that keeps it.
fn can_create(name: &str) -> bool {
    name == CONSUMER_OFFSETS || (check_name(name).is_ok() && !is_internal(name))
}

fn spec(call: &Call<'_>, name: &str) -> TopicSpec {
    let config = call.config();
    let plain = TopicSpec { name: name.to_owned(), partitions: None, replicas: None, overrides: Configs::new() };
    if name != CONSUMER_OFFSETS {
        return plain;
    }
    let segment_bytes = config.get(keys::OFFSETS_TOPIC_SEGMENT_BYTES).to_string();
    let overrides = [("compression.type", "producer"), ("segment.bytes", &segment_bytes)];
    TopicSpec {
        partitions: Some(config.get(keys::OFFSETS_TOPIC_NUM_PARTITIONS)),
        replicas: Some(call.broker.node.offsets_replicas(call.image().brokers().len())),
        overrides: overrides.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        ..plain
    }
}
