//! How Kafka lays values out: big-endian numbers, and lengths whose form depends on the message version.

mod reader;
mod streamed;
mod values;
mod writer;

pub use reader::{DecodeError, Reader};
pub use streamed::Streamed;
pub use values::Records;
pub use writer::{Gap, Writer};

/// The version of a message, which decides the fields that travel and the form of their lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub version: i16,
    /// Lengths are varints, and every struct ends with its tagged fields.
    pub flexible: bool,
}

/// A value with a layout on the wire.
pub trait Wire: Sized {
    fn encode(&self, writer: &mut Writer);
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError>;
}

/// A value whose layout has room for null, which `Option` stands for.
pub trait Nullable: Wire {
    fn encode_nullable(value: Option<&Self>, writer: &mut Writer);
    fn decode_nullable(reader: &mut Reader<'_>) -> Result<Option<Self>, DecodeError>;
}

impl<T: Nullable> Wire for Option<T> {
    #[inline]
    fn encode(&self, writer: &mut Writer) {
        T::encode_nullable(self.as_ref(), writer);
    }

    #[inline]
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        T::decode_nullable(reader)
    }
}

/// How many bytes a length takes outside flexible versions.
#[derive(Clone, Copy)]
enum Width {
    Short,
    Long,
}
