//! The production code on simulated disks, networks and clocks, under faults that follow from a seed.
//!
//! Tokio numbers the tasks of a process, and ends them in an order that depends on those numbers. So a run repeats
//! exactly only where no other runs beside it.

mod cluster;
mod compacted;
mod env;
mod faults;
mod inspector;
mod machine;
mod network;
mod operator;
mod scenario;
mod users;

pub use cluster::{Cluster, Layout};
pub use machine::Crash;
pub use scenario::Scenario;
pub use users::create_topic;
