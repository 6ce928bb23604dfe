//! The HTTP port, one for a process: metrics and health.

mod metrics;
mod routes;
mod series;
mod server;

pub(crate) use server::HttpServer;
