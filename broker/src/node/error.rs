//! Why a node does not start, or cannot go on.

use std::fmt::Display;

/// Why a node did not start, or had to stop. It shows as one line that names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NodeError(String);

impl NodeError {
    pub(crate) fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }

    pub(super) fn storage(cause: impl Display) -> Self {
        Self(format!("the log store failed: {cause}"))
    }
}
