//! The window that a zstd frame asks for, which a decoder sets aside before it reads on.
//!
//! Levels over 19 and long mode ask for up to 128 MiB, even for a small batch. Yet no frame can refer further back than
//! it has decompressed, so within a limit on that, a window as wide as the limit gives the same bytes.

use std::borrow::Cow;
use std::io::{self, Cursor, Read, Write};

use zstd::zstd_safe::{MAGICNUMBER, find_frame_compressed_size, get_frame_content_size};

use super::BatchError;

const MAGIC: [u8; 4] = MAGICNUMBER.to_le_bytes();
/// Such a frame has no window of its own, and takes its size for one.
const SINGLE_SEGMENT: u8 = 1 << 5;
const WINDOW_POSITION: usize = 5;
/// What the levels up to `LAST_USUAL_LEVEL` need at most.
const USUAL_WINDOW_LOG: u32 = 23;
const LAST_USUAL_LEVEL: i32 = 19;
/// Consumers refuse more, so that is never narrowed.
const WIDEST_WINDOW_LOG: u32 = 27;

/// It is right for the first `max_bytes`.
pub(super) fn decoder(body: &[u8], max_bytes: usize) -> io::Result<impl Read> {
    let log = max_bytes.clamp(1 << USUAL_WINDOW_LOG, 1 << WIDEST_WINDOW_LOG).next_power_of_two().ilog2();
    let (mut narrowed, mut start) = (Cow::Borrowed(body), 0);
    while let Some(frame @ [_, ..]) = body.get(start..) {
        if matches!(get_frame_content_size(frame), Ok(Some(size)) if size > max_bytes as u64) {
            return Err(io::Error::other(BatchError::Oversized(max_bytes)));
        }
        if let Some(&[flags, window, ..]) = frame.strip_prefix(&MAGIC)
            && flags & SINGLE_SEGMENT == 0
            && (descriptor(log) + 1..=descriptor(WIDEST_WINDOW_LOG)).contains(&window)
        {
            narrowed.to_mut()[start + WINDOW_POSITION] = descriptor(log);
        }
        // The decoder names the damage.
        let Ok(len) = find_frame_compressed_size(frame) else { break };
        start += len;
    }
    let mut decoder = zstd::Decoder::with_buffer(Cursor::new(narrowed))?;
    decoder.window_log_max(log)?;
    Ok(decoder)
}

/// The compressor's tables follow its window. Left alone, the highest level takes over 700 MiB for any batch.
pub(super) fn compress(body: &[u8], level: i32) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), level)?;
    if level > LAST_USUAL_LEVEL {
        encoder.window_log(USUAL_WINDOW_LOG)?;
    }
    encoder.set_pledged_src_size(Some(body.len() as u64))?;
    encoder.include_contentsize(false)?;
    encoder.write_all(body)?;
    encoder.finish()
}

/// The byte that stands for a window of 2 to the power of `log`.
fn descriptor(log: u32) -> u8 {
    (log as u8 - 10) << 3
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As a client makes it that streams its records in long mode.
    fn long(body: &[u8], window_log: u32) -> Vec<u8> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.long_distance_matching(true).unwrap();
        encoder.window_log(window_log).unwrap();
        encoder.write_all(body).unwrap();
        encoder.finish().unwrap()
    }

    fn read(frames: &[u8], max_bytes: usize) -> Result<Vec<u8>, BatchError> {
        let mut body = Vec::new();
        decoder(frames, max_bytes)?.read_to_end(&mut body)?;
        Ok(body)
    }

    #[test]
    fn the_widest_window_is_read_within_any_limit_and_a_wider_one_within_none() {
        let [widest, wider] = [27, 28].map(|log| long(b"records", log));
        assert_eq!(widest[WINDOW_POSITION], descriptor(27));
        for max_bytes in [14, 32 << 20, usize::MAX] {
            assert_eq!(read(&widest.repeat(2), max_bytes).unwrap(), b"recordsrecords");
            assert!(matches!(read(&wider, max_bytes), Err(BatchError::Decompression(_))));
        }
    }

    #[test]
    fn a_narrowed_window_reaches_back_to_the_first_byte() {
        let noise: Vec<u8> = (0..10_000_u32).flat_map(|it| crc32c::crc32c(&it.to_be_bytes()).to_be_bytes()).collect();
        let body = [&noise[..], &vec![0; 9 << 20], &noise].concat();
        let frame = long(&body, 27);
        assert!(frame.len() < noise.len() * 3 / 2);
        assert!(read(&frame, body.len()).unwrap() == body);
    }

    #[test]
    fn a_frame_that_states_too_great_a_size_is_not_read() {
        assert_eq!(read(&zstd::bulk::compress(&[0; 1001], 1).unwrap(), 1000), Err(BatchError::Oversized(1000)));
    }

    #[test]
    fn the_highest_level_takes_a_window_no_wider_than_its_batch() {
        let frame = compress(&[0; 4096], 22).unwrap();
        assert_eq!(frame[WINDOW_POSITION], descriptor(12));
        assert_eq!(read(&frame, 4096).unwrap(), [0; 4096]);
    }
}
