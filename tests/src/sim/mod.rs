//! The production code on a simulated disk, network and clock, under faults that follow from a seed.

mod env;
mod scenario;

pub use scenario::{Scenario, Trace};
