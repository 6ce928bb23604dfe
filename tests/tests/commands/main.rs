//! The client commands, run as people and scripts run them.

mod doctor;
mod failover;
mod groups;
mod input;
mod records;
mod secured;
mod shell;
#[cfg(target_os = "linux")]
mod terminal;
mod topics;
mod usage;
