//! The rules for changing settings while running, with Kafka's codes and messages.

use std::collections::BTreeSet;

use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::metadata::Configs;

use super::{
    BrokerConfig, Subscription, broker, client_metrics, keys,
    setting::{Scope, Setting},
    unhonoured::is_security,
    validate_topic_overrides,
    value::{Kind, split_list},
};

/// Kafka keeps any name that a broker is given, for its plug-ins. This bounds them, at many times Kafka's own count.
const MAX_BROKER_SETTINGS: usize = 4096;

/// Whose settings are changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Topic,
    Broker,
    /// The default for all brokers.
    Cluster,
    Subscription,
}

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    Set(String),
    Delete,
    /// Adds the items of this list to a list.
    Append(String),
    /// Takes the items of this list out of a list.
    Subtract(String),
}

/// One request's change to one owner's settings.
#[derive(Clone, Debug)]
pub(crate) struct Alteration {
    /// Whether settings that the request does not name are removed.
    pub replaces_all: bool,
    pub edits: Vec<(String, Edit)>,
}

impl Alteration {
    /// The settings that `owner` would have in place of `current`, if they are valid.
    pub(crate) fn apply(&self, owner: Owner, current: &Configs, broker: &BrokerConfig) -> Result<Configs, ApiError> {
        let mut wanted = if self.replaces_all { Configs::new() } else { current.clone() };
        for (name, edit) in &self.edits {
            let list = |verb| current_list(owner, name, current, verb);
            let value = match edit {
                Edit::Set(value) => value.clone(),
                Edit::Delete => {
                    wanted.remove(name);
                    continue;
                }
                Edit::Append(items) => {
                    let list = [list("append")?, split_list(items)].concat();
                    split_list(&list.join(",")).join(",")
                }
                Edit::Subtract(items) => {
                    let (mut list, items) = (list("subtract")?, BTreeSet::from_iter(split_list(items)));
                    list.retain(|item| !items.contains(item));
                    list.join(",")
                }
            };
            wanted.insert(name.clone(), value);
        }
        match owner {
            Owner::Topic => validate_topic_overrides(broker, &wanted)?,
            Owner::Subscription => drop(Subscription::parse(&wanted)?),
            Owner::Broker | Owner::Cluster => {
                validate_dynamic(owner, &wanted)?;
                self.check_min_insync_replicas(owner, current, &wanted)?;
            }
        }
        Ok(wanted)
    }

    /// Elections rely on this setting, so it has one value for the whole cluster, which lives in the metadata log.
    fn check_min_insync_replicas(&self, owner: Owner, current: &Configs, wanted: &Configs) -> Result<(), ApiError> {
        let name = keys::MIN_INSYNC_REPLICAS.name();
        let edited = self.edits.iter().any(|(edited, _)| edited == name);
        let message = match owner {
            Owner::Broker if edited => "Broker-level min.insync.replicas cannot be altered while ELR is enabled.",
            Owner::Cluster if (edited || current.contains_key(name)) && !wanted.contains_key(name) => {
                "Cluster-level min.insync.replicas cannot be removed while ELR is enabled."
            }
            _ => return Ok(()),
        };
        Err(ErrorCode::INVALID_CONFIG.because(message))
    }
}

/// The items that a list has before it is edited. As in Kafka, one that is unset starts from its built-in default.
fn current_list(owner: Owner, name: &str, current: &Configs, verb: &str) -> Result<Vec<String>, ApiError> {
    let setting = match owner {
        Owner::Topic => keys::topic_row(name).copied(),
        Owner::Broker | Owner::Cluster => broker::find(name),
        Owner::Subscription => client_metrics::SETTINGS.into_iter().find(|setting| setting.name == name),
    };
    let message = match setting {
        Some(Setting { kind: Kind::List, default, .. }) => {
            return Ok(split_list(current.get(name).map(String::as_str).or(default).unwrap_or_default()));
        }
        _ if owner == Owner::Topic => {
            format!("Can't {} to key {name} because its type is not LIST.", verb.to_uppercase())
        }
        Some(_) => format!("Config value {verb} is not allowed for config key: {name}"),
        None => format!("Unknown config name: {name}"),
    };
    Err(ErrorCode::INVALID_CONFIG.because(message))
}

fn validate_dynamic(owner: Owner, configs: &Configs) -> Result<(), ApiError> {
    if configs.len() > MAX_BROKER_SETTINGS {
        let message = format!("A broker cannot have more than {MAX_BROKER_SETTINGS} dynamic settings.");
        return Err(ErrorCode::POLICY_VIOLATION.because(message));
    }
    let refuse_any = |is_refused: fn(&str) -> bool, message: &str| {
        let names: Vec<_> = configs.keys().map(String::as_str).filter(|name| is_refused(name)).collect();
        if names.is_empty() {
            return Ok(());
        }
        Err(ErrorCode::INVALID_REQUEST.because(format!("{message}: [{}]", names.join(", "))))
    };
    refuse_any(is_security, "klamm reads these security configs only when it starts, so restart it with them")?;
    refuse_any(is_static, "Cannot update these configs dynamically")?;
    for (name, text) in configs {
        broker::parse(name, text).map_err(|bad| ErrorCode::INVALID_REQUEST.because(bad.message))?;
    }
    if owner == Owner::Cluster {
        refuse_any(is_per_broker, "Cannot update these configs at default cluster level, broker id must be specified")?;
    }
    Ok(())
}

fn is_static(name: &str) -> bool {
    broker::find(name).is_some_and(|setting| setting.scope == Scope::Static)
}

fn is_per_broker(name: &str) -> bool {
    let limits = [".max.connections", ".max.connection.creation.rate", ".num.network.threads"];
    name.starts_with("listener.name.") && !limits.iter().any(|limit| name.ends_with(limit))
}
