//! The HTTP port, one for a process: metrics, health, the console and the fault routes.

mod access;
mod advice;
mod console;
mod faults;
mod guard;
mod json;
mod metrics;
mod routes;
mod server;

pub(crate) use server::HttpServer;
