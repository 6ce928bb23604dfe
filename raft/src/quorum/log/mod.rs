//! What a node keeps on disk for the quorum: who it is, which cluster it belongs to, and if it votes, the log.

mod directory;
mod journal;
pub(super) mod record;
mod soundness;
mod store;

pub(super) use directory::{Directory, Holding};
pub(super) use journal::CreateError;
pub(super) use store::{Need, Store};
