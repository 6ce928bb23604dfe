//! The per-partition series in Prometheus's text format, written a chunk at a time as the scraper reads.

use std::fmt::{self, Write};
use std::iter;

use crate::cluster::PartitionFigures;

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A chunk ends with the line that takes it past this size.
const CHUNK_BYTES: usize = 32 << 10;

struct Series {
    name: &'static str,
    kind: &'static str,
    help: &'static str,
    value: fn(&PartitionFigures) -> &dyn fmt::Display,
}

static SERIES: [Series; 8] = [
    Series {
        name: "klamm_partition_log_start_offset",
        kind: "gauge",
        help: "The first offset that can be read.",
        value: |figures| &figures.log_start_offset,
    },
    Series {
        name: "klamm_partition_log_end_offset",
        kind: "gauge",
        help: "The offset that the next record will get.",
        value: |figures| &figures.log_end_offset,
    },
    Series {
        name: "klamm_partition_high_watermark",
        kind: "gauge",
        help: "The offset up to which consumers may read.",
        value: |figures| &figures.high_watermark,
    },
    Series {
        name: "klamm_partition_size_bytes",
        kind: "gauge",
        help: "The bytes of the batches that the log holds.",
        value: |figures| &figures.size_bytes,
    },
    Series {
        name: "klamm_partition_records_in_total",
        kind: "counter",
        help: "Records appended.",
        value: |figures| &figures.records_in,
    },
    Series {
        name: "klamm_partition_batches_in_total",
        kind: "counter",
        help: "Batches appended.",
        value: |figures| &figures.batches_in,
    },
    Series {
        name: "klamm_partition_bytes_in_total",
        kind: "counter",
        help: "Bytes of the batches appended.",
        value: |figures| &figures.bytes_in,
    },
    Series {
        name: "klamm_partition_bytes_out_total",
        kind: "counter",
        help: "Bytes of the batches sent in Fetch replies.",
        value: |figures| &figures.bytes_out,
    },
];

/// The format wants all lines of a series together, so `partitions` is walked once for each.
pub(super) fn chunks<I>(partitions: impl Fn() -> I) -> impl Iterator<Item = String>
where
    I: Iterator<Item = PartitionFigures>,
{
    let mut lines = SERIES.iter().flat_map(move |series| {
        iter::once(Line::Head(series)).chain(partitions().map(move |figures| Line::Sample(series, figures)))
    });
    iter::from_fn(move || {
        let mut chunk = String::new();
        while chunk.len() < CHUNK_BYTES
            && let Some(line) = lines.next()
        {
            writeln!(chunk, "{line}").expect("a string takes any text");
        }
        (!chunk.is_empty()).then_some(chunk)
    })
}

enum Line {
    Head(&'static Series),
    Sample(&'static Series, PartitionFigures),
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Head(Series { name, kind, help, .. }) => write!(f, "# HELP {name} {help}\n# TYPE {name} {kind}"),
            Self::Sample(Series { name, value, .. }, figures @ PartitionFigures { node, topic, partition, .. }) => {
                let (topic, value) = (Label(topic), value(figures));
                write!(f, r#"{name}{{node="{node}",topic="{topic}",partition="{partition}"}} {value}"#)
            }
        }
    }
}

/// Text as the value of a label.
struct Label<'a>(&'a str);

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\\' | '"' => write!(f, "\\{character}"),
            '\n' => f.write_str("\\n"),
            _ => f.write_char(character),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_one_quoted_value() {
        assert_eq!(Label("a\"b\\c\nd").to_string(), r#"a\"b\\c\nd"#);
    }

    #[test]
    fn the_docs_list_every_series() {
        let page = include_str!("../../../docs/metrics.md");
        let listed: Vec<_> = page.lines().filter(|line| line.starts_with("| `klamm_")).collect();
        let rows = SERIES.iter().map(|Series { name, kind, help, .. }| format!("| `{name}` | {kind} | {help} |"));
        assert_eq!(listed, rows.collect::<Vec<_>>());
    }
}
