//! Typed ids as plain numbers in JSON, through `#[serde(serialize_with = "plain")]`.

use klamm_protocol::{LeaderEpoch, NodeId, Offset, PartitionIndex, Timestamp, TopicId};
use serde::{Serialize, Serializer};

pub(super) trait Plain {
    fn plain(&self) -> impl Serialize;
}

pub(super) fn plain<S: Serializer>(value: &impl Plain, serializer: S) -> Result<S::Ok, S::Error> {
    value.plain().serialize(serializer)
}

macro_rules! numbers {
    ($($name:ident),*) => {$(
        impl Plain for $name {
            fn plain(&self) -> impl Serialize {
                self.0
            }
        }
    )*};
}

numbers!(LeaderEpoch, NodeId, Offset, PartitionIndex, Timestamp);

impl Plain for TopicId {
    fn plain(&self) -> impl Serialize {
        self.to_string()
    }
}

impl<T: Plain> Plain for Option<T> {
    fn plain(&self) -> impl Serialize {
        self.as_ref().map(T::plain)
    }
}

impl<T: Plain> Plain for Vec<T> {
    fn plain(&self) -> impl Serialize {
        self.iter().map(T::plain).collect::<Vec<_>>()
    }
}
