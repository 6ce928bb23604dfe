//! Mechanisms, and the names and passwords that go with them.

use std::fmt;

use klamm_raft::metadata::ScramMechanism;

use crate::config::Password;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mechanism {
    Plain,
    Scram(ScramMechanism),
}

/// What a client or a node proves itself with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Login {
    pub mechanism: Mechanism,
    pub user: String,
    pub password: Password,
}

impl Mechanism {
    /// The one that klamm would choose comes first.
    pub(crate) const ALL: [Self; 3] =
        [Self::Scram(ScramMechanism::Sha256), Self::Scram(ScramMechanism::Sha512), Self::Plain];

    pub(crate) fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|mechanism| mechanism.name() == name);
        found.ok_or_else(|| format!("klamm has the mechanisms PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512, and no {name:?}"))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::Scram(ScramMechanism::Sha256) => "SCRAM-SHA-256",
            Self::Scram(ScramMechanism::Sha512) => "SCRAM-SHA-512",
        }
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
