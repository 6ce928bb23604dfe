//! The notation in which messages are declared, and the codec that follows from it.

use std::ops::RangeInclusive;

use crate::wire::{DecodeError, Format, Reader, Wire, Writer};

/// A struct that travels on its own: a request, a response, or the key or value of an internal record.
pub trait Message: Wire {
    const VERSIONS: RangeInclusive<i16>;
    const FIRST_FLEXIBLE_VERSION: Option<i16>;

    fn format(version: i16) -> Format {
        Format { version, flexible: Self::FIRST_FLEXIBLE_VERSION.is_some_and(|first| version >= first) }
    }

    fn write(&self, version: i16, writer: &mut Writer) {
        writer.set_format(Self::format(version));
        self.encode(writer);
    }

    fn read(version: i16, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.set_format(Self::format(version));
        Self::decode(reader)
    }
}

/// The number by which a request names its API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApiKey(pub i16);

/// What a client sends.
pub trait Request: Message {
    const KEY: ApiKey;
    const NAME: &'static str;
    type Response: Message;
}

/// Declares an API: `api!(0 Produce: ProduceRequest => ProduceResponse, 3..=13, flexible 9)`.
macro_rules! api {
    ($key:literal $name:ident: $request:ident => $response:ident, $($versions:tt)*) => {
        message!($request, $($versions)*);
        message!($response, $($versions)*);

        impl Request for $request {
            const KEY: ApiKey = ApiKey($key);
            const NAME: &'static str = stringify!($name);
            type Response = $response;
        }
    };
}

/// Gives a struct its versions, and the first that is flexible.
macro_rules! message {
    ($name:ident, $versions:expr $(, flexible $flexible:literal)?) => {
        impl Message for $name {
            const VERSIONS: std::ops::RangeInclusive<i16> = $versions;
            const FIRST_FLEXIBLE_VERSION: Option<i16> = first!($(Some($flexible),)? None);
        }
    };
}

/// Declares structs. A field is `name: Type [versions]`, then `nullable N` if it may be null only from version N on,
/// then `= default` unless that is the type's own. Tagged fields come last, each behind its tag.
macro_rules! structs {
    ($($name:ident {
        $($field:ident: $type:ty [$versions:pat] $(nullable $nullable:literal)? $(= $default:expr)?,)*
        $(#$tag:literal $tagged:ident: $tagged_type:ty [$tagged_versions:pat] $(= $tagged_default:expr)?,)*
    })*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $(pub $field: $type,)*
            $(pub $tagged: $tagged_type,)*
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self {
                    $($field: first!($($default,)? Default::default()),)*
                    $($tagged: first!($($tagged_default,)? Default::default()),)*
                }
            }
        }

        impl Wire for $name {
            fn encode(&self, writer: &mut Writer) {
                let Format { version, flexible } = writer.format();
                $(match version {
                    $(_ if version < $nullable && self.$field.is_none() && matches!(version, $versions) => {
                        writer.put::<$type>(&Some(Default::default()));
                    })?
                    $versions => writer.put(&self.$field),
                    _ => {}
                })*
                if flexible {
                    // A tagged field travels only where it differs from its default.
                    $(let $tagged = matches!(version, $tagged_versions)
                        && self.$tagged != first!($($tagged_default,)? <$tagged_type>::default());)*
                    writer.put_unsigned_varint(0 $(+ u64::from($tagged))*);
                    $(if $tagged {
                        writer.put_tagged_field($tag, &self.$tagged);
                    })*
                }
            }

            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                let version = reader.format().version;
                $(let $field: $type = match version {
                    $(_ if version < $nullable && matches!(version, $versions) => {
                        Some(reader.get::<$type>()?.ok_or(DecodeError::UnexpectedNull)?)
                    })?
                    $versions => reader.get()?,
                    _ => first!($($default,)? Default::default()),
                };)*
                $(let mut $tagged: $tagged_type = first!($($tagged_default,)? Default::default());)*
                reader.tagged_fields(|_tag, _content| {
                    $(if _tag == $tag && matches!(version, $tagged_versions) {
                        $tagged = _content.get()?;
                    })*
                    Ok(())
                })?;
                Ok(Self { $($field,)* $($tagged,)* })
            }
        }

        impl Struct for $name {}
    )*};
}

/// The first of its arguments: what a declaration gave, or else the fallback.
macro_rules! first {
    ($first:expr $(, $fallback:expr)?) => {
        $first
    };
}

/// Marks the structs of messages. Where one may be null, a byte before it says whether it is.
pub trait Struct: Wire {}

impl<T: Struct> crate::wire::Nullable for T {
    fn encode_nullable(value: Option<&Self>, writer: &mut Writer) {
        writer.put::<i8>(&value.map_or(-1, |_| 1));
        if let Some(value) = value {
            value.encode(writer);
        }
    }

    fn decode_nullable(reader: &mut Reader<'_>) -> Result<Option<Self>, DecodeError> {
        if reader.get::<i8>()? < 0 { Ok(None) } else { reader.get().map(Some) }
    }
}

/// A tagged struct that may be null. Here the byte for null is 0, and not -1.
#[derive(Clone, Debug, PartialEq)]
pub struct TaggedStruct<T>(pub Option<T>);

impl<T: Struct> Wire for TaggedStruct<T> {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.0.is_some());
        self.0.iter().for_each(|value| value.encode(writer));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.get::<bool>()?.then(|| reader.get()).transpose().map(Self)
    }
}

/// What the declarations refer to.
pub(super) mod prelude {
    pub(crate) use bytes::Bytes;

    pub(crate) use super::{ApiKey, Message, Request, Struct, TaggedStruct};
    pub(crate) use crate::wire::{DecodeError, Format, Reader, Records, Streamed, Wire, Writer};
    pub(crate) use crate::{
        ErrorCode, LeaderEpoch, NodeId, Offset, PartitionIndex, ProducerEpoch, ProducerId, Timestamp, TopicId, Uuid,
    };
}
