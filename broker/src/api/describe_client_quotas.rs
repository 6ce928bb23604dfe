//! DescribeClientQuotas 0 to 1: the quotas whose entities match a filter.

use std::collections::BTreeMap;

use klamm_protocol::messages::describe_client_quotas::*;
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::metadata::{EntityName, QuotaEntity, Quotas};

use super::Call;
use super::config_resource::invalid_request;
use super::quota_names::{CLIENT_ID, IP, USER, key};

const MATCH_EXACT: i8 = 0;
const MATCH_DEFAULT: i8 = 1;
const MATCH_ANY: i8 = 2;

/// By type of entity. `None` takes any name, and the default too.
type Filter = BTreeMap<String, Option<EntityName>>;

pub(super) async fn handle(call: &Call<'_>, request: DescribeClientQuotasRequest) -> DescribeClientQuotasResponse {
    match filter(request.components) {
        Ok(filter) => {
            let entries = Some(entries(call.image().quotas(), &filter, request.strict));
            DescribeClientQuotasResponse { entries, ..Default::default() }
        }
        Err(ApiError { code, message }) => DescribeClientQuotasResponse {
            error_code: code,
            error_message: message,
            entries: None,
            throttle_time_ms: 0,
        },
    }
}

fn filter(components: Vec<ComponentData>) -> Result<Filter, ApiError> {
    let mut filter = Filter::new();
    for ComponentData { entity_type, match_type, r#match } in components {
        if entity_type.is_empty() || filter.contains_key(&entity_type) {
            return Err(invalid_request(format!("The filter has an empty or repeated entity type: {entity_type:?}")));
        }
        if ![USER, CLIENT_ID, IP].contains(&&*entity_type) {
            return Err(ErrorCode::UNSUPPORTED_VERSION.because(format!("Unknown entity type {entity_type:?}")));
        }
        let wanted = match (match_type, r#match) {
            (MATCH_EXACT, Some(name)) => Some(EntityName::Named(name.into())),
            (MATCH_DEFAULT, None) => Some(EntityName::Default),
            (MATCH_ANY, None) => None,
            (MATCH_EXACT..=MATCH_ANY, _) => {
                return Err(invalid_request("An exact match has a name, and no other has."));
            }
            _ => return Err(invalid_request(format!("Unknown match type {match_type}"))),
        };
        filter.insert(entity_type, wanted);
    }
    if filter.contains_key(IP) && filter.len() > 1 {
        return Err(invalid_request("A filter for ip cannot name a user or a client id as well."));
    }
    Ok(filter)
}

fn names(entity: &QuotaEntity) -> [(&'static str, &EntityName); 2] {
    [(USER, &entity.user), (CLIENT_ID, &entity.client_id)]
}

/// A strict filter takes only entities that have no type besides its own.
fn entries(quotas: &Quotas, filter: &Filter, is_strict: bool) -> Vec<EntryData> {
    let matches = |(entity_type, name): (&str, &EntityName)| match filter.get(entity_type) {
        Some(Some(wanted)) => name == wanted,
        Some(None) => *name != EntityName::Absent,
        None => !is_strict || *name == EntityName::Absent,
    };
    let found = quotas.iter().filter(|(entity, ..)| !filter.contains_key(IP) && names(entity).into_iter().all(matches));
    let entry = |quotas: &[(&QuotaEntity, _, u64)]| EntryData {
        entity: names(quotas[0].0).into_iter().filter_map(entity_data).collect(),
        values: quotas.iter().map(|&(_, kind, rate)| ValueData { key: key(kind).into(), value: rate as f64 }).collect(),
    };
    Vec::from_iter(found).chunk_by(|one, next| one.0 == next.0).map(entry).collect()
}

fn entity_data((entity_type, name): (&str, &EntityName)) -> Option<EntityData> {
    let entity_name = match name {
        EntityName::Absent => return None,
        EntityName::Default => None,
        EntityName::Named(name) => Some(name.to_string()),
    };
    Some(EntityData { entity_type: entity_type.into(), entity_name })
}
