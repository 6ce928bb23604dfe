//! How this crate lays its own values out on disk: as Kafka's flexible versions do, without tagged fields.

use klamm_protocol::wire::{DecodeError, Format, Reader, Wire, Writer};
use klamm_protocol::{ApiError, ErrorCode, NodeId, PartitionIndex, TopicId};

pub(crate) const FORMAT: Format = Format { version: 0, flexible: true };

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

/// A CRC proves only that bytes are as someone wrote them, so what the rules rely on is checked as it is read.
pub(crate) fn require(holds: bool, cause: &'static str) -> Result<(), DecodeError> {
    if holds { Ok(()) } else { Err(DecodeError::Invalid(cause)) }
}

/// Lays a struct out as these fields, in this order. `field: map` is for a `BTreeMap`, and `field: nested` for
/// what is only [`Stored`].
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

        crate::stored::stored_as_wire!($name);
    };
    (@put $writer:ident, $value:expr) => { $writer.put($value) };
    (@put $writer:ident, $value:expr, $via:ident) => { crate::stored::$via::put($writer, $value) };
    (@get $reader:ident) => { $reader.get() };
    (@get $reader:ident, $via:ident) => { crate::stored::$via::get($reader) };
}

/// Makes types [`Stored`] in the layout that they have on the wire.
macro_rules! stored_as_wire {
    ($($name:ty),*) => {$(
        impl crate::stored::Stored for $name {
            fn put(&self, writer: &mut klamm_protocol::wire::Writer) {
                writer.put(self);
            }

            fn get(reader: &mut klamm_protocol::wire::Reader<'_>) -> Result<Self, klamm_protocol::wire::DecodeError> {
                reader.get()
            }
        }
    )*};
}

pub(crate) use {stored_as_wire, stored_struct};

/// A layout for the shapes that Kafka's protocol lacks: pairs, results, any optional value, and lists of those.
pub(crate) trait Stored: Sized {
    fn put(&self, writer: &mut Writer);
    fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError>;
}

stored_as_wire!(ErrorCode, NodeId, PartitionIndex, String, TopicId);

impl Stored for () {
    fn put(&self, _: &mut Writer) {}

    fn get(_: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(())
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn put(&self, writer: &mut Writer) {
        self.0.put(writer);
        self.1.put(writer);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok((A::get(reader)?, B::get(reader)?))
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, writer: &mut Writer) {
        put_each(writer, self.iter(), |writer, item| item.put(writer));
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        get_each(reader, T::get)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn put(&self, writer: &mut Writer) {
        writer.put(&self.is_some());
        self.iter().for_each(|value| value.put(writer));
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.get::<bool>()?.then(|| T::get(reader)).transpose()
    }
}

impl<T: Stored, E: Stored> Stored for Result<T, E> {
    fn put(&self, writer: &mut Writer) {
        writer.put(&self.is_ok());
        match self {
            Ok(value) => value.put(writer),
            Err(error) => error.put(writer),
        }
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        if reader.get()? { T::get(reader).map(Ok) } else { E::get(reader).map(Err) }
    }
}

impl Stored for ApiError {
    fn put(&self, writer: &mut Writer) {
        self.code.put(writer);
        self.message.put(writer);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Stored::get(reader).map(|(code, message)| Self { code, message })
    }
}

pub(crate) mod nested {
    use super::{DecodeError, Reader, Stored, Writer};

    pub(crate) fn put(writer: &mut Writer, value: &impl Stored) {
        value.put(writer);
    }

    pub(crate) fn get<T: Stored>(reader: &mut Reader<'_>) -> Result<T, DecodeError> {
        T::get(reader)
    }
}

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
