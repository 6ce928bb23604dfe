//! The HTTP port, one for a process: metrics and health.

mod metrics;
mod routes;
mod server;

pub(crate) use server::HttpServer;
