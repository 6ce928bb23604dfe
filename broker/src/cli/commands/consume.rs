//! `klamm consume`: prints a topic's records, and commits nothing.

use std::io;

use anyhow::Result;
use bytes::Bytes;
use clap::Args;
use indicatif::ProgressBar;
use klamm_protocol::PartitionIndex;

use super::format::separator;
use super::{Session, partition_index, progress};
use crate::cli::output::{self, Output};
use crate::client::{Isolation, Position, Reader, Record};

#[derive(Debug, Args)]
pub(in crate::cli) struct ConsumeArgs {
    topic: String,
    /// start, end, an offset, or a time such as 2025-03-01T14:30Z, 15m (ago) or @MILLISECONDS
    #[arg(long, value_name = "POSITION", default_value = "start", allow_hyphen_values = true)]
    from: Position,
    /// Stop before this position, or at the present end if that comes first [default: wait for new records]
    #[arg(long, value_name = "POSITION", allow_hyphen_values = true)]
    until: Option<Position>,
    /// Only this partition
    #[arg(short, long, value_name = "N", value_parser = partition_index)]
    partition: Option<PartitionIndex>,
    /// Stop after so many records
    #[arg(short = 'n', long, value_name = "N")]
    max_records: Option<u64>,
    /// Print each key, and this between it and the value; \t is a tab
    #[arg(short = 'K', long, value_name = "TEXT", value_parser = separator, conflicts_with = "json")]
    key_separator: Option<String>,
    /// Also the records of transactions that are open, or were aborted
    #[arg(long)]
    uncommitted: bool,
}

pub(super) async fn run(args: ConsumeArgs, session: &mut Session) -> Result<()> {
    let topic = session.kafka.topic(&args.topic, args.partition).await?;
    let isolation = if args.uncommitted { Isolation::Uncommitted } else { Isolation::Committed };
    let reader = Reader::open(&session.kafka, topic, args.from, args.until, isolation).await?;
    tokio::select! {
        outcome = copy(reader, &args, session) => outcome,
        closed = output::closed() => Err(closed.into()),
    }
}

async fn copy(mut reader: Reader, args: &ConsumeArgs, session: &mut Session) -> Result<()> {
    let (total, mut allowed) = (reader.remaining(), args.max_records.unwrap_or(u64::MAX));
    // The other end of a pipe may well write to the same terminal.
    let bar = match progress::file_length(io::stdout()).and(args.until) {
        Some(_) => progress::bar(Some(total), "{wide_bar} {human_pos} of {human_len} offsets, {eta} left")?,
        None => ProgressBar::hidden(),
    };
    while allowed > 0
        && let Some(records) = reader.next().await?
    {
        for record in records.iter().take(allowed.try_into().unwrap_or(usize::MAX)) {
            if session.is_json {
                session.output.json(record)?;
            } else {
                print(record, args.key_separator.as_deref(), &mut session.output)?;
            }
            allowed -= 1;
        }
        if !reader.is_ready() {
            session.output.flush()?;
            bar.set_position(total - reader.remaining());
        }
    }
    Ok(())
}

/// A null is that word, as from Kafka's console consumer.
fn print(record: &Record, key_separator: Option<&str>, output: &mut Output) -> Result<()> {
    let mut field = |bytes: &Option<Bytes>, end: &str| {
        output.data(bytes.as_deref().unwrap_or(b"null"))?;
        output.raw(end.as_bytes())
    };
    if let Some(separator) = key_separator {
        field(&record.key, separator)?;
    }
    field(&record.value, "\n")
}
