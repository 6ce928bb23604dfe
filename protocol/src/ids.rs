//! Typed ids and positions, so that an offset cannot be passed for an epoch.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::wire::{DecodeError, Reader, Wire, Writer};

macro_rules! newtype {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl Wire for $name {
            #[inline]
            fn encode(&self, writer: &mut Writer) {
                self.0.encode(writer);
            }

            #[inline]
            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                reader.get().map(Self)
            }
        }
    };
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($inner:ty);)*) => {$(
        newtype!($(#[$doc])* $name($inner));

        impl $name {
            /// What the protocol sends where there is none.
            pub const NONE: Self = Self(-1);

            /// The value, unless it is negative and so stands for none.
            pub fn known(self) -> Option<Self> {
                (self.0 >= 0).then_some(self)
            }
        }
    )*};
}

numbers! {
    /// A broker or a controller.
    NodeId(i32);
    /// A partition's number within its topic.
    PartitionIndex(i32);
    /// A record's place in its partition.
    Offset(i64);
    /// Counts a partition's elections.
    LeaderEpoch(i32);
    /// An idempotent producer.
    ProducerId(i64);
    /// Counts the incarnations of a producer id.
    ProducerEpoch(i16);
    /// Milliseconds since 1970.
    Timestamp(i64);
}

/// Clients choose offsets and timestamps freely, so their arithmetic saturates.
macro_rules! distances {
    ($($name:ident),*) => {$(
        impl Add<i64> for $name {
            type Output = Self;

            fn add(self, distance: i64) -> Self {
                Self(self.0.saturating_add(distance))
            }
        }

        impl Sub<i64> for $name {
            type Output = Self;

            fn sub(self, distance: i64) -> Self {
                Self(self.0.saturating_sub(distance))
            }
        }

        impl Sub for $name {
            type Output = i64;

            fn sub(self, earlier: Self) -> i64 {
                self.0.saturating_sub(earlier.0)
            }
        }
    )*};
}

distances!(Offset, Timestamp);

newtype! {
    /// One life of a topic: a topic that is deleted and made again gets a new id.
    TopicId(Uuid)
}

impl TopicId {
    /// What the protocol sends where there is none.
    pub const NONE: Self = Self(Uuid([0; 16]));
}

/// A cluster's name. Kafka generates a [`Uuid`] for it, but takes any text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterId(pub String);

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Wire for ClusterId {
    fn encode(&self, writer: &mut Writer) {
        self.0.encode(writer);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.get().map(Self)
    }
}

/// One partition of one life of a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    pub topic: TopicId,
    pub partition: PartitionIndex,
}

/// Sixteen bytes, which Kafka shows in URL-safe base64.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Uuid(pub [u8; 16]);

/// The order of its bytes, in one comparison: maps of a million partitions make little else.
impl Ord for Uuid {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        u128::from_be_bytes(self.0).cmp(&u128::from_be_bytes(other.0))
    }
}

impl PartialOrd for Uuid {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl fmt::Debug for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not 16 bytes in URL-safe base64")]
pub struct ParseUuidError;

impl FromStr for Uuid {
    type Err = ParseUuidError;

    fn from_str(text: &str) -> Result<Self, ParseUuidError> {
        let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| ParseUuidError)?;
        bytes.try_into().map(Self).map_err(|_| ParseUuidError)
    }
}

impl Wire for Uuid {
    #[inline]
    fn encode(&self, writer: &mut Writer) {
        writer.put_slice(&self.0);
    }

    #[inline]
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.array().map(Self)
    }
}
