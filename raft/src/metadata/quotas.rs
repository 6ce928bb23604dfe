//! Client quotas: the byte rates that users and client ids are held to.

use std::sync::Arc;

use imbl::OrdMap;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};

use crate::stored::{get_each, put_each, stored_struct};

/// What a quota says about the user, or about the client id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntityName {
    /// Nothing, so all of them share the quota.
    Absent,
    /// Each that has no quota under its name gets one of this size for itself.
    Default,
    Named(Arc<str>),
}

/// Whom a quota is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QuotaEntity {
    pub user: EntityName,
    pub client_id: EntityName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QuotaKind {
    Produce,
    Fetch,
}

/// Bytes a second on each broker, by entity and kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quotas(pub(crate) OrdMap<(QuotaEntity, QuotaKind), u64>);

impl Quotas {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In order of entity.
    pub fn iter(&self) -> impl Iterator<Item = (&QuotaEntity, QuotaKind, u64)> {
        self.0.iter().map(|((entity, kind), rate)| (entity, *kind, *rate))
    }

    /// The one quota that holds for a client. In Kafka's order of precedence the user counts before the client id.
    pub fn find(&self, kind: QuotaKind, user: &str, client_id: &str) -> Option<(QuotaEntity, u64)> {
        let choices = |name: &str| [EntityName::Named(name.into()), EntityName::Default, EntityName::Absent];
        let client_ids = choices(client_id);
        choices(user).iter().find_map(|user| {
            client_ids.iter().find_map(|client_id| {
                let key = (QuotaEntity { user: user.clone(), client_id: client_id.clone() }, kind);
                self.0.get(&key).map(|&rate| (key.0, rate))
            })
        })
    }
}

stored_struct!(QuotaEntity { user, client_id });

impl Wire for Quotas {
    fn encode(&self, writer: &mut Writer) {
        put_each(writer, self.0.iter(), |writer, ((entity, kind), rate)| {
            writer.put(entity);
            writer.put(kind);
            writer.put(rate);
        });
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        get_each(reader, |reader| Ok(((reader.get()?, reader.get()?), reader.get::<u64>()?))).map(Self)
    }
}

impl Wire for EntityName {
    fn encode(&self, writer: &mut Writer) {
        match self {
            Self::Absent => writer.put(&0u8),
            Self::Default => writer.put(&1u8),
            Self::Named(name) => {
                writer.put(&2u8);
                writer.put_str(name);
            }
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match reader.get::<u8>()? {
            0 => Ok(Self::Absent),
            1 => Ok(Self::Default),
            2 => Ok(Self::Named(reader.get::<String>()?.into())),
            _ => Err(DecodeError::Invalid("a quota is for an unknown kind of entity")),
        }
    }
}

impl Wire for QuotaKind {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&(*self as u8));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match reader.get::<u8>()? {
            0 => Ok(Self::Produce),
            1 => Ok(Self::Fetch),
            _ => Err(DecodeError::Invalid("a quota is of an unknown kind")),
        }
    }
}
