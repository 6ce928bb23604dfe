//! The limits that docs/limits.md states, where a whole node enforces them.

mod connections;
mod hostile;
mod memory;
mod process;
