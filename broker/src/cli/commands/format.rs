//! How a line of input becomes a record.

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use clap::Args;
use klamm_protocol::PartitionIndex;
use klamm_protocol::records::RecordHeader;

use super::partition_index;
use crate::cli::pair::key_and_value;
use crate::client::Draft;

#[derive(Debug, Args)]
pub(super) struct Format {
    /// The key of every record
    #[arg(short, long, conflicts_with_all = ["json", "key_separator"])]
    key: Option<String>,
    /// Each line is a key, this text, and a value; \t is a tab
    #[arg(short = 'K', long, value_name = "TEXT", value_parser = separator, conflicts_with = "json")]
    key_separator: Option<String>,
    /// A header for every record; repeatable
    #[arg(short = 'H', long = "header", value_name = "KEY=VALUE", value_parser = key_and_value)]
    headers: Vec<(String, String)>,
    /// The partition of every record [default: the one that its JSON names, or that Java would choose for its key]
    #[arg(short, long, value_name = "N", value_parser = partition_index)]
    pub partition: Option<PartitionIndex>,
    /// Pass over the partitions that the JSON names, as for a topic with another number of them
    #[arg(long, requires = "json", conflicts_with = "partition")]
    repartition: bool,
}

pub(super) fn separator(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it cannot be empty") } else { Ok(text.replace("\\t", "\t")) }
}

impl Format {
    pub(super) fn draft(&self, line: Bytes, is_json: bool) -> Result<Draft> {
        let mut draft = if is_json { from_json(&line)? } else { self.split(line)? };
        draft.partition = self.partition.or(draft.partition.filter(|_| !self.repartition));
        let headers = self.headers.iter().cloned();
        draft.headers.extend(headers.map(|(key, value)| RecordHeader { key: key.into(), value: Some(value.into()) }));
        Ok(draft)
    }

    fn split(&self, line: Bytes) -> Result<Draft> {
        let Some(separator) = &self.key_separator else {
            return Ok(Draft { key: self.key.clone().map(Bytes::from), value: Some(line), ..Draft::default() });
        };
        let place = line.windows(separator.len()).position(|window| window == separator.as_bytes());
        let place = place.with_context(|| format!("it has no {separator:?} to end its key"))?;
        let (key, value) = (line.slice(..place), line.slice(place + separator.len()..));
        Ok(Draft { key: Some(key), value: Some(value), ..Draft::default() })
    }
}

fn from_json(line: &[u8]) -> Result<Draft> {
    const SHAPE: &str = r#"each line is one whole object, such as {"key": "k", "value": "v"}"#;
    // An array would be taken for the fields in their order.
    ensure!(line.trim_ascii_start().starts_with(b"{"), "with --json, {SHAPE}");
    serde_json::from_slice(line).map_err(|error| {
        // Its own count of lines is always 1.
        let text = error.to_string().replace(" at line 1 column ", " at column ");
        match error.is_eof() {
            true => anyhow!("{text}; {SHAPE}"),
            false if text.starts_with("unknown field") => anyhow!("{text}; without --json, each line is a value"),
            false => anyhow!(text),
        }
    })
}
