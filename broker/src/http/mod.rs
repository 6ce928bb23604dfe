//! The HTTP port, one for a process: metrics and health.

mod advice;
mod faults;
mod guard;
mod json;
mod metrics;
mod routes;
mod server;

pub(crate) use server::HttpServer;
