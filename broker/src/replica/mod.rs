//! This node's replicas: their roles and logs, and the requests that wait on them.
//!
//! A replica that nobody writes to is one small slot. Nothing here visits partitions unless they changed.

mod append;
mod assign;
mod cleaner;
mod commit;
pub(crate) mod fetch;
mod figures;
mod follow;
mod handle;
mod isr;
mod offsets;
mod replicas;
mod slot;
mod transactions;
mod upkeep;
mod view;
mod watch;

pub(crate) use append::Acks;
pub(crate) use commit::Commit;
pub(crate) use figures::Figures;
pub(crate) use handle::{ReadLimit, Replica};
pub(crate) use offsets::Lookup;
pub(crate) use replicas::{Identity, Replicas};
pub use slot::ReplicaState;
pub(crate) use transactions::{Origin, Protocol, Token};
pub(crate) use upkeep::Recovered;
pub(crate) use view::{LocalTopic, TopicRef, View};
pub(crate) use watch::Isolation;
