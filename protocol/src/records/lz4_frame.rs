//! Where an lz4 frame ends. lz4_flex forgives what Java consumers do not: a missing end mark, a second frame, the legacy
//! format and linked blocks. Stored, such a batch would stop them for good.

use std::io::{self, Read};

const MAGIC: [u8; 4] = 0x184d_2204_u32.to_le_bytes();
const INDEPENDENT_BLOCKS: u8 = 1 << 5;
const BLOCK_CHECKSUMS: u8 = 1 << 4;
const CONTENT_SIZE: u8 = 1 << 3;
const CONTENT_CHECKSUM: u8 = 1 << 2;
const UNCOMPRESSED_BLOCK: u32 = 1 << 31;

/// The one frame that Kafka reads of `body`.
pub(super) fn first(body: &[u8]) -> io::Result<&[u8]> {
    let Some(([flags, ..], mut rest)) = body.strip_prefix(&MAGIC).and_then(<[u8]>::split_first_chunk::<3>) else {
        return Err(io::Error::other("it is not an lz4 frame"));
    };
    if flags & INDEPENDENT_BLOCKS == 0 {
        return Err(io::Error::other("its lz4 blocks depend on each other"));
    }
    let bytes_if = |flag, bytes| if flags & flag == 0 { 0 } else { bytes };
    let skip = |rest: &mut &[u8], bytes: usize| rest.split_off(..bytes).map(drop).ok_or(io::ErrorKind::UnexpectedEof);
    skip(&mut rest, bytes_if(CONTENT_SIZE, 8))?;
    loop {
        let mut size = [0; 4];
        rest.read_exact(&mut size)?;
        match u32::from_le_bytes(size) & !UNCOMPRESSED_BLOCK {
            0 => break skip(&mut rest, bytes_if(CONTENT_CHECKSUM, 4))?,
            size => skip(&mut rest, size as usize + bytes_if(BLOCK_CHECKSUMS, 4))?,
        }
    }
    Ok(&body[..body.len() - rest.len()])
}
