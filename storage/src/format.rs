//! What klamm's own files have in common: a header that names their kind and version, and records framed by a CRC.

use std::io;

use thiserror::Error;

/// A kind of file, and the newest version of its format, which is the one that this build writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileKind {
    pub tag: [u8; 4],
    pub version: u16,
}

macro_rules! kinds {
    ($($name:ident = $tag:literal, $version:literal;)*) => {
        impl FileKind {
            $(pub const $name: Self = Self { tag: *$tag, version: $version };)*
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

// Those of the crates above are here too, so that a directory is judged before any of them writes to it.
kinds! {
    SHARED = b"shrd", 1;
    CHECKPOINT = b"ckpt", 1;
    MARKS = b"mark", 1;
    PRODUCERS = b"prod", 1;
    ABORTED = b"abrt", 1;
    QUORUM = b"raft", 1;
    LAST_RUN = b"lrun", 1;
}

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum HeaderError {
    /// Also what a power loss can leave of a file that was never synced.
    #[error("its header is missing or damaged")]
    Damaged,
    #[error("it has format version {found}, and this klamm reads up to {known}: run the newer klamm that wrote it")]
    Newer { found: u16, known: u16 },
}

const MAGIC: &[u8; 6] = b"klamm\0";

impl FileKind {
    pub const HEADER_BYTES: usize = 16;

    pub fn in_version(self, version: u16) -> Self {
        Self { version, ..self }
    }

    /// The magic, the tag, the version and a CRC of them, which tells a newer version from a damaged one.
    pub fn header(self) -> [u8; Self::HEADER_BYTES] {
        let mut header = [0; Self::HEADER_BYTES];
        header[..6].copy_from_slice(MAGIC);
        header[6..10].copy_from_slice(&self.tag);
        header[10..12].copy_from_slice(&self.version.to_be_bytes());
        let crc = crc32c::crc32c(&header[..12]);
        header[12..].copy_from_slice(&crc.to_be_bytes());
        header
    }

    /// Checks the header at the start of `file`, and returns what follows it.
    pub fn strip_header(self, file: &[u8]) -> Result<&[u8], HeaderError> {
        let (header, rest) = file.split_first_chunk().ok_or(HeaderError::Damaged)?;
        let found = u16::from_be_bytes([file[10], file[11]]);
        if *header != self.in_version(found).header() {
            Err(HeaderError::Damaged)
        } else if found > self.version {
            Err(HeaderError::Newer { found, known: self.version })
        } else {
            Ok(rest)
        }
    }

    /// A whole file that holds one record.
    pub(crate) fn enclose(self, record: &[u8]) -> Vec<u8> {
        [&self.header()[..], &frame(&[record]), record].concat()
    }

    /// The record of such a file.
    pub(crate) fn disclose(self, file: &[u8]) -> io::Result<&[u8]> {
        Ok(split_framed(self.strip_header(file)?)?.0)
    }
}

impl From<HeaderError> for io::Error {
    fn from(error: HeaderError) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// The bytes before each record: its length, and a CRC of the length and the record. A run of zeros is no frame.
pub const FRAME_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum FrameError {
    #[error("a record is cut short")]
    Short,
    #[error("a record fails its CRC")]
    Crc,
}

impl From<FrameError> for io::Error {
    fn from(error: FrameError) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// The frame to write before a record made of `parts`, which together stay under 4 GiB.
pub fn frame(parts: &[&[u8]]) -> [u8; FRAME_BYTES] {
    let len = u32::try_from(parts.iter().map(|part| part.len()).sum::<usize>()).expect("a record is under 4 GiB");
    let crc = parts.iter().fold(crc32c::crc32c(&len.to_be_bytes()), |crc, part| crc32c::crc32c_append(crc, part));
    (u64::from(len) << 32 | u64::from(crc)).to_be_bytes()
}

/// Appends a frame and its record to `output`.
pub fn push_framed(output: &mut Vec<u8>, record: &[u8]) {
    output.extend_from_slice(&frame(&[record]));
    output.extend_from_slice(record);
}

/// The length that the frame at the start of `input` claims, its own bytes included.
pub fn framed_len(input: &[u8]) -> Option<usize> {
    input.first_chunk().map(|len| FRAME_BYTES + u32::from_be_bytes(*len) as usize)
}

/// Splits the first record off `input`, and returns it with what follows.
pub fn split_framed(input: &[u8]) -> Result<(&[u8], &[u8]), FrameError> {
    let (framed, rest) = framed_len(input).and_then(|len| input.split_at_checked(len)).ok_or(FrameError::Short)?;
    let (found, record) = framed.split_at(FRAME_BYTES);
    if found == frame(&[record]) { Ok((record, rest)) } else { Err(FrameError::Crc) }
}

/// An error that says that stored bytes are not what was written.
pub(crate) fn damage(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

/// Lays a struct out as the listed fields, in order. Fields that are not stored come from the expression after `..`.
///
/// A CRC proves only that bytes are as someone wrote them. What the code relies on goes in a method, named after `if`.
macro_rules! stored {
    ($name:ident { $($field:ident),* } $(if $is_sound:ident)? $(.. $rest:expr)?) => {
        impl klamm_protocol::wire::Wire for $name {
            fn encode(&self, writer: &mut klamm_protocol::wire::Writer) {
                $(writer.put(&{ self.$field });)*
            }

            fn decode(
                reader: &mut klamm_protocol::wire::Reader<'_>,
            ) -> Result<Self, klamm_protocol::wire::DecodeError> {
                let value = Self { $($field: reader.get()?,)* $(..$rest)? };
                $(if !value.$is_sound() {
                    let cause = concat!("a stored ", stringify!($name), " has impossible values");
                    return Err(klamm_protocol::wire::DecodeError::Invalid(cause));
                })?
                Ok(value)
            }
        }
    };
}
pub(crate) use stored;

#[cfg(test)]
mod tests {
    use super::*;

    const KIND: FileKind = FileKind { tag: *b"test", version: 2 };

    #[test]
    fn a_header_tells_newer_versions_from_damage() {
        assert_eq!(KIND.strip_header(&FileKind { version: 1, ..KIND }.header()), Ok(&[][..]));
        let mut newer = FileKind { version: 3, ..KIND }.header();
        assert_eq!(KIND.strip_header(&newer), Err(HeaderError::Newer { found: 3, known: 2 }));
        newer[11] = 4;
        assert_eq!(KIND.strip_header(&newer), Err(HeaderError::Damaged));
        assert_eq!(KIND.strip_header(&FileKind { tag: *b"else", ..KIND }.header()), Err(HeaderError::Damaged));
    }

    #[test]
    fn a_frame_notices_every_cut_and_every_flipped_byte() {
        let mut framed = Vec::new();
        push_framed(&mut framed, b"record");
        assert_eq!(split_framed(&framed), Ok((&b"record"[..], &[][..])));
        for position in 0..framed.len() {
            assert_eq!(split_framed(&framed[..position]), Err(FrameError::Short));
            let mut flipped = framed.clone();
            flipped[position] ^= 1;
            assert!(split_framed(&flipped).is_err());
        }
        assert_eq!(split_framed(&[0; 64]), Err(FrameError::Crc));
    }
}
