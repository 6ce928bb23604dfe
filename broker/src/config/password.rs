//! Text that must stay secret.

use std::fmt;

use ring::digest::{SHA256, digest};
use subtle::ConstantTimeEq;

/// A password, a key or the like. It does not print, and comparing two takes as long wherever they differ.
#[derive(Clone, Default, Eq)]
pub(crate) struct Password(pub String);

impl Password {
    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Password {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl PartialEq for Password {
    /// By their hashes, or the time would tell whether the lengths agree.
    fn eq(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|password| digest(&SHA256, password.0.as_bytes()));
        ours.as_ref().ct_eq(theirs.as_ref()).into()
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[hidden]")
    }
}
