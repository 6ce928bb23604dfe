//! The settings of a subscription to clients' telemetry, which `kafka-client-metrics` changes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::metadata::Configs;

use super::setting::{Scope, Setting};
use super::value::{Kind, Value};
use crate::pattern::Pattern;

const fn row(name: &'static str, kind: Kind, default: &'static str, help: &'static str) -> Setting {
    Setting { kind, help, ..Setting::new(name, Scope::Dynamic).default(default) }
}

/// In order of name.
pub(super) static SETTINGS: [Setting; 3] = [
    row("interval.ms", Kind::Int, "300000", "How often the clients report."),
    row("match", Kind::List, "", "SELECTOR=PATTERN pairs, all of which a client must match."),
    row("metrics", Kind::List, "", "The beginnings of the metrics' names, or * for all."),
];

const INTERVALS_MS: RangeInclusive<i64> = 100..=3_600_000;
const MAX_SELECTIONS: usize = 16;

pub(crate) struct Subscription {
    pub metrics: Vec<String>,
    pub interval_ms: i32,
    patterns: BTreeMap<Selector, Pattern>,
}

/// What a subscription can ask about a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Selector {
    InstanceId,
    ClientId,
    SoftwareName,
    SoftwareVersion,
    SourceAddress,
    SourcePort,
}

impl Subscription {
    /// Each client is held against them all, and each may hold several compiled patterns.
    pub(crate) const MAX_COUNT: usize = 100;

    /// Refuses with Kafka's codes.
    pub(crate) fn parse(configs: &Configs) -> Result<Self, ApiError> {
        if let Some(name) = configs.keys().find(|name| SETTINGS.iter().all(|setting| setting.name != *name)) {
            return Err(ErrorCode::INVALID_REQUEST.because(format!("Unknown client metrics configuration: {name}")));
        }
        let [interval, selections, metrics] = SETTINGS.each_ref().map(|setting| value(setting, configs));
        let (Value::Integer(interval_ms), Value::List(selections), Value::List(metrics)) =
            (interval?, selections?, metrics?)
        else {
            unreachable!("a value has its setting's type");
        };
        if !INTERVALS_MS.contains(&interval_ms) {
            let message = format!("interval.ms is {interval_ms}, and must be within {INTERVALS_MS:?}");
            return Err(ErrorCode::INVALID_REQUEST.because(message));
        }
        if selections.len() > MAX_SELECTIONS {
            return Err(ErrorCode::INVALID_CONFIG.because(format!("match has more than {MAX_SELECTIONS} patterns")));
        }
        let patterns = selections.iter().map(|text| selection(text)).collect::<Result<_, _>>()?;
        Ok(Self { metrics, interval_ms: interval_ms as i32, patterns })
    }

    /// `trait_of` gives `None` for what is not known of the client, which matches no pattern.
    pub(crate) fn covers(&self, trait_of: impl Fn(Selector) -> Option<String>) -> bool {
        self.patterns.iter().all(|(&selector, pattern)| trait_of(selector).is_some_and(|text| pattern.matcher()(&text)))
    }
}

pub(super) fn value(setting: &Setting, configs: &Configs) -> Result<Value, ApiError> {
    let text = configs.get(setting.name).map(String::as_str).or(setting.default).unwrap_or_default();
    setting.parse(setting.name, text).map_err(|bad| ErrorCode::INVALID_CONFIG.because(bad.message))
}

fn selection(text: &str) -> Result<(Selector, Pattern), ApiError> {
    let illegal =
        |reason| ErrorCode::INVALID_CONFIG.because(format!("Illegal client matching pattern {text}: {reason}"));
    let [name, source] = text.split_terminator('=').map(str::trim).collect::<Vec<_>>()[..] else {
        return Err(illegal("it is not SELECTOR=PATTERN"));
    };
    let selector = match name {
        "client_instance_id" => Selector::InstanceId,
        "client_id" => Selector::ClientId,
        "client_software_name" => Selector::SoftwareName,
        "client_software_version" => Selector::SoftwareVersion,
        "client_source_address" => Selector::SourceAddress,
        "client_source_port" => Selector::SourcePort,
        _ => return Err(illegal("there is no such selector")),
    };
    Ok((selector, Pattern::compile(source).map_err(illegal)?))
}
