//! Workloads of a size that only klamm is asked to bear.

mod compaction;
mod connections;
mod partitions;
mod retention;
mod scrape;
mod topics;
mod wide_group;

pub(super) use compaction::WORKLOAD as COMPACTION;
pub(super) use connections::WORKLOAD as CONNECTIONS;
pub(super) use partitions::{CLIFF, EMPTY, MANY_TOPICS, MILLION, NEIGHBOUR};
pub(super) use retention::WORKLOAD as RETENTION;
pub(super) use scrape::WORKLOAD as SCRAPE;
pub(super) use topics::{CHURN, TOPICS};
pub(super) use wide_group::WORKLOAD as WIDE_GROUP;
