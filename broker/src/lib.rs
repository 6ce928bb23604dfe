//! A Kafka-compatible broker.

mod config;

pub use config::{Advertised, ConfigError, Settings, TopicSpec};
