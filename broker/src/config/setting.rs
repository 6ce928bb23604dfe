//! One row of the table of settings: its names, type, default, valid values and scope.

use std::marker::PhantomData;

use super::value::{Kind, Typed, Value};

/// The longest string that DescribeConfigs can carry. Passwords are never sent, and may be whole certificate chains.
const MAX_VALUE_BYTES: usize = i16::MAX as usize;

/// Where a setting can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    /// On a broker, at its start.
    Static,
    /// On a broker or the whole cluster, while running too.
    Dynamic,
    /// On a topic only.
    Topic,
}

/// Which values of its type a setting takes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Check {
    Any,
    Range(i64, i64),
    OneOf(&'static [&'static str]),
    GzipLevel,
    ThrottledReplicas,
    ConnectionCounts,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Setting {
    /// The name on a broker, or on a topic if that is its scope.
    pub name: &'static str,
    /// The name under which a topic overrides it.
    pub topic_name: Option<&'static str>,
    pub kind: Kind,
    pub scope: Scope,
    pub check: Check,
    /// Kafka's default.
    pub default: Option<&'static str>,
    /// The default without `--strict`, where it differs.
    pub friendly: Option<&'static str>,
    /// The setting that speaks while this one is unset, and how many of this one's units make one of that one's.
    pub fallback: Option<(&'static Setting, i64)>,
    /// Accepted and described, but without effect.
    pub inert: bool,
    /// Left out of DescribeConfigs unless set, like Kafka's internal settings.
    pub hidden: bool,
    /// Whether `listener.name.NAME.` before its name has an effect.
    pub per_listener: bool,
    pub help: &'static str,
}

/// A value that its setting does not take.
#[derive(Debug)]
pub(super) struct BadValue {
    /// Why, in a sentence of its own.
    pub reason: String,
    /// What Kafka tells a client.
    pub message: String,
}

impl Setting {
    pub(super) const fn new(name: &'static str, scope: Scope) -> Self {
        Self {
            name,
            topic_name: if matches!(scope, Scope::Topic) { Some(name) } else { None },
            kind: Kind::String,
            scope,
            check: Check::Any,
            default: None,
            friendly: None,
            fallback: None,
            inert: false,
            hidden: false,
            per_listener: false,
            help: "",
        }
    }

    pub(super) const fn default(self, text: &'static str) -> Self {
        Self { default: Some(text), ..self }
    }

    pub(super) const fn friendly(self, text: &'static str) -> Self {
        Self { friendly: Some(text), ..self }
    }

    pub(super) const fn or<T>(self, coarser: &'static Key<T>, units: i64) -> Self {
        Self { fallback: Some((&coarser.setting, units)), ..self }
    }

    pub(super) const fn check(self, check: Check) -> Self {
        Self { check, ..self }
    }

    pub(super) const fn at_least(self, min: i64) -> Self {
        self.between(min, i64::MAX)
    }

    pub(super) const fn between(self, min: i64, max: i64) -> Self {
        self.check(Check::Range(min, max))
    }

    pub(super) const fn one_of(self, choices: &'static [&'static str]) -> Self {
        self.check(Check::OneOf(choices))
    }

    pub(super) const fn inert(self) -> Self {
        Self { inert: true, ..self }
    }

    pub(super) const fn hidden(self) -> Self {
        Self { hidden: true, ..self }
    }

    pub(super) const fn per_listener(self) -> Self {
        Self { per_listener: true, ..self }
    }

    pub(super) fn default_text(&self, strict: bool) -> Option<&'static str> {
        self.friendly.filter(|_| !strict).or(self.default)
    }

    /// Reads and checks a value that was given under `name`, which is one of this setting's names.
    pub(super) fn parse(&self, name: &str, text: &str) -> Result<Value, BadValue> {
        if text.len() > MAX_VALUE_BYTES && self.kind != Kind::Password {
            let reason = format!("Value must be no longer than {MAX_VALUE_BYTES} bytes");
            return Err(BadValue::new(name, format_args!("{text:.20}..."), reason));
        }
        let value = self.kind.parse(text).map_err(|reason| BadValue::new(name, text, reason))?;
        self.check.apply(name, &value)?;
        Ok(value)
    }
}

impl BadValue {
    fn new(name: &str, shown: impl std::fmt::Display, reason: String) -> Self {
        Self { message: format!("Invalid value {shown} for configuration {name}: {reason}"), reason }
    }
}

impl Check {
    fn apply(self, name: &str, value: &Value) -> Result<(), BadValue> {
        let reason = match (self, value) {
            (Self::Range(min, max), Value::Integer(number)) => outside(*number < min, *number > max, min, max),
            (Self::Range(min, max), Value::Double(number)) => {
                outside(*number < min as f64, *number > max as f64, min, max)
            }
            (Self::GzipLevel, Value::Integer(level)) if !matches!(level, -1 | 1..=9) => {
                Some("Value must be between 1 and 9 or equal to -1".into())
            }
            (Self::ConnectionCounts, Value::Text(text)) if super::limits::connection_counts(text).is_none() => {
                Some("Each item must be a host and a number of connections, as in 127.0.0.1:200".into())
            }
            (Self::OneOf(choices), Value::Text(text)) if !choices.contains(&text.as_str()) => {
                Some(format!("String must be one of: {}", choices.join(", ")))
            }
            (Self::OneOf(_), Value::List(items)) if items.iter().any(String::is_empty) => {
                let message = format!("Configuration '{name}' values must not be empty.");
                return Err(BadValue { reason: "The list has an empty item".into(), message });
            }
            (Self::OneOf(_), Value::List(items)) => {
                return items.iter().try_for_each(|item| self.apply(name, &Value::Text(item.clone())));
            }
            (Self::ThrottledReplicas, Value::List(items)) if !are_throttled_replicas(items) => {
                let form = "[partitionId]:[brokerId],[partitionId]:[brokerId],...";
                let reason =
                    format!("{name} must be the literal '*' or a list of replicas in the following format: {form}");
                return Err(BadValue::new(name, format_args!("[{}]", items.join(", ")), reason));
            }
            _ => None,
        };
        reason.map_or(Ok(()), |reason| Err(BadValue::new(name, value, reason)))
    }
}

fn outside(below: bool, above: bool, min: i64, max: i64) -> Option<String> {
    let too_small = below.then(|| format!("Value must be at least {min}"));
    too_small.or_else(|| above.then(|| format!("Value must be no more than {max}")))
}

fn are_throttled_replicas(items: &[String]) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_pair = |item: &str| item.split_once(':').is_some_and(|(left, right)| is_number(left) && is_number(right));
    items == ["*"] || items.iter().all(|item| item.is_empty() || is_pair(item))
}

/// A row of the table, with the type that code reads it as.
pub(crate) struct Key<T> {
    pub(super) row: usize,
    pub(super) setting: Setting,
    read_as: PhantomData<fn() -> T>,
}

impl<T: Typed> Key<T> {
    pub(super) const fn new(row: usize, setting: Setting, help: &'static str) -> Self {
        Self { row, setting: Setting { kind: T::KIND, help: help.trim_ascii(), ..setting }, read_as: PhantomData }
    }

    /// The setting's name, for messages.
    pub(crate) fn name(&self) -> &'static str {
        self.setting.name
    }

    pub(super) fn read(&self, value: &Value) -> T {
        T::read(value).expect("a key's type is its setting's, and only an optional one lacks a default")
    }
}
