//! The one file that holds a node's identity and a voter's state, as frames that are each written and synced as a whole.
//!
//! After the header come the frames, then a seal, then zeros. A frame's record opens with its own position in the file,
//! and a seal is a frame with nothing more. It is written once the frame before it has been synced, and the next frame
//! overwrites it. So a bad frame with any good one behind it was durable once, and is damage; a bad frame with none is
//! an append that was cut short, and that no one was told of.
//!
//! The zeros are room taken in advance. A failed append would end Raft, so a full disk has to show earlier.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use bytes::Bytes;
use klamm_storage::DataDir;
use klamm_storage::disk::{File, is_full};
use klamm_storage::format::{FRAME_BYTES, FileKind, frame, split_framed};

pub(super) const FILE_NAME: &str = "metadata.journal";
const KIND: FileKind = FileKind::QUORUM;
const SEAL_BYTES: usize = FRAME_BYTES + size_of::<u64>();
/// How much room is taken beyond what is needed.
const GROWTH_BYTES: usize = 32 << 10;

pub(super) struct Journal {
    dir: DataDir,
    file: Arc<dyn File>,
    /// Where the seal is.
    end: usize,
    size: usize,
}

pub(crate) enum CreateError {
    /// The disk is full, and the journal that was there is as it was.
    NoRoom(io::Error),
    /// There is no telling which journal a restart will find.
    Broken(io::Error),
}

impl From<CreateError> for io::Error {
    fn from((CreateError::NoRoom(error) | CreateError::Broken(error)): CreateError) -> Self {
        error
    }
}

/// A journal that has been read, and not yet touched.
pub(super) struct Found {
    journal: Journal,
    /// At least one.
    pub(super) frames: Vec<Bytes>,
    /// What follows the last frame.
    tail: Bytes,
}

impl Journal {
    /// Makes a journal of one frame, which atomically replaces any other.
    pub(super) fn create(dir: &DataDir, content: &[u8]) -> Result<Self, CreateError> {
        let end = FileKind::HEADER_BYTES + SEAL_BYTES + content.len();
        let head = head(FileKind::HEADER_BYTES, content);
        let mut written = false;
        let replaced = dir.replace_with(FILE_NAME, |file| {
            file.write_at(&[&KIND.header(), &head, content, &seal(end), &[0; GROWTH_BYTES]], 0)
                .inspect(|()| written = true)
        });
        match replaced {
            Ok(file) => Ok(Self { dir: dir.clone(), file, end, size: end + SEAL_BYTES + GROWTH_BYTES }),
            Err(error) if is_full(&error) && !written => Err(CreateError::NoRoom(error)),
            Err(error) => Err(CreateError::Broken(error)),
        }
    }

    pub(super) fn find(dir: &DataDir) -> io::Result<Option<Found>> {
        let Some(file) = dir.open_file(FILE_NAME)? else { return Ok(None) };
        let bytes = file.read_all()?;
        KIND.strip_header(&bytes)?;
        let (mut frames, mut end) = (Vec::new(), FileKind::HEADER_BYTES);
        while let Some(content) = frame_at(&bytes, end).filter(|content| !content.is_empty()) {
            frames.push(bytes.slice_ref(content));
            end += SEAL_BYTES + content.len();
        }
        if frames.is_empty() || (end + 1..bytes.len()).any(|later| frame_at(&bytes, later).is_some()) {
            let message =
                format!("it is damaged at byte {end}, and was left as it is: restore the directory from a copy");
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        }
        Ok(Some(Found {
            journal: Self { dir: dir.clone(), file, end, size: bytes.len() },
            frames,
            tail: bytes.slice(end..),
        }))
    }

    pub(super) fn dir(&self) -> &DataDir {
        &self.dir
    }

    /// How much content a frame can have without the file growing.
    pub(super) fn room_bytes(&self) -> usize {
        self.size.saturating_sub(self.end + 2 * SEAL_BYTES)
    }

    /// Grows the file until there is this much room. A failure harms nothing.
    pub(super) fn make_room(&mut self, bytes: usize) -> io::Result<()> {
        if self.room_bytes() >= bytes {
            return Ok(());
        }
        match self.grow(bytes) {
            Err(error) if is_full(&error) => self.dir.release_reserve().and_then(|()| self.grow(bytes)),
            grown => grown,
        }
    }

    fn grow(&mut self, room_bytes: usize) -> io::Result<()> {
        let size = self.end + 2 * SEAL_BYTES + room_bytes + GROWTH_BYTES;
        let zeros = vec![0; size - self.size];
        // Left in place, a part of the zeros would keep the last free bytes from everything else.
        self.file.write_at(&[&zeros], self.size as u64).inspect_err(|_| _ = self.file.truncate(self.size as u64))?;
        self.size = size;
        Ok(())
    }

    /// Adds a frame durably. After a failure the journal must not be used again.
    pub(super) fn append(&mut self, content: &[u8]) -> io::Result<()> {
        self.make_room(content.len())?;
        self.file.write_at(&[&head(self.end, content), content], self.end as u64)?;
        self.file.sync()?;
        self.end += SEAL_BYTES + content.len();
        self.file.write_at(&[&seal(self.end)], self.end as u64)
    }
}

impl Found {
    /// Makes durable what was read, which the last run may have written and no more, and erases a torn append.
    pub(super) fn recover(self) -> io::Result<Journal> {
        let Self { mut journal, frames, tail } = self;
        journal.dir.sync()?;
        let is_sealed = tail.starts_with(&seal(journal.end));
        let start = if is_sealed { SEAL_BYTES } else { 0 };
        if let Some(last) = tail[start..].iter().rposition(|&byte| byte != 0) {
            tracing::warn!(bytes = last + 1, "dropping an unfinished append from the end of the metadata log");
            journal.file.write_at(&[&vec![0; last + 1]], (journal.end + start) as u64)?;
            journal.file.sync()?;
        }
        if let Some(last) = frames.last().filter(|_| !is_sealed) {
            // Syncing is not enough: after a failed sync the system holds these bytes, and takes them for written.
            journal.end -= SEAL_BYTES + last.len();
            journal.append(last)?;
        }
        Ok(journal)
    }
}

/// What goes before `content` in a frame at `position`.
fn head(position: usize, content: &[u8]) -> Vec<u8> {
    let position = (position as u64).to_be_bytes();
    [frame(&[&position, content]), position].concat()
}

fn seal(position: usize) -> Vec<u8> {
    head(position, &[])
}

/// The content of the frame at `position`, if a good one is there.
fn frame_at(file: &[u8], position: usize) -> Option<&[u8]> {
    let (rest, marker) = (&file[position..], (position as u64).to_be_bytes());
    // The cheap test comes first, since this is asked of every byte of the tail.
    if rest.get(FRAME_BYTES..SEAL_BYTES)? != marker {
        return None;
    }
    split_framed(rest).ok()?.0.strip_prefix(&marker)
}
