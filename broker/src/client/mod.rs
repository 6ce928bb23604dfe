//! A small client for any Kafka broker, on which the commands and the console are built.

mod cluster;
mod commits;
mod committed;
mod failure;
mod groups;
mod kafka;
mod limits;
mod link;
mod offsets;
mod partitioner;
mod plain;
mod reader;
mod record;
mod topic;
mod topics;
mod writer;

pub(crate) use cluster::{ClusterView, Quorum};
pub(crate) use commits::{Commits, Progress};
pub(crate) use failure::{Denied, Missing, Retries, Setback, Unreachable, judge};
pub(crate) use groups::{Group, ListedGroup};
pub(crate) use kafka::Kafka;
pub(crate) use link::{Address, check_needs_no_login, connect, within};
pub(crate) use offsets::{Isolation, Offsets, Position};
pub(crate) use partitioner::partition_of;
pub(crate) use reader::Reader;
pub(crate) use record::{Draft, Record};
pub(crate) use topic::{Partition, Topic};
pub(crate) use topics::NewTopic;
pub(crate) use writer::Writer;
