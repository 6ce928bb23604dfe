//! The quorum's way to other nodes, over this node's network.

use std::io;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::Uuid;
use klamm_protocol::identify::IdentifyRequest;
use klamm_raft::env::{Stream, Transport};
use klamm_raft::metadata::Endpoint;

use super::{Client, Dialers};

pub(crate) struct QuorumTransport(pub Arc<Dialers>);

impl Transport for QuorumTransport {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        async move { Ok(Box::new(self.0.to_controllers()?.dial(host, port).await?) as Box<dyn Stream>) }.boxed()
    }

    fn identify<'a>(&'a self, endpoint: &'a Endpoint) -> BoxFuture<'a, io::Result<Uuid>> {
        async move {
            // Kafka's controllers need no credentials for brokers. Without them, this still learns if the port is shut.
            let dialer = self.0.without_login(&endpoint.listener).unwrap_or_else(|_| self.0.plaintext());
            let mut client = Client::connect(&dialer, &endpoint.host, endpoint.port, "controller".into()).await?;
            Ok(client.call(&IdentifyRequest).await?.incarnation)
        }
        .boxed()
    }
}
