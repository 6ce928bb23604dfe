//! What a handler has to work with.

use std::net::SocketAddr;
use std::sync::Arc;

use klamm_raft::metadata::Image;

use crate::config::{BrokerConfig, Listener, NodeConfig};
use crate::coordinator::Groups;
use crate::env::Env;
use crate::net::{ConnectionId, ControllerLink};
use crate::replica::{Replicas, View};

/// The subsystems of one node.
pub(crate) struct Broker {
    pub env: Env,
    pub node: NodeConfig,
    pub controller: ControllerLink,
    pub replicas: Arc<Replicas>,
    pub groups: Groups,
}

/// One client connection.
pub(super) struct Peer {
    pub id: ConnectionId,
    pub listener: Arc<Listener>,
    /// The address that the connection arrived on.
    pub local: SocketAddr,
    pub remote: SocketAddr,
}

/// The circumstances of one request.
pub(super) struct Call<'a> {
    pub broker: &'a Arc<Broker>,
    pub peer: &'a Peer,
    pub version: i16,
    pub client_id: &'a str,
    /// As it was when the request's turn came. After a change of its own, a handler asks `replicas` for a newer one.
    pub view: Arc<View>,
}

impl Call<'_> {
    pub(super) fn image(&self) -> &Arc<Image> {
        &self.view.image
    }

    pub(super) fn config(&self) -> &BrokerConfig {
        &self.view.config
    }
}
