//! Partition logs on disk.

mod data_dir;
pub mod disk;
pub mod format;

pub use data_dir::{DataDir, DataDirError};
