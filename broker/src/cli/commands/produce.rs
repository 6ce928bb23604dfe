//! `klamm produce`: writes a record for each line of standard input.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use clap::Args;
use indicatif::ProgressBar;
use serde_json::json;
use tokio::sync::mpsc::{self, Receiver};
use tokio::time::{Instant, timeout_at};

use super::format::Format;
use super::lines::{Line, Lines, LinesError, decoded};
use super::{Session, cell, counted, progress};
use crate::cli::codec::Codec;
use crate::cli::process::StopSignals;
use crate::client::{Missing, Writer};

/// How long a record waits for others while the input is slow.
const LINGER: Duration = Duration::from_millis(50);
/// Reads that may wait while a batch is on its way. Few, since each can end a very long line.
const READS_AHEAD: usize = 4;

#[derive(Debug, Args)]
pub(in crate::cli) struct ProduceArgs {
    topic: String,
    #[command(flatten)]
    format: Format,
    /// How batches are compressed
    #[arg(short = 'z', long, value_name = "CODEC", default_value = "none")]
    compression: Codec,
}

/// The line that is to blame for a failure.
#[derive(Debug, thiserror::Error)]
#[error("line {0}")]
pub(in crate::cli) struct BadLine(u64);

type Input = Receiver<Result<Vec<Line>, LinesError>>;

/// Moves lines to a topic.
struct Pump {
    writer: Writer,
    format: Format,
    is_json: bool,
    /// The number of the line that was taken last.
    line: u64,
}

pub(super) async fn run(args: ProduceArgs, session: &mut Session) -> Result<()> {
    let ProduceArgs { topic: name, format, compression } = args;
    let topic = session.kafka.topic_to_write(&name).await?;
    format.partition.map(|index| topic.partition(index)).transpose()?;
    let writer = Writer::open(&session.kafka, topic, compression.into()).await?;
    let mut pump = Pump { writer, format, is_json: session.is_json, line: 0 };
    let mut signals = StopSignals::catch().context("cannot catch signals")?;
    let bar = progress_bar()?;
    let input = read_stdin(bar.clone()).context("cannot start a thread")?;
    let outcome = tokio::select! {
        outcome = pump.run(input) => outcome,
        signal = signals.next() => Err(anyhow!("stopped by {signal}")),
    };
    bar.finish_and_clear();
    outcome.map_err(|failure| pump.account_for(failure))?;
    let (written, last) = (pump.writer.written(), pump.writer.last_written());
    let place = last.filter(|_| written == 1).map(|(index, offset)| format!(", partition {index}, offset {offset}"));
    let text = format!("Wrote {} to {name}{}.", counted(written, "record"), cell(place));
    session.tell(&json!({"topic": name, "written": written}), text)
}

fn progress_bar() -> Result<ProgressBar> {
    match progress::file_length(io::stdin()) {
        _ if io::stdin().is_terminal() => Ok(ProgressBar::hidden()),
        None => progress::bar(None, "{spinner} {bytes} read, {bytes_per_sec}"),
        length => progress::bar(length, "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
    }
}

/// On a thread that nothing waits for, since a read cannot be cancelled.
fn read_stdin(bar: ProgressBar) -> io::Result<Input> {
    let (sender, input) = mpsc::channel(READS_AHEAD);
    let send = move |read| sender.blocking_send(read).is_ok();
    let read = move || match decoded(bar.wrap_read(io::stdin().lock())) {
        Ok(source) => Lines::new(source).all(send),
        Err(fault) => send(Err(fault)),
    };
    thread::Builder::new().name("stdin".into()).spawn(read).map(|_| input)
}

impl Pump {
    async fn run(&mut self, mut input: Input) -> Result<()> {
        let fault = 'reading: loop {
            let Some(mut read) = input.recv().await else { return Ok(()) };
            let deadline = Instant::now() + LINGER;
            // Input that is at hand is taken past the deadline too, and the writer sends whenever it has much.
            loop {
                if let Some(fault) = self.take(read).await? {
                    break 'reading fault;
                }
                let Ok(Some(next)) = timeout_at(deadline, input.recv()).await else { break };
                read = next;
            }
            self.writer.flush().await?;
        };
        // All before a fault is written, so that the user can go on from its line.
        self.writer.flush().await.and(Err(fault))
    }

    /// Gives the first fault in the input, and fails if the writer does.
    async fn take(&mut self, read: Result<Vec<Line>, LinesError>) -> Result<Option<Error>> {
        let lines = match read {
            Ok(lines) => lines,
            Err(fault @ LinesError::TooLong { number }) => return Ok(Some(Error::new(fault).context(BadLine(number)))),
            Err(fault) => return Ok(Some(fault.into())),
        };
        for Line { number, text } in lines {
            self.line = number;
            match self.format.draft(text, self.is_json) {
                Ok(draft) => self.writer.push(number, draft).await?,
                Err(fault) => return Ok(Some(fault.context(BadLine(number)))),
            }
        }
        Ok(None)
    }

    /// Adds what became of the input.
    fn account_for(&self, failure: Error) -> Error {
        let culprit = self.writer.culprit();
        let failure = match culprit {
            Some(number) if failure.is::<Missing>() => {
                anyhow!("{failure}; give the topic more partitions, or use --repartition").context(BadLine(number))
            }
            Some(number) => failure.context(BadLine(number)),
            None => failure,
        };
        let written = counted(self.writer.written(), "record");
        let is_refused_alone = |first| culprit == Some(first) && first == self.line;
        let account = match self.writer.first_unacknowledged().filter(|&first| !is_refused_alone(first)) {
            Some(first) => format!("wrote at least {written}, and is unsure from line {first} on"),
            None if failure.is::<BadLine>() => format!("wrote {written}, and then stopped"),
            None => format!("wrote {written}, and nothing from line {} on", self.line + 1),
        };
        failure.context(account)
    }
}
