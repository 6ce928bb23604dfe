//! Workloads on three nodes.

mod failover;
mod saturation;
mod start;
mod trio;

pub(super) use failover::WORKLOAD as FAILOVER;
pub(super) use saturation::WORKLOAD as SATURATION;
pub(super) use start::WORKLOAD as START;
pub(super) use trio::Trio;
