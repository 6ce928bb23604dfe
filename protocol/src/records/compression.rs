//! The four codecs, in the framings that clients use.

use std::io::{self, BufRead, BufReader, Read, Write};

use super::{BatchError, lz4_frame, zstd_frame};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None = 0,
    Gzip = 1,
    Snappy = 2,
    Lz4 = 3,
    Zstd = 4,
}

impl From<io::Error> for BatchError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::Decompression(error.to_string()))
    }
}

/// Kafka takes the fast compressor at its default level, and the thorough one at every other.
const LZ4_DEFAULT_LEVEL: i32 = 9;
const LZ4_FIRST_THOROUGH_LEVEL: i32 = 3;

impl Compression {
    /// In the order of their ids.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    /// What it sets aside for a window or a block is in proportion to `max_bytes`, whatever the body claims.
    pub(super) fn decoder(self, body: &[u8], max_bytes: usize) -> io::Result<Box<dyn BufRead + '_>> {
        Ok(match self {
            Self::None => Box::new(body),
            Self::Gzip => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(body))),
            Self::Snappy => Box::new(BufReader::new(SnappyDecoder::new(body, max_bytes))),
            Self::Lz4 => Box::new(lz4_flex::frame::FrameDecoder::new(lz4_frame::first(body)?)),
            Self::Zstd => Box::new(BufReader::new(zstd_frame::decoder(body, max_bytes)?)),
        })
    }

    /// Snappy has no levels.
    pub(super) fn compress(self, body: Vec<u8>, level: Option<i32>) -> Vec<u8> {
        self.try_compress(body, level).expect("compressing into memory does not fail")
    }

    fn try_compress(self, body: Vec<u8>, level: Option<i32>) -> io::Result<Vec<u8>> {
        match self {
            Self::None => Ok(body),
            Self::Gzip => {
                let level = level.and_then(|level| level.try_into().ok()).map(flate2::Compression::new);
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level.unwrap_or_default());
                encoder.write_all(&body)?;
                encoder.finish()
            }
            Self::Snappy => Ok(snap::raw::Encoder::new().compress_vec(&body)?),
            Self::Lz4 => {
                let mut encoder = lz4::EncoderBuilder::new()
                    .level(
                        level
                            .filter(|&level| level != LZ4_DEFAULT_LEVEL)
                            .map_or(0, |level| level.max(LZ4_FIRST_THOROUGH_LEVEL) as u32),
                    )
                    .block_size(lz4::BlockSize::Max64KB)
                    .block_mode(lz4::BlockMode::Independent)
                    .block_checksum(lz4::liblz4::BlockChecksum::NoBlockChecksum)
                    .checksum(lz4::ContentChecksum::NoChecksum)
                    .build(Vec::new())?;
                encoder.write_all(&body)?;
                let (compressed, finished) = encoder.finish();
                finished.map(|()| compressed)
            }
            Self::Zstd => zstd_frame::compress(&body, level.unwrap_or(zstd::DEFAULT_COMPRESSION_LEVEL)),
        }
    }
}

/// Java's framing: this magic, two int32 versions, then blocks behind their sizes. Other clients send one bare block.
const SNAPPY_JAVA_MAGIC: &[u8] = b"\x82SNAPPY\0";
const SNAPPY_JAVA_HEADER_LEN: usize = 16;
/// Snappy's best is 64 bytes out of 3, so a block that claims more than this is lying.
const SNAPPY_MAX_RATIO: usize = 22;

struct SnappyDecoder<'a> {
    rest: &'a [u8],
    framed: bool,
    max_bytes: usize,
    block: io::Cursor<Vec<u8>>,
}

impl<'a> SnappyDecoder<'a> {
    fn new(body: &'a [u8], max_bytes: usize) -> Self {
        let blocks = body.get(SNAPPY_JAVA_HEADER_LEN..).filter(|_| body.starts_with(SNAPPY_JAVA_MAGIC));
        Self { rest: blocks.unwrap_or(body), framed: blocks.is_some(), max_bytes, block: io::Cursor::default() }
    }

    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let mut len = self.rest.len();
        if self.framed {
            let mut size = [0; 4];
            self.rest.read_exact(&mut size)?;
            len = u32::from_be_bytes(size) as usize;
        }
        let block = self.rest.split_off(..len).ok_or(io::ErrorKind::UnexpectedEof)?;
        let claimed = snap::raw::decompress_len(block)?;
        if claimed > block.len().saturating_mul(SNAPPY_MAX_RATIO) {
            return Err(io::Error::other("a snappy block claims more bytes than it can hold"));
        }
        if claimed > self.max_bytes {
            return Err(io::Error::other(BatchError::Oversized(self.max_bytes)));
        }
        Ok(snap::raw::Decoder::new().decompress_vec(block)?)
    }
}

impl Read for SnappyDecoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 && !self.rest.is_empty() {
            self.block = io::Cursor::new(self.next_block()?);
        }
        self.block.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_higher_level_gives_fewer_bytes_that_read_back_the_same() {
        let body: Vec<u8> = (0..20_000_u64).flat_map(|it| format!("{} ", it * it % 1009 % 211).into_bytes()).collect();
        for (codec, levels) in [(Compression::Gzip, [1, 9]), (Compression::Lz4, [9, 17]), (Compression::Zstd, [-5, 19])]
        {
            let [quick, thorough] = levels.map(|level| codec.compress(body.clone(), Some(level)));
            assert!(thorough.len() < quick.len(), "{codec:?}");
            let mut read = Vec::new();
            codec.decoder(&thorough, body.len()).unwrap().read_to_end(&mut read).unwrap();
            assert_eq!(read, body);
        }
    }
}
