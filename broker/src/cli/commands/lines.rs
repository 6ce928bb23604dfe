//! The lines of a file as people save them: with any line ends, a byte order mark, blank lines, or no last newline.

use std::io::{self, BufRead, Read};
use std::mem;

use bytes::{Bytes, BytesMut};
use encoding_rs_io::DecodeReaderBytesBuilder;

const READ_BYTES: usize = 64 << 10;
/// Above the largest request that a broker takes by default.
const MAX_LINE_BYTES: usize = 128 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Line {
    /// From 1, as an editor counts.
    pub number: u64,
    pub text: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum LinesError {
    #[error("it is longer than {} MiB", MAX_LINE_BYTES >> 20)]
    TooLong { number: u64 },
    #[error("cannot read standard input: {0}")]
    Read(io::Error),
}

/// Drops a byte order mark, and turns UTF-16 that has one into UTF-8. It waits for the first byte.
pub(super) fn decoded(mut source: impl BufRead + 'static) -> Result<Box<dyn Read>, LinesError> {
    // The decoder waits for three bytes, and so would hold back a short first line.
    Ok(match source.fill_buf().map_err(LinesError::Read)?.first() {
        None => Box::new(io::empty()),
        Some(0xef..) => Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)),
        Some(_) => Box::new(source),
    })
}

/// Gives at each step the lines that one read has completed, without the blank ones.
pub(super) struct Lines<R> {
    source: Option<R>,
    /// The line that has begun.
    partial: BytesMut,
    ended: u64,
    is_after_return: bool,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source: Some(source), partial: BytesMut::new(), ended: 0, is_after_return: false }
    }

    fn split(&mut self, bytes: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let is_after_return = mem::replace(&mut self.is_after_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if is_after_return => {}
                [text @ .., b'\n' | b'\r'] => {
                    self.partial.extend_from_slice(text);
                    lines.extend(self.end_line());
                }
                text => self.partial.extend_from_slice(text),
            }
        }
        lines
    }

    fn end_line(&mut self) -> Option<Line> {
        self.ended += 1;
        let text = self.partial.split().freeze();
        (!text.trim_ascii().is_empty()).then_some(Line { number: self.ended, text })
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = Result<Vec<Line>, LinesError>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut source, mut buffer) = (self.source.take()?, [0; READ_BYTES]);
        if self.partial.len() > MAX_LINE_BYTES {
            return Some(Err(LinesError::TooLong { number: self.ended + 1 }));
        }
        let len = match source.read(&mut buffer) {
            Ok(0) => return Some(Ok(self.end_line().into_iter().collect())),
            Ok(len) => len,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => 0,
            Err(cause) => return Some(Err(LinesError::Read(cause))),
        };
        self.source = Some(source);
        Some(Ok(self.split(&buffer[..len])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_their_numbers_do_not_depend_on_where_a_read_ends() {
        let text = b"one\r\n\r\n \t\n two \rthree\n\rfour";
        let expected = [(1, "one"), (4, " two "), (5, "three"), (7, "four")];
        let expected = expected.map(|(number, text)| Line { number, text: text.into() });
        for place in 0..=text.len() {
            let lines: Vec<_> = Lines::new(text[..place].chain(&text[place..])).flat_map(Result::unwrap).collect();
            assert_eq!(lines, expected, "{place}");
        }
    }
}
