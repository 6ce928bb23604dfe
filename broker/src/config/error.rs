//! What is wrong with a node's settings, and where each of them came from.

use std::{fmt, io, path::PathBuf, sync::Arc};

/// Why a node cannot start with its settings. It prints as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A properties file could not be read.
    #[error("cannot read {path:?}: {cause}")]
    File { path: PathBuf, cause: io::Error },
    /// A setting has a value that klamm cannot run with.
    #[error("bad setting {key}={value:?} ({origin}): {reason}")]
    Setting { key: String, value: String, origin: String, reason: String },
    /// A topic that should exist from the start cannot be created.
    #[error("bad topic {name:?} (from --topic): {reason}")]
    Topic { name: String, reason: String },
    /// The nodes that were asked for cannot run with the other settings.
    #[error("cannot run with --brokers {count}: {reason}")]
    Brokers { count: u16, reason: String },
    /// The local certificates cannot be made, or do not go with the other settings.
    #[error("cannot run with --tls: {reason}")]
    Tls { reason: String },
    /// A user cannot be added. It goes by its place among them, since a mistyped name may hold the password.
    #[error("bad user (from --user, number {number}): {reason}")]
    User { number: usize, reason: String },
    /// The host that listeners should bind cannot be found.
    #[error("bad host {host:?} (from --host): {reason}")]
    Host { host: String, reason: String },
}

/// Where a value came from.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    Default,
    File { path: Arc<PathBuf>, line: usize },
    Variable(String),
    Flag(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("by default"),
            Self::File { path, line } => write!(f, "from {path:?}, line {line}"),
            Self::Variable(name) => write!(f, "from the variable {}", name.escape_debug()),
            Self::Flag(flag) => write!(f, "from {flag}"),
        }
    }
}
