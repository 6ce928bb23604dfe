//! What the tests of whole nodes share: clients good and hostile, a workload that checks itself, processes and a simulator.

pub mod client;
pub mod hostile;
pub mod process;
pub mod samples;
pub mod sim;
pub mod tls;
pub mod workload;
