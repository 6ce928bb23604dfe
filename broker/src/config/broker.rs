//! A broker's effective settings: those it started with, under the cluster's dynamic ones, under its own.

use std::{collections::BTreeMap, sync::Arc};

use klamm_raft::metadata::{Configs, Image};
use klamm_storage::StoreConfig;

use super::{
    ConfigError, Settings, inert,
    keys::{self, TABLE},
    setting::{BadValue, Check, Key, Scope, Setting},
    value::{Typed, Value},
};

/// Where a value comes from. The numbers are those of DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Topic = 1,
    DynamicBroker = 2,
    DynamicCluster = 3,
    Static = 4,
    Default = 5,
    Subscription = 7,
}

/// The values that one source sets, by name.
pub(super) type Layer = BTreeMap<String, Value>;

/// Cheap to clone and to read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BrokerConfig {
    strict: bool,
    pub(super) layers: [(Source, Arc<Layer>); 3],
    /// One for each row of the table. For a topic setting it is what a topic has unless it overrides it.
    values: Arc<[Value]>,
}

impl BrokerConfig {
    /// Reads and checks every value that a node was started with.
    pub(crate) fn from_settings(settings: &Settings) -> Result<Self, ConfigError> {
        settings.refuse_userinfo()?;
        let mut statics = Layer::new();
        for (name, given) in &settings.given {
            let value = parse(name, &given.text).map_err(|bad| settings.refuse(name, bad.reason))?;
            statics.insert(name.clone(), value);
        }
        Ok(Self::layered(settings.strict, Layer::new(), Layer::new(), Arc::new(statics)))
    }

    /// The same start-up settings under the dynamic ones of a metadata image, in place of any earlier ones.
    pub(crate) fn with_dynamic(&self, cluster: &Configs, broker: &Configs) -> Self {
        Self::layered(self.strict, dynamic_layer(broker), dynamic_layer(cluster), self.statics().clone())
    }

    /// Records what a node has worked out for itself, so that it is described as it runs.
    pub(super) fn with_static(self, values: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let mut statics = Layer::clone(self.statics());
        statics.extend(values.into_iter().map(|(name, value)| (name.to_owned(), value)));
        Self::layered(self.strict, Layer::new(), Layer::new(), Arc::new(statics))
    }

    fn layered(strict: bool, broker: Layer, cluster: Layer, statics: Arc<Layer>) -> Self {
        let layers = [
            (Source::DynamicBroker, Arc::new(broker)),
            (Source::DynamicCluster, Arc::new(cluster)),
            (Source::Static, statics),
        ];
        let unresolved = Self { strict, layers, values: Arc::default() };
        Self { values: TABLE.iter().map(|setting| unresolved.effective(setting)).collect(), ..unresolved }
    }

    pub(crate) fn get<T: Typed>(&self, key: Key<T>) -> T {
        key.read(&self.values[key.row])
    }

    /// Whether Kafka's own defaults and rough edges were asked for.
    pub(crate) fn strict(&self) -> bool {
        self.strict
    }

    pub(crate) fn store_config(&self) -> StoreConfig {
        StoreConfig {
            shared_bytes: self.get(keys::LOG_SHARED_BYTES) as u32,
            producer_id_expiration_ms: self.get(keys::PRODUCER_ID_EXPIRATION_MS).into(),
            ..StoreConfig::default()
        }
    }

    /// Whether the node was started with a value for this setting.
    pub(super) fn is_set(&self, name: &str) -> bool {
        self.statics().contains_key(name)
    }

    fn statics(&self) -> &Arc<Layer> {
        let [_, _, (_, statics)] = &self.layers;
        statics
    }

    pub(super) fn default_of(&self, setting: &Setting) -> Value {
        let parse = |text| setting.kind.parse(text).expect("a default is of its setting's type");
        setting.default_text(self.strict).map_or(Value::Unset, parse)
    }

    /// The value under the setting's own name, whatever stands in for it.
    pub(super) fn own_value(&self, setting: &Setting) -> Value {
        let set = self.layers.iter().find_map(|(_, layer)| layer.get(setting.name));
        set.filter(|_| setting.scope != Scope::Topic).cloned().unwrap_or_else(|| self.default_of(setting))
    }

    pub(super) fn effective(&self, setting: &Setting) -> Value {
        let value = self.own_value(setting);
        let (Value::Unset, Some((fallback, units))) = (&value, setting.fallback) else { return value };
        // A retention of -1 hours is one of -1 ms.
        let min = if let Check::Range(min, _) = setting.check { min } else { i64::MIN };
        match self.effective(fallback) {
            Value::Integer(number) => Value::Integer(number.saturating_mul(units).max(min)),
            other => other,
        }
    }
}

/// The settings of the whole cluster. As in Kafka, they always include `min.insync.replicas`, on which all nodes must
/// agree: unless it was set through the API, it is the active controller's.
pub(crate) fn cluster_configs(image: &Image) -> Configs {
    let mut configs = image.cluster_configs().clone();
    configs.entry(keys::MIN_INSYNC_REPLICAS.name().into()).or_insert(image.defaults().min_insync_replicas.to_string());
    configs
}

/// The broker setting of this name, whether or not it means anything here.
pub(super) fn find(name: &str) -> Option<Setting> {
    keys::broker_row(name).copied().or_else(|| inert::find(name)).or_else(|| for_one_listener(name))
}

/// klamm's settings, and then Kafka's inert ones.
pub(super) fn all() -> impl Iterator<Item = Setting> {
    TABLE.iter().copied().chain(inert::all())
}

/// `listener.name.LISTENER.[MECHANISM.]SETTING` gives one listener its own value.
fn for_one_listener(name: &str) -> Option<Setting> {
    let rest = name.strip_prefix("listener.name.")?;
    let mut suffixes = rest.match_indices('.').take(2).map(|(dot, _)| &rest[dot + 1..]);
    let setting = suffixes.find_map(|suffix| keys::broker_row(suffix).copied().or_else(|| inert::find(suffix)))?;
    Some(if setting.per_listener { setting } else { setting.inert() })
}

/// Reads a broker setting's value. One of an unknown name is kept as it is, since Kafka keeps those for its plug-ins.
pub(super) fn parse(name: &str, text: &str) -> Result<Value, BadValue> {
    find(name).map_or_else(|| Ok(Value::Text(text.into())), |setting| setting.parse(name, text))
}

/// Values were checked before they entered the image, so only another release's could be left out here.
fn dynamic_layer(configs: &Configs) -> Layer {
    configs.iter().filter_map(|(name, text)| Some((name.clone(), parse(name, text).ok()?))).collect()
}
