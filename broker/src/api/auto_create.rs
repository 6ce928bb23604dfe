//! Creating the topics that a client asked about but did not ask to have created.

use std::sync::Arc;

use klamm_protocol::ErrorCode;
use klamm_raft::controller::check_name;
use klamm_raft::metadata::{Configs, Image, is_internal};
use tracing::warn;

use super::Call;
use crate::config::TopicSpec;

/// Creates those of `names` that do not exist, and gives the image to answer from.
///
/// The new topics are in it and ready for use. A strict broker answers from the image of before, so that, as with
/// Kafka, it is the client's next request that finds them.
pub(super) async fn ensure(call: &Call<'_>, names: Vec<&str>) -> Arc<Image> {
    let missing = names.into_iter().filter(|name| call.image().topic(name).is_none());
    let (names, specs): (Vec<_>, Vec<_>) = missing.filter_map(|name| Some((name, spec(call, name)?))).unzip();
    // The client asks again by itself. A wait for a quorum would hold up the records behind it on its connection.
    if names.is_empty() || call.broker.quorum.status().leader.is_none() {
        return call.image().clone();
    }
    let (config, random) = (call.config(), &call.broker.env.random);
    let commands = specs.into_iter().map(|spec| spec.into_command(random.topic_id(), config)).collect();
    let outcomes = call.broker.controller.submit_all(commands).await;
    let mut failures = names.iter().zip(outcomes).filter_map(|(name, outcome)| Some((name, outcome.err()?)));
    // The client hears only that the topic is unknown, so the reason goes to the log: one line for a request.
    if let Some((name, error)) = failures.find(|(_, error)| error.code != ErrorCode::TOPIC_ALREADY_EXISTS) {
        warn!("cannot create the topic {name:?} for client {:?}: {error}", call.client_id);
    }
    if config.strict() { call.image().clone() } else { call.broker.replicas.view().image.clone() }
}

/// An internal topic needs the settings of the coordinator that keeps it.
fn spec(call: &Call<'_>, name: &str) -> Option<TopicSpec> {
    if is_internal(name) {
        return call.broker.node.internal_topic(name, call.image().brokers().len());
    }
    check_name(name).ok()?;
    Some(TopicSpec { name: name.to_owned(), partitions: None, replicas: None, overrides: Configs::new() })
}
