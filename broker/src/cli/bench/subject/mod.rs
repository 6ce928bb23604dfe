//! What is measured: a cluster, the run's topics on it, and the ways to their leaders.

mod link;
mod nodes;
mod program;
mod router;
mod routes;
mod topics;
mod usage;

use std::path::PathBuf;
use std::str::FromStr;

pub(super) use link::{Bootstrap, PATIENCE, connect, judge};
pub(super) use nodes::Nodes;
pub(super) use program::Kind;
pub(super) use router::Router;
pub(super) use routes::Routes;
pub(super) use topics::{Place, Topics, needed_settings};
pub(super) use usage::Usage;

use crate::client::Address;
use crate::net::Dialer;

pub(super) enum Subject {
    /// Processes that are started for each run, in a temporary directory below `home`.
    Own { kind: Kind, settings: Vec<(String, String)>, home: PathBuf },
    /// With its process ids, where they are known.
    Running(Remote, Dialer, Vec<u32>),
}

impl Subject {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Own { kind: Kind::Klamm, .. } => "klamm",
            Self::Own { kind: Kind::Kafka { .. }, .. } => "Kafka",
            Self::Running(remote, ..) => &remote.name,
        }
    }
}

/// A running cluster. It parses from `[NAME=]HOST:PORT[,...]`.
#[derive(Clone, Debug)]
pub(super) struct Remote {
    name: String,
    pub bootstrap: Vec<Address>,
}

impl FromStr for Remote {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, addresses) = text.split_once('=').unwrap_or((text, text));
        let bootstrap = addresses.split(',').map(str::parse).collect::<Result<_, _>>()?;
        Ok(Self { name: name.trim().replace(char::is_control, " "), bootstrap })
    }
}
