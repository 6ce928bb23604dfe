//! How this crate lays its own values out on disk: as Kafka's flexible versions do, without tagged fields.

use klamm_protocol::wire::{DecodeError, Format, Reader, Wire, Writer};

const FORMAT: Format = Format { version: 0, flexible: true };

pub(crate) fn encode(value: &impl Wire) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.set_format(FORMAT);
    writer.put(value);
    writer.into_bytes()
}

pub(crate) fn decode<T: Wire>(bytes: &[u8]) -> Result<T, DecodeError> {
    let mut reader = Reader::new(bytes);
    reader.set_format(FORMAT);
    let value = reader.get()?;
    if reader.rest().is_empty() { Ok(value) } else { Err(DecodeError::Invalid("bytes follow its last field")) }
}

/// Lays a struct out as these fields, in this order. `field: map` is for a `BTreeMap`.
macro_rules! stored_struct {
    ($name:ident { $($field:ident $(: $via:ident)?),* }) => {
        impl klamm_protocol::wire::Wire for $name {
            fn encode(&self, _writer: &mut klamm_protocol::wire::Writer) {
                $(stored_struct!(@put _writer, &self.$field $(, $via)?);)*
            }

            fn decode(_reader: &mut klamm_protocol::wire::Reader<'_>) -> Result<Self, klamm_protocol::wire::DecodeError> {
                Ok(Self { $($field: stored_struct!(@get _reader $(, $via)?)?),* })
            }
        }
    };
    (@put $writer:ident, $value:expr) => { $writer.put($value) };
    (@put $writer:ident, $value:expr, $via:ident) => { crate::stored::$via::put($writer, $value) };
    (@get $reader:ident) => { $reader.get() };
    (@get $reader:ident, $via:ident) => { crate::stored::$via::get($reader) };
}

pub(crate) use stored_struct;

/// Writes a count, and then each item.
pub(crate) fn put_each<T>(
    writer: &mut Writer,
    items: impl ExactSizeIterator<Item = T>,
    mut put: impl FnMut(&mut Writer, T),
) {
    writer.put_unsigned_varint(items.len() as u64);
    items.for_each(|item| put(writer, item));
}

/// Reads what [`put_each`] wrote.
pub(crate) fn get_each<T, C: FromIterator<T>>(
    reader: &mut Reader<'_>,
    mut get: impl FnMut(&mut Reader<'_>) -> Result<T, DecodeError>,
) -> Result<C, DecodeError> {
    (0..reader.unsigned_varint()?).map(|_| get(reader)).collect()
}

pub(crate) mod map {
    use std::collections::BTreeMap;

    use super::{DecodeError, Reader, Wire, Writer, get_each, put_each};

    pub(crate) fn put<K: Wire, V: Wire>(writer: &mut Writer, map: &BTreeMap<K, V>) {
        put_each(writer, map.iter(), |writer, (key, value)| {
            writer.put(key);
            writer.put(value);
        });
    }

    pub(crate) fn get<K: Wire + Ord, V: Wire>(reader: &mut Reader<'_>) -> Result<BTreeMap<K, V>, DecodeError> {
        get_each(reader, |reader| Ok((reader.get()?, reader.get()?)))
    }
}
