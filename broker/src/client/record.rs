//! A record that was read, one that is to be written, and the JSON that carries the first into the second without loss.

use std::ops::RangeInclusive;
use std::str;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use klamm_protocol::records::RecordHeader;
use klamm_protocol::{Offset, PartitionIndex, Timestamp};
use serde::de::IgnoredAny;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// In JSON, a `key` or `value` that is not UTF-8 gives way to `key_base64` or `value_base64`, in headers too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Record {
    pub partition: PartitionIndex,
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub key: Option<Bytes>,
    pub value: Option<Bytes>,
    pub headers: Vec<RecordHeader>,
}

/// It reads a [`Record`]'s JSON, of which only the value is needed. A key or value that is no string is taken as it is spelled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "DraftJson")]
pub(crate) struct Draft {
    /// Without one, the key decides.
    pub partition: Option<PartitionIndex>,
    /// Without one, the time of writing.
    pub timestamp: Option<Timestamp>,
    pub key: Option<Bytes>,
    pub value: Option<Bytes>,
    pub headers: Vec<RecordHeader>,
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("partition", &self.partition.0)?;
        map.serialize_entry("offset", &self.offset.0)?;
        map.serialize_entry("timestamp", &self.timestamp.0)?;
        put_pair(&mut map, self.key.as_ref(), self.value.as_ref())?;
        map.serialize_entry("headers", &self.headers.iter().map(Header).collect::<Vec<_>>())?;
        map.end()
    }
}

struct Header<'a>(&'a RecordHeader);

impl Serialize for Header<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        put_pair(&mut map, Some(&self.0.key), self.0.value.as_ref())?;
        map.end()
    }
}

fn put_pair<M: SerializeMap>(map: &mut M, key: Option<&Bytes>, value: Option<&Bytes>) -> Result<(), M::Error> {
    for (text_name, binary_name, bytes) in [("key", "key_base64", key), ("value", "value_base64", value)] {
        match bytes.map(|bytes| str::from_utf8(bytes).map_err(|_| STANDARD.encode(bytes))).transpose() {
            Ok(text) => map.serialize_entry(text_name, &text)?,
            Err(base64) => map.serialize_entry(binary_name, &base64)?,
        }
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a record, such as {"key": "k", "value": "v"}"#)]
struct DraftJson {
    partition: Option<Value>,
    #[serde(rename = "offset")]
    _offset: Option<IgnoredAny>,
    timestamp: Option<Value>,
    key: Option<Box<RawValue>>,
    key_base64: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    value: Option<Box<RawValue>>,
    value_base64: Option<String>,
    headers: Option<Vec<HeaderJson>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a header, such as {"key": "k", "value": "v"}"#)]
struct HeaderJson {
    key: Option<Box<RawValue>>,
    key_base64: Option<String>,
    value: Option<Box<RawValue>>,
    value_base64: Option<String>,
}

/// A null value deletes its key from a compacted topic, so it must be said, and not merely left out.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Box::deserialize(deserializer).map(Some)
}

impl TryFrom<DraftJson> for Draft {
    type Error = String;

    fn try_from(json: DraftJson) -> Result<Self, String> {
        if json.value.is_none() && json.value_base64.is_none() {
            return Err(r#"a record needs a "value", which may be null"#.into());
        }
        let partition = number("partition", json.partition, 0..=i32::MAX.into(), "a whole number from 0")?;
        let timestamp = number("timestamp", json.timestamp, -1..=i64::MAX, "whole milliseconds since 1970")?;
        Ok(Self {
            partition: partition.map(|index| PartitionIndex(index as i32)),
            timestamp: timestamp.map(Timestamp),
            key: field("key", json.key, json.key_base64)?,
            value: field("value", json.value, json.value_base64)?,
            headers: json.headers.into_iter().flatten().map(header).collect::<Result<_, _>>()?,
        })
    }
}

/// Data frames write whole numbers as `1.0`, in a column that has nulls.
fn number(name: &str, json: Option<Value>, range: RangeInclusive<i64>, expected: &str) -> Result<Option<i64>, String> {
    let Some(json) = json else { return Ok(None) };
    let whole = json.as_i64().or_else(|| json.to_string().strip_suffix(".0")?.parse().ok());
    let wrong = || format!(r#""{name}" must be {expected}, not {:.40}"#, json.to_string());
    whole.filter(|whole| range.contains(whole)).map(Some).ok_or_else(wrong)
}

fn header(json: HeaderJson) -> Result<RecordHeader, String> {
    let key = field("key", json.key, json.key_base64)?.ok_or(r#"a header needs a "key""#)?;
    Ok(RecordHeader { key, value: field("value", json.value, json.value_base64)? })
}

fn field(name: &str, json: Option<Box<RawValue>>, base64: Option<String>) -> Result<Option<Bytes>, String> {
    let bytes = match (json.as_deref().map(RawValue::get).filter(|json| *json != "null"), base64) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => return Err(format!(r#"both "{name}" and "{name}_base64" are given"#)),
        (None, Some(base64)) => {
            STANDARD.decode(base64).map_err(|cause| format!(r#""{name}_base64" is not base64: {cause}"#))?
        }
        (Some(json), None) if json.starts_with('"') => serde_json::from_str::<String>(json)
            .map_err(|_| format!(r#""{name}" holds half of a surrogate pair"#))?
            .into(),
        (Some(json), None) => json.into(),
    };
    Ok(Some(bytes.into()))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;

    fn bytes() -> impl Strategy<Value = Bytes> {
        prop_oneof![
            vec(any::<u8>(), 0..8).prop_map(Bytes::from),
            any::<String>().prop_map(Bytes::from),
            Just("null".into())
        ]
    }

    proptest! {
        #[test]
        fn json_loses_nothing(
            key in option::of(bytes()),
            value in option::of(bytes()),
            headers in vec((bytes(), option::of(bytes())), 0..3),
            timestamp in (-1..=i64::MAX).prop_map(Timestamp),
        ) {
            let headers = headers.into_iter().map(|(key, value)| RecordHeader { key, value }).collect();
            let record = Record { partition: PartitionIndex(3), offset: Offset(7), timestamp, key, value, headers };
            let read: Draft = serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap();
            let Record { partition, key, value, headers, .. } = record;
            prop_assert_eq!(read, Draft { partition: Some(partition), timestamp: Some(timestamp), key, value, headers });
        }
    }
}
