//! What a handler has to work with.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use klamm_protocol::Uuid;
use klamm_raft::metadata::{self, Image};
use klamm_raft::quorum::Quorum;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::hold::Mute;
use crate::access::{Caller, Rights};
use crate::config::{BrokerConfig, Listener, NodeConfig};
use crate::coordinator::{Groups, Transactions};
use crate::env::Env;
use crate::net::sasl::Session;
use crate::net::{ConnectionId, ControllerLink, Principal};
use crate::replica::{Replicas, View};
use crate::stats::Stats;
use crate::stats::telemetry::{Client, Software};

/// The subsystems of one node.
pub(crate) struct Broker {
    pub env: Env,
    pub node: NodeConfig,
    pub quorum: Quorum,
    pub controller: ControllerLink,
    pub checker: super::Checker,
    pub replicas: Arc<Replicas>,
    pub groups: Arc<Groups>,
    pub transactions: Arc<Transactions>,
    pub stats: Arc<Stats>,
}

/// One client connection.
#[derive(Clone)]
pub(super) struct Peer {
    pub id: ConnectionId,
    pub listener: Arc<Listener>,
    /// The address that the connection arrived on.
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub principal: Principal,
    /// Its SASL session, if that has to be renewed.
    pub session: Option<Arc<Mutex<Box<Session>>>>,
    /// `None` if no ACL binds it.
    pub caller: Option<Arc<Caller>>,
    /// What the client first said of itself in ApiVersions.
    pub software: Arc<OnceLock<Software>>,
    pub mute: Arc<Mute>,
}

/// The circumstances of one request.
pub(super) struct Call<'a> {
    pub broker: &'a Arc<Broker>,
    pub peer: &'a Peer,
    pub version: i16,
    pub client_id: &'a str,
    /// When its turn came.
    pub began: Instant,
    /// The requests of its connection that had no reply by then, itself included.
    pub in_flight: usize,
    /// As it was when the request's turn came. After a change of its own, a handler asks `replicas` for a newer one.
    pub view: Arc<View>,
}

impl Peer {
    /// The host and port at which this client reaches a broker, by the listener of the same name as its own.
    pub(super) fn address_of(
        &self,
        broker: &metadata::Broker,
        image: &Image,
        node: &NodeConfig,
    ) -> Option<(String, i32)> {
        let (own_host, own_port) = self.listener.advertised_to(self.local);
        if broker.id == node.node_id {
            return Some((own_host, own_port.into()));
        }
        let theirs = broker.endpoint(&self.listener.name)?;
        // A broker on this machine is at whatever address the client used for this one.
        let is_neighbour = image.broker(node.node_id)?.endpoint(&self.listener.name)?.host == theirs.host;
        Some((
            if is_neighbour && self.listener.addresses[0].ip.is_unspecified() { own_host } else { theirs.host.clone() },
            theirs.port.into(),
        ))
    }
}

impl Call<'_> {
    pub(super) fn image(&self) -> &Arc<Image> {
        &self.view.image
    }

    pub(super) fn rights(&self) -> Rights {
        Rights::of(self.peer.caller.as_ref(), self.image().acls())
    }

    pub(super) fn config(&self) -> &BrokerConfig {
        &self.view.config
    }

    /// The caller, as subscriptions to telemetry see it.
    pub(super) fn client(&self, instance: Uuid) -> Client<'_> {
        Client { instance, id: self.client_id, software: self.peer.software.get(), address: self.peer.remote }
    }
}
