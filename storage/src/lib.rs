//! Partition logs on disk.
//!
//! A [`Store`] holds the [`Log`]s of one node. A small log lives in the node's shared files, which are also its journal;
//! a larger one has segment files of its own, in Kafka's format. Nothing here starts a thread or reads a clock.
//!
//! Each module uses only those listed after it: `store`, `log`, `segment`, `journal`, `agenda`, `files`, `health`,
//! `data_dir`, `format`, `disk`. Locks are taken in that order too.

mod agenda;
mod config;
mod data_dir;
pub mod disk;
mod error;
mod files;
pub mod format;
mod health;
mod id;
mod journal;
mod log;
mod segment;
mod store;

pub use config::{Compaction, LogConfig, StoreConfig};
pub use data_dir::{DataDir, DataDirError};
pub use disk::Wait;
pub use error::{AppendError, Error, OpenError, ReadError};
pub use id::{Generation, LogId};
pub use log::{Appended, Cleaner, Ended, EpochEnd, Excerpt, Found, LastMarker, Log, Offsets, ProducerState, Read};
pub use segment::{FileRange, Slice};
pub use store::Store;
