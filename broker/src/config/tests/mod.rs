//! Settings from input to effect: layers, listeners, refusals, topics and descriptions.

mod altering;
mod clusters;
mod describing;
mod docs;
mod input;
mod listening;
mod reach;
mod sasl;
mod topics;

use klamm_raft::metadata::Configs;

use super::{BrokerConfig, ConfigError, NodeConfig, Settings};

/// Settings from `KEY=VALUE` pairs with spaces between them.
fn settings(pairs: &str) -> Settings {
    configs(pairs).into_iter().fold(Settings::default(), |settings, (key, value)| settings.set(key, value))
}

fn from_file(contents: impl AsRef<[u8]>) -> Result<Settings, ConfigError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    Settings::default().file(&file)
}

fn configs(pairs: &str) -> Configs {
    let pairs = pairs.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(key, value)| (key.into(), value.into())).collect()
}

fn node(pairs: &str) -> NodeConfig {
    settings(pairs).resolve().unwrap()
}

fn broker(pairs: &str) -> BrokerConfig {
    node(pairs).broker
}

#[track_caller]
fn check_refused(settings: Settings, expected: &[&str]) {
    let error = settings.resolve().unwrap_err().to_string();
    assert!(expected.iter().all(|part| error.contains(part)), "{error}");
    assert_eq!(error.lines().count(), 1, "{error}");
}
