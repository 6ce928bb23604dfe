//! How nodes talk to controllers: a request and then its reply, one at a time on a connection.

mod client;

mod frame;
mod layout;
mod message;

pub(super) use client::Client;
pub(super) use frame::Connection;
pub(super) use message::{Beat, Committed, Envelope, Greeting, Reply, Request, Standing};
