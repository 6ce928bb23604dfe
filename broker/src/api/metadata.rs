//! Metadata 0 to 13: the brokers, and topics by name or, from version 12, by id. Asking for a topic can create it.
//!
//! Partitions go from the image straight into the reply's bytes. A topic that the caller may not describe is left out of
//! a list of all, and is refused alike whether or not it exists.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_protocol::messages::metadata::*;
use klamm_protocol::wire::Streamed;
use klamm_protocol::{ErrorCode, TopicId};
use klamm_raft::metadata::acl::{Operation, Resource};
use klamm_raft::metadata::{Image, Topic, is_internal};

use super::describing::{Operations, absence, address, leader, offline_replicas};
use super::{Call, auto_create};
use crate::access::Rights;
use crate::config::keys;

const FIRST_VERSION_WITH_IDS: i16 = 12;

pub(super) async fn handle(call: &Call<'_>, request: MetadataRequest) -> MetadataResponse {
    let operations = Operations::if_asked(request.include_topic_authorized_operations, call);
    // Version 0 has no null, so there an empty list asks for all.
    let topics = match request.topics.filter(|asked| call.version > 0 || !asked.is_empty()) {
        None => all(call, operations).await,
        Some(asked) if !asked.iter().all(|topic| is_well_formed(topic, call.version)) => return refusal(asked),
        Some(asked) if asked.iter().any(|topic| topic.topic_id != TopicId::NONE) => by_id(call, &asked, operations),
        Some(asked) => {
            let may_create = request.allow_auto_topic_creation && call.config().get(keys::AUTO_CREATE_TOPICS_ENABLE);
            by_name(call, asked, may_create, operations).await
        }
    };
    let brokers = call.image().brokers().filter(|broker| !broker.is_fenced()).filter_map(|broker| {
        let (host, port) = address(call, broker)?;
        Some(MetadataResponseBroker { node_id: broker.id, host, port, rack: broker.rack.clone() })
    });
    MetadataResponse {
        brokers: brokers.collect(),
        cluster_id: Some(call.image().cluster_id().to_string()),
        // Clients send their admin requests there, so it has to be a broker, and any will do.
        controller_id: call.broker.node.node_id,
        topics,
        cluster_authorized_operations: Operations::if_asked(request.include_cluster_authorized_operations, call)
            .on_cluster(),
        ..Default::default()
    }
}

fn is_well_formed(topic: &MetadataRequestTopic, version: i16) -> bool {
    if topic.topic_id == TopicId::NONE { topic.name.is_some() } else { version >= FIRST_VERSION_WITH_IDS }
}

fn refusal(asked: Vec<MetadataRequestTopic>) -> MetadataResponse {
    let error_code = ErrorCode::INVALID_REQUEST;
    let topics = asked.into_iter().map(|MetadataRequestTopic { topic_id, name }| MetadataResponseTopic {
        error_code,
        name: Some(name.unwrap_or_default()),
        topic_id,
        ..Default::default()
    });
    MetadataResponse { topics: topics.collect::<Vec<_>>().into(), error_code, ..Default::default() }
}

async fn all(call: &Call<'_>, operations: Operations) -> Streamed<MetadataResponseTopic> {
    let (image, rights) = (call.image().clone(), call.rights());
    if rights.limited().is_none() {
        let len = image.topics().len();
        return Streamed::new(len, move |emit| image.topics().for_each(|it| emit(&describe(&image, it, &operations))));
    }
    // There may be a million to rule on.
    let listing = move || {
        let visible: Vec<_> = image.topics().filter(|topic| rights.may_see_topic(&topic.name)).cloned().collect();
        Streamed::new(visible.len(), move |emit| visible.iter().for_each(|it| emit(&describe(&image, it, &operations))))
    };
    call.broker.env.threads.run(listing).await
}

/// As in Kafka, a request that has any id is about its ids alone.
fn by_id(call: &Call<'_>, asked: &[MetadataRequestTopic], operations: Operations) -> Streamed<MetadataResponseTopic> {
    let ids: BTreeSet<_> = asked.iter().map(|topic| topic.topic_id).filter(|&id| id != TopicId::NONE).collect();
    let (image, rights) = (call.image().clone(), call.rights());
    let find = |id| {
        let topic = image.topic_by_id(id).ok_or(ErrorCode::UNKNOWN_TOPIC_ID)?;
        rights.demand(Operation::Describe, Resource::topic(&topic.name)).map(|()| topic.clone())
    };
    let found: Vec<_> = ids.into_iter().map(|id| (id, find(id))).collect();
    let answer = move |(topic_id, topic): &(TopicId, Result<_, ErrorCode>)| match *topic {
        Ok(ref topic) => describe(&image, topic, &operations),
        Err(error_code) => MetadataResponseTopic { error_code, name: None, topic_id: *topic_id, ..Default::default() },
    };
    Streamed::new(found.len(), move |emit| found.iter().for_each(|topic| emit(&answer(topic))))
}

async fn by_name(
    call: &Call<'_>,
    asked: Vec<MetadataRequestTopic>,
    may_create: bool,
    operations: Operations,
) -> Streamed<MetadataResponseTopic> {
    let mut names: BTreeSet<String> = asked.into_iter().filter_map(|topic| topic.name).collect();
    let rights = call.rights();
    let refused: Vec<_> = names.extract_if(.., |name| authorize(call, &rights, name, may_create).is_err()).collect();
    let image = match may_create {
        true => auto_create::ensure(call, names.iter().map(String::as_str).collect()).await,
        false => call.image().clone(),
    };
    let answer = move |name: &str| match image.topic(name) {
        Some(topic) => describe(&image, topic, &operations),
        None => MetadataResponseTopic {
            is_internal: is_internal(name),
            topic_authorized_operations: operations.on_topic(name),
            ..failure(name, absence(name))
        },
    };
    Streamed::new(names.len() + refused.len(), move |emit| {
        names.iter().for_each(|name| emit(&answer(name)));
        refused.iter().for_each(|name| emit(&failure(name, ErrorCode::TOPIC_AUTHORIZATION_FAILED)));
    })
}

fn authorize(call: &Call<'_>, rights: &Rights, name: &str, may_create: bool) -> Result<(), ErrorCode> {
    rights.demand(Operation::Describe, Resource::topic(name))?;
    if may_create && call.image().topic(name).is_none() { rights.demand_creation(name) } else { Ok(()) }
}

fn failure(name: &str, error_code: ErrorCode) -> MetadataResponseTopic {
    MetadataResponseTopic { error_code, name: Some(name.to_owned()), ..Default::default() }
}

fn describe(image: &Arc<Image>, topic: &Arc<Topic>, operations: &Operations) -> MetadataResponseTopic {
    MetadataResponseTopic {
        error_code: ErrorCode::NONE,
        name: Some(topic.name.to_string()),
        topic_id: topic.id,
        is_internal: is_internal(&topic.name),
        partitions: partitions(image.clone(), topic.clone()),
        topic_authorized_operations: operations.on_topic(&topic.name),
    }
}

fn partitions(image: Arc<Image>, topic: Arc<Topic>) -> Streamed<MetadataResponsePartition> {
    Streamed::new(topic.partitions.len(), move |emit| {
        let mut described = MetadataResponsePartition::default();
        for (index, partition) in topic.partitions.iter() {
            described.partition_index = index;
            (described.leader_id, described.error_code) = leader(partition);
            described.leader_epoch = partition.leader_epoch;
            partition.replicas.nodes().clone_into(&mut described.replica_nodes);
            partition.replicas.isr().clone_into(&mut described.isr_nodes);
            described.offline_replicas.clear();
            described.offline_replicas.extend(offline_replicas(&image, partition));
            emit(&described);
        }
    })
}
