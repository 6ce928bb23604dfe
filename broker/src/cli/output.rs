//! Standard output, on which other people's text cannot drive a terminal.

use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::os::fd::AsFd;
use std::{future, iter};

use anyhow::{Error, Result};
use serde::Serialize;
use tokio::io::Interest;
use tokio::net::unix::pipe;

const BUFFER_BYTES: usize = 64 << 10;
/// A longer cell pushes only its own row aside.
const MAX_COLUMN_WIDTH: usize = 72;

/// The reader of standard output has had enough, as `head` does. That is no failure.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub(super) struct ClosedPipe;

pub(super) struct Output {
    stdout: BufWriter<Stdout>,
    is_terminal: bool,
}

impl Output {
    pub(super) fn new() -> Self {
        Self { stdout: BufWriter::with_capacity(BUFFER_BYTES, io::stdout()), is_terminal: io::stdout().is_terminal() }
    }

    /// One line, whatever `text` holds.
    pub(super) fn line(&mut self, text: impl fmt::Display) -> Result<()> {
        writeln!(self.stdout, "{}", Escaped(&text.to_string())).map_err(failure)
    }

    /// One line of JSON. What a terminal needs escaped can only be in its strings, where the escapes mean the same.
    pub(super) fn json(&mut self, value: &impl Serialize) -> Result<()> {
        if self.is_terminal {
            return self.line(serde_json::to_string(value)?);
        }
        serde_json::to_writer(&mut self.stdout, value).map_err(|cause| failure(cause.into()))?;
        self.stdout.write_all(b"\n").map_err(failure)
    }

    /// Other people's bytes: as they are for a program, and with escapes for a terminal.
    pub(super) fn data(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.is_terminal {
            return self.raw(bytes);
        }
        let mut chunks = bytes.utf8_chunks();
        chunks
            .try_for_each(|it| write!(self.stdout, "{}{}", Escaped(it.valid()), it.invalid().escape_ascii()))
            .map_err(failure)
    }

    /// Bytes that are klamm's own, or its user's.
    pub(super) fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.stdout.write_all(bytes).map_err(failure)
    }

    /// It goes over `rows` twice, and so need not hold them. An empty cell shows as a dash.
    pub(super) fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl Iterator<Item = [String; N]> + Clone,
    ) -> Result<()> {
        let shown = |cell: String| if cell.is_empty() { "-".into() } else { Escaped(&cell).to_string() };
        let rows = iter::once(header.map(String::from)).chain(rows).map(|row| row.map(shown));
        let mut widths = [0; N];
        for row in rows.clone() {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().clamp(*width, MAX_COLUMN_WIDTH);
            }
        }
        for row in rows {
            let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            writeln!(self.stdout, "{}", cells.join("  ").trim_end()).map_err(failure)?;
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.stdout.flush().map_err(failure)
    }
}

/// Waits until the reader of a pipe has gone, which a program with nothing to write would not notice.
pub(super) async fn closed() -> ClosedPipe {
    // The checked way would make our own writes non-blocking.
    match io::stdout().as_fd().try_clone_to_owned().and_then(pipe::Sender::from_owned_fd_unchecked) {
        Ok(stdout) if stdout.ready(Interest::ERROR).await.is_ok_and(|ready| ready.is_error()) => ClosedPipe,
        _ => future::pending().await,
    }
}

fn failure(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => ClosedPipe.into(),
        _ => Error::new(cause).context("cannot write to standard output"),
    }
}

/// Text with JSON's escapes for control characters, and for those that reorder or break the line around them.
pub(super) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\n' => f.write_str("\\n"),
            '\r' => f.write_str("\\r"),
            '\t' => f.write_str("\\t"),
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                write!(f, "\\u{:04x}", u32::from(character))
            }
            _ => f.write_char(character),
        })
    }
}
