//! What the tests of whole nodes share: a small client, a workload that checks itself, real processes and a simulator.

pub mod client;
pub mod hostile;
pub mod process;
pub mod samples;
pub mod sim;
pub mod tls;
pub mod workload;
