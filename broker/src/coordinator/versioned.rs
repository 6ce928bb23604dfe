//! What the records of all coordinators share: a number before the message, which gives its type or its version.

use klamm_protocol::messages::Message;
use klamm_protocol::records::Record;
use klamm_protocol::wire::{DecodeError, Reader, Writer};

pub(super) fn encode<M: Message>(prefix: i16, version: i16, message: &M) -> Vec<u8> {
    let mut writer = Writer::with_capacity(128);
    writer.put(&prefix);
    message.write(version, &mut writer);
    writer.into_bytes()
}

/// `None` for a tombstone.
pub(super) fn read_value<M: Message>(record: &Record) -> Result<Option<M>, DecodeError> {
    let Some(value) = &record.value else { return Ok(None) };
    let mut reader = Reader::new(value);
    M::read(reader.get()?, &mut reader).map(Some)
}
