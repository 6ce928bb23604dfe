//! Taking in connections.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tracing::warn;

use super::authenticate::Porch;
use super::call::Peer;
use super::connection::Connection;
use super::door::Door;
use crate::config::{self, keys};
use crate::env::{Listener, Socket};
use crate::net::{Admitted, ConnectionId, Gate};

/// An accept fails when descriptors have run out, and trying again at once would only spin.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);
/// Kafka's default. Left to itself, the kernel gives a socket megabytes, and a cgroup counts those as the node's.
const FRUGAL_BUFFER_BYTES: usize = 100 << 10;

impl Door {
    pub(crate) async fn accept(
        self: Arc<Self>,
        listener: Arc<config::Listener>,
        gate: Arc<Gate>,
        is_for_followers: bool,
        socket: Box<dyn Listener>,
    ) {
        loop {
            let accepted = socket.accept().await;
            if let Err(cause) = accepted.and_then(|socket| self.admit(&listener, &gate, is_for_followers, socket)) {
                // A client that has left already is nobody's fault.
                if !matches!(cause.kind(), io::ErrorKind::NotConnected | io::ErrorKind::ConnectionAborted) {
                    warn!("listener {} cannot take a connection: {cause}", listener.name);
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    async fn pass(&self, gate: &Gate, socket: Box<dyn Socket>, porch: &Porch<'_>) -> Option<Admitted> {
        if gate.is_open() {
            return gate.pass(socket, Some(porch)).await;
        }
        let (socket, _handshake) = self.handshakes.count(socket);
        gate.pass(socket, Some(porch)).await
    }

    fn admit(
        self: &Arc<Self>,
        listener: &Arc<config::Listener>,
        gate: &Arc<Gate>,
        is_for_followers: bool,
        socket: Box<dyn Socket>,
    ) -> io::Result<()> {
        let (local, remote) = (socket.local_address()?, socket.remote_address()?);
        let config =
            self.broker.get().map_or_else(|| self.config.clone(), |broker| broker.replicas.view().config.clone());
        let seat = match self.seats.take(remote.ip(), is_for_followers, &config) {
            Ok(seat) => seat,
            Err(limit) => {
                warn!("closing the connection from {remote}: {limit}");
                return Ok(());
            }
        };
        if let Some(stream) = socket.as_tcp().map(socket2::SockRef::from) {
            let frugal = (self.budget.is_spent() && !is_for_followers).then_some(FRUGAL_BUFFER_BYTES);
            let size = |key| usize::try_from(config.get::<i32>(key)).ok().or(frugal);
            size(keys::SOCKET_SEND_BUFFER_BYTES).map(|bytes| stream.set_send_buffer_size(bytes)).transpose()?;
            size(keys::SOCKET_RECEIVE_BUFFER_BYTES).map(|bytes| stream.set_recv_buffer_size(bytes)).transpose()?;
        }

        let id = ConnectionId(self.next_id.fetch_add(1, Ordering::Relaxed));
        let (door, listener, gate) = (self.clone(), listener.clone(), gate.clone());
        self.env.spawn(async move {
            let software = Arc::default();
            let admitted = door.pass(&gate, socket, &Porch { door: &door, software: &software }).await;
            if let Some(Admitted { socket, principal, session }) = admitted {
                let session = session.map(|session| Arc::new(session.into()));
                let caller = door.authorizer.as_ref().and_then(|it| it.caller(principal.as_str(), remote.ip()));
                let mute = Arc::default();
                let peer = Peer { id, listener, local, remote, principal, session, caller, software, mute };
                let closed_by = Connection::new(door.clone(), peer, socket).serve().await;
                if let Some(broker) = door.broker.get() {
                    broker.groups.connection_closed(id, closed_by);
                }
            }
            drop(seat);
        });
        Ok(())
    }
}
