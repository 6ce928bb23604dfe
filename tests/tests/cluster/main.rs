//! Clusters of real nodes, in one process and in several.

mod acls;
mod compaction;
mod compose;
mod container;
mod failover;
mod faults;
mod formats;
mod forming;
mod lag;
mod load;
mod nodes;
mod one_process;
mod outages;
mod refusals;
mod replication;
mod requests;
mod rules;
mod sasl;
mod soak;
mod tls;
