//! The layouts of numbers, strings, bytes, arrays and records.

use bytes::Bytes;

use super::{DecodeError, Nullable, Reader, Width, Wire, Writer};

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            #[inline]
            fn encode(&self, writer: &mut Writer) {
                writer.put_slice(&self.to_be_bytes());
            }

            #[inline]
            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                reader.array().map(Self::from_be_bytes)
            }
        }
    )*};
}

numbers!(i8, i16, i32, i64, u8, u16, u32, u64, f64);

impl Wire for bool {
    #[inline]
    fn encode(&self, writer: &mut Writer) {
        writer.put(&u8::from(*self));
    }

    #[inline]
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(reader.get::<u8>()? != 0)
    }
}

/// A value that opens with its length, where -1 stands for null.
macro_rules! counted {
    (
        impl$(<$item:ident>)? for $type:ty, $width:expr;
        encode($value:ident, $writer:ident) $encode:block
        decode($reader:ident, $len:ident) $decode:block
    ) => {
        impl$(<$item: Wire>)? Wire for $type {
            #[inline]
            fn encode(&self, $writer: &mut Writer) {
                let $value = self;
                $encode
            }

            #[inline]
            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                Self::decode_nullable(reader)?.ok_or(DecodeError::UnexpectedNull)
            }
        }

        impl$(<$item: Wire>)? Nullable for $type {
            #[inline]
            fn encode_nullable(value: Option<&Self>, writer: &mut Writer) {
                match value {
                    Some(value) => value.encode(writer),
                    None => writer.put_length($width, None),
                }
            }

            #[inline]
            fn decode_nullable($reader: &mut Reader<'_>) -> Result<Option<Self>, DecodeError> {
                let Some($len) = $reader.length($width)? else { return Ok(None) };
                Ok(Some($decode))
            }
        }
    };
}

counted! {
    impl for String, Width::Short;
    encode(text, writer) {
        writer.put_str(text);
    }
    decode(reader, len) {
        // Kafka, too, replaces what is not UTF-8.
        let text = String::from_utf8_lossy(reader.slice(len)?).into_owned();
        reader.spend(text.capacity())?;
        text
    }
}

counted! {
    impl for Bytes, Width::Long;
    encode(bytes, writer) {
        writer.put_length(Width::Long, Some(bytes.len()));
        writer.put_slice(bytes);
    }
    decode(reader, len) {
        // A copy, since whoever keeps these bytes must not keep a whole receive buffer alive.
        reader.spend(len)?;
        Bytes::copy_from_slice(reader.slice(len)?)
    }
}

counted! {
    impl<T> for Vec<T>, Width::Long;
    encode(items, writer) {
        writer.put_length(Width::Long, Some(items.len()));
        items.iter().for_each(|item| item.encode(writer));
    }
    decode(reader, len) {
        let mut items = reader.allocate(len)?;
        for _ in 0..len {
            items.push(reader.get()?);
        }
        items
    }
}

/// The record batches in a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Records {
    Bytes(Bytes),
    /// This many bytes, which the encoder leaves to the sender. See [`Writer::gaps`].
    Gap(usize),
}

impl Default for Records {
    fn default() -> Self {
        Self::Bytes(Bytes::new())
    }
}

impl Records {
    /// The bytes at hand, which in a decoded message are all of them.
    pub fn into_bytes(self) -> Bytes {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Gap(_) => Bytes::new(),
        }
    }
}

counted! {
    impl for Records, Width::Long;
    encode(records, writer) {
        match records {
            Records::Bytes(bytes) => writer.put(bytes),
            Records::Gap(len) => {
                writer.put_length(Width::Long, Some(*len));
                writer.put_gap(*len);
            }
        }
    }
    decode(reader, len) {
        Records::Bytes(reader.share(len)?)
    }
}
