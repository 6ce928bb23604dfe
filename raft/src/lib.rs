//! The quorum controller: `metadata` is what the cluster knows, `controller` the rules that change it, and `quorum`
//! the replicated log that puts the changes in order.

pub mod controller;
pub mod env;
pub mod metadata;
pub mod quorum;
mod stored;
#[cfg(test)]
mod testing;
