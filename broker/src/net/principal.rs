//! Who is at the other end of a connection.

use std::fmt;
use std::sync::Arc;

use crate::access::NODE;

/// A user, as TLS or SASL proved it. It prints as Kafka's principals do, such as `User:alice`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Principal(Arc<str>);

const PREFIX: &str = "User:";

impl Principal {
    pub(crate) fn user(name: &str) -> Self {
        Self(format!("{PREFIX}{name}").into())
    }

    /// Whoever has proved nothing.
    pub(crate) fn anonymous() -> Self {
        Self::user("ANONYMOUS")
    }

    /// A node of this cluster, which has proved that it holds a secret of the nodes' own.
    pub(crate) fn node() -> Self {
        Self(NODE.into())
    }

    pub(crate) fn is_node(&self) -> bool {
        *self.0 == *NODE
    }

    /// With its type, as ACLs name it.
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Without its type, as quotas name it.
    pub(crate) fn name(&self) -> &str {
        &self.0[PREFIX.len()..]
    }
}

impl fmt::Display for Principal {
    /// Its name is the client's text, so it cannot be trusted to stay on its line.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_debug().fmt(formatter)
    }
}
