//! Workloads on three nodes.

mod ask;
mod failover;
mod million;
mod saturation;
mod start;
mod trio;

pub(super) use failover::WORKLOAD as FAILOVER;
pub(super) use million::WORKLOAD as MILLION;
pub(super) use saturation::WORKLOAD as SATURATION;
pub(super) use start::WORKLOAD as START;
