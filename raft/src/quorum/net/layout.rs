//! The layouts of the values in messages, many of which are openraft's types.

use bytes::Bytes;
use klamm_protocol::wire::{DecodeError, Reader, Writer};
use klamm_protocol::{ClusterId, Uuid};

use crate::quorum::log::record::{get_entry, get_log_id, get_vote, put_entry, put_log_id, put_vote};
use crate::quorum::types::{Entry, LogId, Vote};
use crate::stored::{Stored, stored_as_wire};

stored_as_wire!(bool, u16, u64, Bytes, Uuid, ClusterId);

macro_rules! as_in_the_journal {
    ($($type:ty: $put:ident, $get:ident;)*) => {
        $(impl Stored for $type {
            fn put(&self, writer: &mut Writer) {
                $put(writer, self);
            }

            fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                $get(reader)
            }
        })*
    };
}

as_in_the_journal! {
    Vote: put_vote, get_vote;
    LogId: put_log_id, get_log_id;
    Entry: put_entry, get_entry;
}

/// Lays a struct out as these fields, or an enum as a tag and then that variant's fields.
macro_rules! laid_out {
    ($name:ident { $($field:ident),* }) => {
        impl Stored for $name {
            fn put(&self, writer: &mut Writer) {
                $(self.$field.put(writer);)*
            }

            fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                Ok(Self { $($field: Stored::get(reader)?),* })
            }
        }
    };
    ($name:ident { $($tag:literal => $variant:ident { $($field:ident),* },)* }) => {
        impl Stored for $name {
            fn put(&self, writer: &mut Writer) {
                match self {
                    $(Self::$variant { $($field),* } => {
                        writer.put::<u8>(&$tag);
                        $($field.put(writer);)*
                    })*
                }
            }

            fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                match reader.get::<u8>()? {
                    $($tag => Ok(Self::$variant { $($field: Stored::get(reader)?),* }),)*
                    _ => Err(DecodeError::Invalid("it is a message that only a newer klamm knows")),
                }
            }
        }
    };
}

pub(super) use laid_out;
