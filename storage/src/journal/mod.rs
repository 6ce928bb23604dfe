//! The shared files: one sequence of records that holds the small logs, and every change to the shape of the others.

mod record;
mod replay;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use klamm_protocol::wire::Writer;
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use crate::Error;
use crate::agenda::Agenda;
use crate::disk::{File, Wait, unless};
use crate::files::{FileName, Files};
use crate::format::{FRAME_BYTES, FileKind, frame, push_framed};
pub(crate) use record::{Head, Kind, Link, Position, Record};
pub(crate) use replay::Event;

const KIND: FileKind = FileKind::SHARED;
/// A file opens with its header and the size of the file before it, by which recovery sees that one to be whole.
const PREAMBLE_BYTES: u32 = (FileKind::HEADER_BYTES + FRAME_BYTES + size_of::<u32>()) as u32;
/// Leaves room for the largest batch below the 4 GiB that a position can name.
const MAX_FILE_BYTES: u32 = 1 << 30;

fn preamble(previous_size: u32) -> Vec<u8> {
    let mut preamble = KIND.header().to_vec();
    push_framed(&mut preamble, &previous_size.to_be_bytes());
    preamble
}

pub(crate) struct Journal {
    files: Arc<Files>,
    agenda: Arc<Agenda>,
    file_bytes: u32,
    /// Held during a sync, so that those who wait for it find their records covered.
    synced: Mutex<Position>,
    tail: Mutex<Tail>,
}

#[derive(Default)]
struct Tail {
    end: Position,
    /// The file of `end`, unless the next record must begin a new one.
    file: Option<Arc<dyn File>>,
    /// The size of each earlier file.
    sealed: BTreeMap<u32, u64>,
}

impl Journal {
    pub(crate) fn new(files: Arc<Files>, agenda: Arc<Agenda>, file_bytes: u32) -> Self {
        let file_bytes = file_bytes.clamp(PREAMBLE_BYTES + 1, MAX_FILE_BYTES);
        Self { files, agenda, file_bytes, synced: Mutex::default(), tail: Mutex::default() }
    }

    pub(crate) fn append(&self, head: Head, payload: &[&[u8]]) -> Result<Link, Error> {
        let mut encoded = Writer::with_capacity(64);
        encoded.put(&head);
        let mut record: SmallVec<[&[u8]; 4]> = smallvec![encoded.as_bytes()];
        record.extend_from_slice(payload);
        let frame = frame(&record);
        let parts: SmallVec<[&[u8]; 4]> = [&frame[..]].into_iter().chain(record).collect();
        let len = parts.iter().map(|part| part.len()).sum::<usize>();

        let mut tail = self.tail.lock();
        self.files.health.check_not_failed()?;
        let file = match &tail.file {
            Some(file) if tail.end.byte < self.file_bytes => file.clone(),
            _ => self.roll(&mut tail)?,
        };
        let link = Link { start: tail.end, len: len as u32 };
        self.files.append(&*file, &parts, link.start.byte)?;
        tail.end = link.end();
        drop(tail);
        self.agenda.count_write(len);
        Ok(link)
    }

    pub(crate) fn read(&self, link: Link, wait: Wait) -> io::Result<Record> {
        let read = self.files.open(link.start.name(), 0)?.read_bytes(link.start.byte.into(), link.len as usize, wait);
        let bytes = unless(ErrorKind::UnexpectedEof, read)?;
        Record::parse(&bytes.unwrap_or_default(), link.start)
    }

    pub(crate) fn end(&self) -> Position {
        self.tail.lock().end
    }

    /// Makes everything before `position` durable.
    pub(crate) fn sync(&self, position: Position) -> Result<(), Error> {
        let mut synced = self.synced.lock();
        if *synced >= position {
            return Ok(());
        }
        let end = self.end();
        for number in synced.file.max(1)..=end.file {
            if let Some(file) = self.files.open_if_present(FileName::Shared(number))? {
                self.files.health.sync(|| file.sync())?;
            }
        }
        self.files.sync_shared_names()?;
        *synced = end;
        Ok(())
    }

    /// Ends the current file if it holds records, so that it can be reclaimed.
    pub(crate) fn seal(&self) -> Result<(), Error> {
        let mut tail = self.tail.lock();
        if tail.end.byte > PREAMBLE_BYTES { self.roll(&mut tail).map(drop) } else { Ok(()) }
    }

    /// The numbers of the files that take no more records, in order.
    pub(crate) fn sealed_files(&self) -> Vec<u32> {
        self.tail.lock().sealed.keys().copied().collect()
    }

    pub(crate) fn sealed_bytes(&self) -> u64 {
        self.tail.lock().sealed.values().sum()
    }

    pub(crate) fn remove_sealed(&self, number: u32) -> io::Result<()> {
        self.files.remove(FileName::Shared(number))?;
        self.tail.lock().sealed.remove(&number);
        Ok(())
    }

    fn roll(&self, tail: &mut Tail) -> Result<Arc<dyn File>, Error> {
        let start = Position { file: tail.end.file + 1, byte: PREAMBLE_BYTES };
        let file = self.files.create(start.name())?;
        if let Err(error) = file.write_at(&[&preamble(tail.end.byte)], 0) {
            self.files.remove(start.name())?;
            return Err(error.into());
        }
        if tail.end.file > 0 {
            tail.sealed.insert(tail.end.file, tail.end.byte.into());
            self.agenda.alarm.ring();
        }
        (tail.end, tail.file) = (start, Some(file.clone()));
        Ok(file)
    }
}
