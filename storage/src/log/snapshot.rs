//! The producers' state at the start of a segment, from which a truncation rebuilds it.

use std::io;

use klamm_protocol::wire::{Reader, Writer};

use super::producers::Producers;
use crate::files::{Files, Part, SegmentName};
use crate::format::{FileKind, damage};

const KIND: FileKind = FileKind::PRODUCERS;

pub(super) fn save(files: &Files, segment: SegmentName, producers: &Producers) -> io::Result<()> {
    if producers.is_empty() {
        return Ok(());
    }
    let mut writer = Writer::new();
    writer.put(producers);
    files.create(segment.file(Part::Producers))?.write_at(&[&KIND.enclose(writer.as_bytes())], 0)
}

/// There is none for a log's first segment, nor for one that began without producers.
pub(super) fn load(files: &Files, segment: SegmentName) -> io::Result<Option<Producers>> {
    let name = segment.file(Part::Producers);
    let Some(file) = files.open_if_present(name)? else { return Ok(None) };
    let loaded = decode(&file.read_all()?);
    Ok(loaded
        .inspect_err(|error| tracing::warn!("{name} is ignored, so some producers may be forgotten: {error}"))
        .ok())
}

fn decode(file: &[u8]) -> io::Result<Producers> {
    Reader::new(KIND.disclose(file)?).get().map_err(damage)
}
