//! A Kafka-compatible broker. [`Cluster`] runs one inside this process.

mod api;
mod cluster;
mod config;
mod env;
mod net;
mod node;
mod replica;
#[doc(hidden)]
pub mod simulation;

pub use cluster::{Cluster, StartError};
pub use config::{Advertised, ConfigError, Settings, TopicSpec};
pub use node::NodeError;
