//! Moving frames over sockets, and reaching the controller.

mod bind;
mod budget;
mod controller;
mod inbox;
mod outbox;
#[cfg(target_os = "linux")]
mod sendfile;

pub(crate) use bind::{BindError, bind};
pub(crate) use budget::Budget;
pub(crate) use controller::ControllerLink;
pub(crate) use inbox::Inbox;
pub(crate) use outbox::Outbox;

/// One client connection, among all that a node has had since it started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ConnectionId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClosedBy {
    Client,
    Broker,
}
