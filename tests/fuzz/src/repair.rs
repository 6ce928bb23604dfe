//! Makes the checksums of a mutated file right again, so that the mutation reaches the code behind them.

use klamm_protocol::records::BatchHeader;
use klamm_storage::format::{FRAME_BYTES, FileKind, frame, framed_len};

/// Batches, one after the other.
pub(crate) fn batches(mut bytes: &mut [u8]) {
    while let Ok(mut header) = BatchHeader::parse(bytes) {
        // A batch that claims too much is shortened to what there is.
        let (batch, rest) = bytes.split_at_mut(header.size_bytes().min(bytes.len()));
        header.seal(&batch[BatchHeader::LEN..]);
        batch[..BatchHeader::LEN].copy_from_slice(&header.to_bytes());
        bytes = rest;
    }
}

/// A file of framed records, up to the first that is empty. `mend` gets each with the position of its frame.
pub(crate) fn frames(file: &mut [u8], mut mend: impl FnMut(usize, &mut [u8])) {
    let mut position = FileKind::HEADER_BYTES;
    while let Some(len) = file.get(position..).and_then(framed_len).filter(|&len| len > FRAME_BYTES) {
        let end = file.len().min(position + len);
        let Some((head, record)) = file[position..end].split_at_mut_checked(FRAME_BYTES) else { return };
        mend(position, record);
        head.copy_from_slice(&frame(&[record]));
        position = end;
    }
}

/// A segment's index.
pub(crate) fn marks(file: &mut [u8]) {
    const MARK_BYTES: usize = 20;
    for entry in file.get_mut(FileKind::HEADER_BYTES..).unwrap_or_default().chunks_exact_mut(MARK_BYTES + 4) {
        let (mark, crc) = entry.split_at_mut(MARK_BYTES);
        crc.copy_from_slice(&crc32c::crc32c(mark).to_be_bytes());
    }
}
