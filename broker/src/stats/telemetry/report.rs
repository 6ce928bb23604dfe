//! What one push says: the producer's figures that matter most, and whatever else was subscribed to.

use klamm_protocol::ErrorCode;
use serde::Serialize;

use super::otlp::{self, Point};

const PRODUCER_PREFIX: &str = "org.apache.kafka.producer.";
/// Of one push. A Java producer has about 100, and 10 more for each topic and each broker.
const MAX_POINTS: usize = 5_000;

macro_rules! reported {
    ($($field:ident: $name:literal,)*) => {
        /// A producer as it sees itself. Java's own names are in JSON, and its own units everywhere.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub(crate) struct Reported {
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<f64>,)*
        }

        impl Reported {
            pub(super) fn metric_names() -> impl Iterator<Item = String> {
                [$($name),*].into_iter().map(|name| format!("{PRODUCER_PREFIX}{name}"))
            }

            pub(super) fn count(&self) -> usize {
                [$(self.$field),*].iter().flatten().count()
            }

            fn field(&mut self, metric_name: &str) -> Option<&mut Option<f64>> {
                match metric_name.strip_prefix(PRODUCER_PREFIX)? {
                    $($name => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

reported! {
    batch_size_avg: "batch.size.avg",
    records_per_request_avg: "records.per.request.avg",
    record_size_avg: "record.size.avg",
    buffer_available_bytes: "buffer.available.bytes",
    buffer_total_bytes: "buffer.total.bytes",
    record_queue_time_avg: "record.queue.time.avg",
    request_rate: "request.rate",
    requests_in_flight: "requests.in.flight",
    request_latency_avg: "request.latency.avg",
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(super) reported: Reported,
    /// In order, and each once, as a scrape must have them.
    pub(super) others: Vec<Point>,
    pub(super) dropped: usize,
}

impl Report {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, ErrorCode> {
        if !otlp::is_modest(bytes).map_err(|_| ErrorCode::INVALID_RECORD)? {
            return Err(ErrorCode::TELEMETRY_TOO_LARGE);
        }
        let mut report = Self::default();
        for point in otlp::points(bytes).map_err(|_| ErrorCode::INVALID_RECORD)? {
            match report.reported.field(&point.name).filter(|_| point.attributes.is_empty()) {
                Some(field) => *field = Some(point.value),
                None if report.others.len() < MAX_POINTS => report.others.push(point),
                None => report.dropped += 1,
            }
        }
        report.others.sort_by(|left, right| (&left.name, &left.attributes).cmp(&(&right.name, &right.attributes)));
        report.others.dedup_by(|left, right| (&left.name, &left.attributes) == (&right.name, &right.attributes));
        Ok(report)
    }
}
