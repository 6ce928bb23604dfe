//! Moving frames over sockets within a budget, securing them with TLS and SASL, and reaching other nodes.

mod allowance;
mod bind;
mod budget;
mod client;
mod controller;
mod dialer;
mod gate;
mod inbox;
mod outbox;
mod peers;
mod principal;
pub(crate) mod sasl;
#[cfg(target_os = "linux")]
mod sendfile;
mod tls;
mod transport;

pub(crate) use allowance::Allowance;
pub(crate) use bind::{BindError, bind};
pub(crate) use budget::{Account, Budget, Loan, Wait};
pub(crate) use client::Client;
pub(crate) use controller::ControllerLink;
pub(crate) use dialer::{Dialer, Dialers};
pub(crate) use gate::{Admitted, Gate};
pub(crate) use inbox::Inbox;
pub(crate) use outbox::Outbox;
pub(crate) use peers::Peers;
pub(crate) use principal::Principal;
pub(crate) use transport::QuorumTransport;

/// One client connection, among all that a node has had since it started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ConnectionId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClosedBy {
    Client,
    Broker,
}
