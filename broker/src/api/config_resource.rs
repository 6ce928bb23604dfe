//! What the config APIs share: the resources that they name, and committing a change to one.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::{ApiError, ErrorCode, NodeId};
use klamm_raft::controller::{ReplaceConfigs, Replaced, check_name};
use klamm_raft::metadata::{ConfigResource, Configs};

use super::Call;
use crate::config::{Alteration, Edit, Owner, Subscription};

/// A change starts again whenever another one to the same resource gets in first.
const MAX_ATTEMPTS: usize = 1000;

/// Groups and loggers have no settings here, so Kafka's tools find them empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ResourceType {
    Topic = 2,
    Broker = 4,
    BrokerLogger = 8,
    ClientMetrics = 16,
    Group = 32,
}

impl ResourceType {
    pub(super) const ALL: [Self; 5] = [Self::Group, Self::ClientMetrics, Self::BrokerLogger, Self::Broker, Self::Topic];

    pub(super) fn from_code(code: i8) -> Result<Self, ApiError> {
        Self::ALL.into_iter().find(|known| *known as i8 == code).ok_or_else(|| unknown_type(code))
    }
}

pub(super) fn unknown_type(code: i8) -> ApiError {
    invalid_request(format!("Unknown resource type {code}"))
}

pub(super) fn invalid_request(message: impl Into<String>) -> ApiError {
    ErrorCode::INVALID_REQUEST.because(message)
}

/// Only the broker itself knows its static settings, so clients send requests for it to it.
pub(super) fn check_own_id(node_id: NodeId, name: &str) -> Result<(), ApiError> {
    if name == node_id.to_string() {
        Ok(())
    } else if name.parse::<i32>().is_ok() {
        Err(invalid_request(format!("Unexpected broker id, expected {node_id}, but received {name}")))
    } else {
        Err(invalid_request(format!("Broker id must be an integer, but it is: {name}")))
    }
}

/// One resource's part of an AlterConfigs or IncrementalAlterConfigs request.
pub(super) struct Change {
    pub resource_type: i8,
    pub resource_name: String,
    pub alteration: Result<Alteration, ApiError>,
}

/// Checks the form of one resource's edits. `None` stands for an edit that needs a value and has none.
pub(super) fn alteration(replaces_all: bool, edits: Vec<(String, Option<Edit>)>) -> Result<Alteration, ApiError> {
    if edits.iter().map(|(name, _)| name).collect::<BTreeSet<_>>().len() < edits.len() {
        return Err(invalid_request("Error due to duplicate config keys"));
    }
    let nulls: Vec<_> = edits.iter().filter(|(_, edit)| edit.is_none()).map(|(name, _)| name.as_str()).collect();
    if !nulls.is_empty() {
        return Err(invalid_request(format!("Null value not supported for : {}", nulls.join(", "))));
    }
    Ok(Alteration { replaces_all, edits: edits.into_iter().filter_map(|(name, edit)| Some((name, edit?))).collect() })
}

/// Makes each change, or refuses it, on its own. A success has the code NONE.
pub(super) async fn alter_all(call: &Call<'_>, changes: Vec<Change>, validate_only: bool) -> Vec<(Change, ApiError)> {
    let mut mentions = BTreeMap::<_, usize>::new();
    for change in &changes {
        *mentions.entry((change.resource_type, change.resource_name.clone())).or_default() += 1;
    }
    let mut outcomes = Vec::with_capacity(changes.len());
    let mut has_timed_out = false;
    for change in changes {
        let outcome = match mentions[&(change.resource_type, change.resource_name.clone())] {
            // Without a controller, each would sit out a wait of its own.
            1 if has_timed_out => {
                Err(ErrorCode::REQUEST_TIMED_OUT.because("Not tried, since an earlier change timed out."))
            }
            1 => alter(call, &change, validate_only).await,
            _ => Err(invalid_request("Each resource must appear at most once.")),
        };
        has_timed_out |= outcome.as_ref().is_err_and(|error| error.code == ErrorCode::REQUEST_TIMED_OUT);
        outcomes.push((change, outcome.err().unwrap_or(ErrorCode::NONE.into())));
    }
    outcomes
}

async fn alter(call: &Call<'_>, change: &Change, validate_only: bool) -> Result<(), ApiError> {
    let alteration = change.alteration.as_ref().map_err(Clone::clone)?;
    let (name, node_id) = (change.resource_name.as_str(), call.broker.node.node_id);
    let Some(owner) = owner(change, alteration, node_id)? else { return Ok(()) };
    for _ in 0..MAX_ATTEMPTS {
        let view = call.broker.replicas.view();
        let resource = match owner {
            Owner::Topic => view.image.topic(name).map(|topic| ConfigResource::Topic(topic.id)),
            Owner::Broker => Some(ConfigResource::Broker(node_id)),
            Owner::Cluster => Some(ConfigResource::Cluster),
            Owner::Subscription => Some(ConfigResource::ClientMetrics(name.into())),
        };
        let seen: Configs = resource.as_ref().and_then(|it| view.image.configs(it)).cloned().unwrap_or_default();
        // Kafka judges the settings before it looks for the topic.
        let wanted = alteration.apply(owner, &seen, &view.config)?;
        if owner == Owner::Subscription
            && seen.is_empty()
            && view.image.client_metrics().len() >= Subscription::MAX_COUNT
        {
            let message = format!("A cluster cannot have more than {} subscriptions.", Subscription::MAX_COUNT);
            return Err(ErrorCode::POLICY_VIOLATION.because(message));
        }
        let no_topic = || ErrorCode::UNKNOWN_TOPIC_OR_PARTITION.because(format!("The topic '{name}' does not exist."));
        let command = ReplaceConfigs { resource: resource.ok_or_else(no_topic)?, seen, wanted };
        if validate_only || call.broker.controller.submit(command).await? == Replaced::Done {
            return Ok(());
        }
    }
    Err(ErrorCode::REQUEST_TIMED_OUT.because("Other changes to this resource kept getting in first."))
}

/// Whose settings a change is to. `None` means a resource that has none, and a change that sets none.
fn owner(change: &Change, alteration: &Alteration, node_id: NodeId) -> Result<Option<Owner>, ApiError> {
    let name = change.resource_name.as_str();
    let refuse_any = |code: ErrorCode, message: &str| {
        let set = alteration.edits.iter().find(|(_, edit)| !matches!(edit, Edit::Delete));
        set.map_or(Ok(None), |(key, _)| Err(code.because(format!("{message}: {key}"))))
    };
    match (ResourceType::from_code(change.resource_type)?, name) {
        (ResourceType::Topic, "") => Err(invalid_request("Default topic resources are not allowed.")),
        (ResourceType::Topic, _) => check_name(name).map(|()| Some(Owner::Topic)),
        (ResourceType::Broker, "") => Ok(Some(Owner::Cluster)),
        (ResourceType::Broker, _) => check_own_id(node_id, name).map(|()| Some(Owner::Broker)),
        (ResourceType::BrokerLogger, _) if alteration.replaces_all => Err(unknown_type(change.resource_type)),
        (ResourceType::BrokerLogger, _) => {
            check_own_id(node_id, name)?;
            refuse_any(ErrorCode::INVALID_CONFIG, "klamm has no logger of this name")
        }
        (ResourceType::ClientMetrics, "") => Err(invalid_request("Subscription name can't be empty")),
        (ResourceType::ClientMetrics, _) => Ok(Some(Owner::Subscription)),
        (ResourceType::Group, "") => Err(invalid_request("Default group resources are not allowed.")),
        (ResourceType::Group, _) => refuse_any(ErrorCode::INVALID_CONFIG, "Unknown group config name"),
    }
}
