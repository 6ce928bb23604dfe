//! The HTTP port, one for a process: metrics and health.

mod guard;
mod json;
mod metrics;
mod routes;
mod series;
mod server;

pub(crate) use server::HttpServer;
