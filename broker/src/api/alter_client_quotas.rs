//! AlterClientQuotas 0 to 1: sets and removes byte rates. Each entity succeeds or fails on its own.
//!
//! Kafka's other quotas are refused, since whoever sets one counts on it.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::messages::alter_client_quotas::*;
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::{AlterQuotas, Command};
use klamm_raft::metadata::{EntityName, QuotaEntity};

use super::Call;
use super::config_resource::invalid_request;
use super::quota_names::{CLIENT_ID, IP, KINDS, USER, key};

/// How far from a whole number a rate may be.
const TOLERANCE: f64 = 1e-6;

/// Names by type. `None` is the default.
type Entity = BTreeMap<String, Option<String>>;

pub(super) async fn handle(call: &Call<'_>, request: AlterClientQuotasRequest) -> AlterClientQuotasResponse {
    let mut changes = BTreeMap::<Entity, _>::new();
    for AskedEntryData { entity, ops } in request.entries {
        let entity = entity.into_iter().map(|it| (it.entity_type, it.entity_name)).collect();
        let change = match changes.contains_key(&entity) {
            true => Err(invalid_request("Each entity must appear at most once.")),
            false => command(&entity, &ops).and_then(|command| command.check(call.image()).map(|()| command)),
        };
        changes.insert(entity, change);
    }
    let is_due = |command: &AlterQuotas| !request.validate_only && !command.rates.is_empty();
    let commands: Vec<_> = changes.values().flatten().filter(|command| is_due(command)).cloned().collect();
    let outcomes = if commands.is_empty() { Vec::new() } else { call.broker.controller.submit_all(commands).await };
    let mut outcomes = outcomes.into_iter();
    let entries = changes.into_iter().map(|(entity, change)| {
        let outcome = change.and_then(|command| is_due(&command).then(|| outcomes.next()).flatten().unwrap_or(Ok(())));
        let ApiError { code, message } = outcome.err().unwrap_or(ErrorCode::NONE.into());
        let entity = entity.into_iter().map(|(entity_type, entity_name)| EntityData { entity_type, entity_name });
        EntryData { error_code: code, error_message: message, entity: entity.collect() }
    });
    AlterClientQuotasResponse { entries: entries.collect(), ..Default::default() }
}

fn command(entity: &Entity, ops: &[OpData]) -> Result<AlterQuotas, ApiError> {
    check_entity(entity)?;
    if ops.iter().map(|op| &op.key).collect::<BTreeSet<_>>().len() < ops.len() {
        return Err(invalid_request("Each quota key must appear at most once for an entity."));
    }
    let mut rates = BTreeMap::new();
    for op in ops {
        match KINDS.into_iter().find(|&kind| key(kind) == op.key && !entity.contains_key(IP)) {
            Some(kind) => _ = rates.insert(kind, if op.remove { 0 } else { rate(op)? }),
            // As in Kafka, removing what is not there succeeds.
            None if op.remove => {}
            None => {
                let [produce, fetch] = KINDS.map(key);
                let enforced = format!("klamm enforces only {produce} and {fetch}, for users and client ids");
                return Err(invalid_request(format!("The quota {:?} is not supported: {enforced}.", op.key)));
            }
        }
    }
    let name = |entity_type| match entity.get(entity_type) {
        None => EntityName::Absent,
        Some(None) => EntityName::Default,
        Some(Some(name)) => EntityName::Named(name.as_str().into()),
    };
    Ok(AlterQuotas { entity: QuotaEntity { user: name(USER), client_id: name(CLIENT_ID) }, rates })
}

fn check_entity(entity: &Entity) -> Result<(), ApiError> {
    for (entity_type, name) in entity {
        if ![USER, CLIENT_ID, IP].contains(&entity_type.as_str()) {
            return Err(invalid_request(format!("Unknown entity type {entity_type:?}")));
        }
        if name.as_deref() == Some("") {
            return Err(invalid_request(format!("The {entity_type} of a quota cannot be empty.")));
        }
    }
    if entity.is_empty() || entity.contains_key(IP) && entity.len() > 1 {
        return Err(invalid_request("A quota is for a user, a client id, or both."));
    }
    Ok(())
}

fn rate(OpData { key, value, .. }: &OpData) -> Result<u64, ApiError> {
    if (1.0..=i64::MAX as f64).contains(value) && value.fract() <= TOLERANCE {
        return Ok(*value as u64);
    }
    Err(invalid_request(format!("{key} must be a whole number of bytes from 1 to {}, and is {value:?}", i64::MAX)))
}
