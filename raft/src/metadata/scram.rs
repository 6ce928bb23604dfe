//! Users' SCRAM credentials. They let a node check a password, and do not let anyone log in.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use imbl::OrdMap;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};

use crate::stored::{get_each, put_each, stored_struct};

/// The numbers are those of Kafka's APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScramMechanism {
    Sha256 = 1,
    Sha512 = 2,
}

#[derive(Clone, PartialEq, Eq)]
pub struct ScramCredential {
    pub salt: Bytes,
    pub stored_key: Bytes,
    pub server_key: Bytes,
    pub iterations: u32,
}

stored_struct!(ScramCredential { salt, stored_key, server_key, iterations });

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScramCredentials(pub(crate) OrdMap<(Arc<str>, ScramMechanism), Arc<ScramCredential>>);

impl ScramMechanism {
    pub const ALL: [Self; 2] = [Self::Sha256, Self::Sha512];

    pub fn from_code(code: i8) -> Option<Self> {
        Self::ALL.into_iter().find(|&mechanism| mechanism as i8 == code)
    }
}

impl ScramCredentials {
    pub fn get(&self, user: &str, mechanism: ScramMechanism) -> Option<&Arc<ScramCredential>> {
        self.0.get(&(user.into(), mechanism))
    }

    /// In order of user.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, ScramMechanism, &ScramCredential)> {
        self.0.iter().map(|((user, mechanism), credential)| (&**user, *mechanism, &**credential))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Debug for ScramCredential {
    /// The rest would let its reader guess at the password.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ScramCredential").field("iterations", &self.iterations).finish_non_exhaustive()
    }
}

impl Wire for ScramMechanism {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&(*self as i8));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::from_code(reader.get()?).ok_or(DecodeError::Invalid("a credential has an unknown mechanism"))
    }
}

impl Wire for ScramCredentials {
    fn encode(&self, writer: &mut Writer) {
        put_each(writer, self.iter(), |writer, (user, mechanism, credential)| {
            writer.put_str(user);
            writer.put(&mechanism);
            writer.put(credential);
        });
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let entries = get_each(reader, |reader| {
            let key: (Arc<str>, ScramMechanism) = (reader.get::<String>()?.into(), reader.get()?);
            Ok((key, Arc::new(reader.get::<ScramCredential>()?)))
        });
        entries.map(Self)
    }
}
