//! The gauges and sums in a client's report, which is OpenTelemetry's `MetricsData` in protobuf.

use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};
use prost::{DecodeError, Message};

use crate::stats::clipped;

/// Of one report, at all depths. Decoded, each takes some 80 bytes, and may have come from 2.
const MAX_MESSAGES: usize = 100_000;
/// The tags of the fields that are decoded as messages, from the report down to a point's attributes.
const NESTING: [&[u32]; 6] = [&[1], &[2], &[2], &[5, 7], &[1], &[7]];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Point {
    pub name: String,
    /// `KEY=VALUE` pairs between commas, in order of key.
    pub attributes: String,
    pub value: f64,
}

/// Whether decoding the report takes a bounded amount of memory. Finding out takes none.
pub(super) fn is_modest(report: &[u8]) -> Result<bool, DecodeError> {
    Ok(count_messages(report, &NESTING)? <= MAX_MESSAGES)
}

fn count_messages(mut message: &[u8], nesting: &[&[u32]]) -> Result<usize, DecodeError> {
    let Some((tags, deeper)) = nesting.split_first() else { return Ok(0) };
    let mut count = 0;
    while !message.is_empty() {
        let (tag, wire_type) = decode_key(&mut message)?;
        let from = message;
        skip_field(wire_type, tag, &mut message, DecodeContext::default())?;
        if wire_type == WireType::LengthDelimited && tags.contains(&tag) {
            let mut field = &from[..from.len() - message.len()];
            prost::decode_length_delimiter(&mut field)?;
            count += 1 + count_messages(field, deeper)?;
        }
    }
    Ok(count)
}

/// In the order of the report. Java sends NaN for an average of nothing, which is left out.
pub(super) fn points(report: &[u8]) -> Result<impl Iterator<Item = Point> + use<>, DecodeError> {
    let metrics = MetricsData::decode(report)?.resources.into_iter().flat_map(|it| it.scopes).flat_map(|it| it.metrics);
    Ok(metrics.flat_map(|Metric { name, gauge, sum }| {
        gauge.into_iter().chain(sum).flat_map(|it| it.points).filter_map(move |point| {
            let value = point.double.or(point.integer.map(|it| it as f64)).filter(|value| value.is_finite())?;
            Some(Point { name: clipped(&name).into(), attributes: spelled(point.attributes), value })
        })
    }))
}

fn spelled(mut attributes: Vec<Attribute>) -> String {
    attributes.sort_by(|left, right| left.key.cmp(&right.key));
    let pair = |Attribute { key, value }| {
        let AnyValue { text, integer } = value.unwrap_or_default();
        format!("{key}={}", text.or(integer.map(|it| it.to_string())).unwrap_or_default())
    };
    clipped(&attributes.into_iter().map(pair).collect::<Vec<_>>().join(",")).into()
}

#[derive(Message)]
struct MetricsData {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<ResourceMetrics>,
}

#[derive(Message)]
struct ResourceMetrics {
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<ScopeMetrics>,
}

#[derive(Message)]
struct ScopeMetrics {
    #[prost(message, repeated, tag = "2")]
    metrics: Vec<Metric>,
}

#[derive(Message)]
struct Metric {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, tag = "5")]
    gauge: Option<DataPoints>,
    #[prost(message, tag = "7")]
    sum: Option<DataPoints>,
}

#[derive(Message)]
struct DataPoints {
    #[prost(message, repeated, tag = "1")]
    points: Vec<DataPoint>,
}

#[derive(Message)]
struct DataPoint {
    #[prost(double, optional, tag = "4")]
    double: Option<f64>,
    #[prost(sfixed64, optional, tag = "6")]
    integer: Option<i64>,
    #[prost(message, repeated, tag = "7")]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, tag = "2")]
    value: Option<AnyValue>,
}

#[derive(Message)]
struct AnyValue {
    #[prost(string, optional, tag = "1")]
    text: Option<String>,
    #[prost(int64, optional, tag = "3")]
    integer: Option<i64>,
}

/// A report of gauges, each with at most one attribute.
#[cfg(test)]
pub(super) fn report<'a>(points: impl IntoIterator<Item = (&'a str, Option<(&'a str, &'a str)>, f64)>) -> Vec<u8> {
    let metrics = points.into_iter().map(|(name, attribute, value)| {
        let attributes = attribute.into_iter().map(|(key, text)| Attribute {
            key: key.into(),
            value: Some(AnyValue { text: Some(text.into()), integer: None }),
        });
        let point = DataPoint { double: Some(value), integer: None, attributes: attributes.collect() };
        Metric { name: name.into(), gauge: Some(DataPoints { points: vec![point] }), sum: None }
    });
    let scopes = vec![ScopeMetrics { metrics: metrics.collect() }];
    MetricsData { resources: vec![ResourceMetrics { scopes }] }.encode_to_vec()
}
