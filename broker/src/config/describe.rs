//! Settings as DescribeConfigs shows them: each with its value, its source, and the values that it hides.

use std::{collections::BTreeMap, iter};

use klamm_raft::metadata::Configs;

use super::{
    BrokerConfig,
    broker::{self, Source},
    client_metrics,
    keys::{self, TABLE},
    setting::{Scope, Setting},
    topic::overridden,
    value::{Kind, Value},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ConfigEntry {
    pub name: String,
    /// `None` if unset or sensitive.
    pub value: Option<String>,
    pub source: Source,
    pub read_only: bool,
    pub sensitive: bool,
    /// `None` for a name that neither klamm nor Kafka knows.
    pub kind: Option<Kind>,
    pub help: Option<&'static str>,
    /// Every value that is set for it, strongest first.
    pub synonyms: Vec<Synonym>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Synonym {
    pub name: String,
    pub value: Option<String>,
    pub source: Source,
}

/// Every setting of a topic, in order of name.
pub(crate) fn describe_topic(broker: &BrokerConfig, overrides: &Configs) -> Vec<ConfigEntry> {
    let describe = |setting: &Setting| {
        let name = setting.topic_name?;
        let own = overridden(setting, overrides);
        if setting.hidden && own.is_none() {
            return None;
        }
        let own_synonym =
            own.iter().map(|value| Synonym { name: name.into(), value: value.text(), source: Source::Topic });
        let inherited = (setting.scope != Scope::Topic).then(|| synonyms(broker, setting.name, Some(setting)));
        let synonyms = own_synonym.chain(inherited.into_iter().flatten()).collect();
        Some(entry(name, Some(setting), &own.unwrap_or_else(|| broker.effective(setting)), synonyms))
    };
    let mut entries: Vec<_> = TABLE.iter().filter_map(describe).collect();
    entries.sort_by(|left, right| left.name.cmp(&right.name));
    entries
}

/// Every setting of a broker, Kafka's inert ones and any unknown ones that were set included, in order of name.
pub(crate) fn describe_broker(broker: &BrokerConfig) -> Vec<ConfigEntry> {
    let known = broker::all().filter(|row| row.scope != Scope::Topic && !row.hidden);
    let mut entries: BTreeMap<_, _> = known.map(|row| (row.name, broker_entry(broker, row.name, Some(row)))).collect();
    for name in broker.layers.iter().flat_map(|(_, layer)| layer.keys()) {
        entries.entry(name).or_insert_with(|| broker_entry(broker, name, broker::find(name)));
    }
    entries.into_values().collect()
}

/// The settings that were set for all brokers while running, in order of name.
pub(crate) fn describe_cluster_defaults(broker: &BrokerConfig, cluster: &Configs) -> Vec<ConfigEntry> {
    let any_broker = broker.with_dynamic(cluster, &Configs::new());
    cluster.keys().map(|name| broker_entry(&any_broker, name, broker::find(name))).collect()
}

/// Every setting of a subscription to clients' telemetry, in order of name.
pub(crate) fn describe_subscription(configs: &Configs) -> Vec<ConfigEntry> {
    let describe = |setting: &Setting| {
        let (name, value) = (setting.name, client_metrics::value(setting, configs).ok()?);
        let own = Synonym { name: name.into(), value: value.text(), source: Source::Subscription };
        Some(entry(name, Some(setting), &value, configs.contains_key(name).then_some(own).into_iter().collect()))
    };
    client_metrics::SETTINGS.iter().filter_map(describe).collect()
}

fn broker_entry(broker: &BrokerConfig, name: &str, setting: Option<Setting>) -> ConfigEntry {
    let synonyms = synonyms(broker, name, setting.as_ref());
    let value = values(broker, name, setting.as_ref()).next().map_or(Value::Unset, |(_, value)| value);
    entry(name, setting.as_ref(), &value, synonyms)
}

/// Whether the value of a broker's or a topic's setting must not be shown.
pub(crate) fn is_sensitive(name: &str) -> bool {
    is_secret(keys::topic_row(name).copied().or_else(|| broker::find(name)).as_ref())
}

/// An unknown setting may be a plug-in's password.
fn is_secret(setting: Option<&Setting>) -> bool {
    setting.is_none_or(|setting| setting.kind == Kind::Password)
}

fn entry(name: &str, setting: Option<&Setting>, value: &Value, mut synonyms: Vec<Synonym>) -> ConfigEntry {
    let sensitive = is_secret(setting);
    if sensitive {
        synonyms.iter_mut().for_each(|synonym| synonym.value = None);
    }
    ConfigEntry {
        name: name.into(),
        value: value.text().filter(|_| !sensitive),
        source: synonyms.first().map_or(Source::Default, |synonym| synonym.source),
        read_only: setting.is_none_or(|setting| setting.scope == Scope::Static),
        sensitive,
        kind: setting.map(|setting| setting.kind),
        help: setting.map(|setting| setting.help).filter(|help| !help.is_empty()),
        synonyms,
    }
}

/// The values that are set under one name, strongest first.
fn values(broker: &BrokerConfig, name: &str, setting: Option<&Setting>) -> impl Iterator<Item = (Source, Value)> {
    let set = broker.layers.iter().filter_map(move |(source, layer)| Some((*source, layer.get(name)?.clone())));
    let default = setting.map(|setting| broker.default_of(setting)).filter(|value| *value != Value::Unset);
    set.chain(default.map(|value| (Source::Default, value)))
}

/// Kafka lists the settings that stand in for this one too, but only behind a value under its own name. So a
/// `retention.ms` that follows `log.retention.hours` counts as a default, and tools that copy topics leave it out.
fn synonyms(broker: &BrokerConfig, name: &str, setting: Option<&Setting>) -> Vec<Synonym> {
    let fallback = |setting: &Setting| setting.fallback.map(|(fallback, _)| fallback);
    let stand_ins = iter::successors(setting.and_then(fallback), |setting| fallback(setting));
    let family = iter::once((name, setting)).chain(stand_ins.map(|setting| (setting.name, Some(setting))));
    let mut synonyms: Vec<_> = family
        .flat_map(|(name, setting)| {
            values(broker, name, setting).map(|(source, value)| Synonym {
                name: name.into(),
                value: value.text(),
                source,
            })
        })
        .collect();
    synonyms.sort_by_key(|synonym| synonym.source as i8);
    synonyms.into_iter().skip_while(|synonym| synonym.name != name).collect()
}
