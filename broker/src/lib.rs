//! A Kafka-compatible broker. [`Cluster`] runs one inside this process.

mod access;
mod api;
#[doc(hidden)]
pub mod cli;
mod client;
mod cluster;
mod config;
mod coordinator;
mod env;
mod faults;
mod http;
mod net;
mod node;
mod pattern;
mod replica;
#[doc(hidden)]
pub mod simulation;
mod stats;

pub use cluster::{Cluster, StartError};
pub use config::{Advertised, ConfigError, Settings, TopicSpec};
pub use faults::{AddedRule, Fault, FaultError, Rule};
pub use node::NodeError;
