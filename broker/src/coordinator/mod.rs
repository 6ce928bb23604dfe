//! Coordinators: state machines whose state is the log of an internal topic, and the driver that they share.

mod deadlines;
mod driver;
#[cfg(test)]
mod fakes;
pub(crate) mod group;
mod machine;
mod memory;
pub(crate) mod txn;
mod versioned;

pub(crate) use driver::{Pending, partition_for};
pub(crate) use group::Groups;
pub(crate) use txn::Transactions;
