//! Who may use the HTTP port, and the console's JSON routes, on the real binary.

mod access;
mod guard;
mod partitions;
mod port;
mod processes;
mod records;
