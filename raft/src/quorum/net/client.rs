//! Connections to controllers, kept between calls. Each carries one call at a time, so none waits behind another.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::{Connection, Envelope, Reply};
use crate::env::Transport;
use crate::quorum::Address;

const CONNECT_PATIENCE: Duration = Duration::from_secs(1);
const IDLE_PER_ADDRESS: usize = 4;
/// Less than a controller waits before it hangs up, so that no request crosses with that.
const MAX_IDLE: Duration = Duration::from_secs(30);

pub(crate) struct Client {
    transport: Arc<dyn Transport>,
    idle: Mutex<BTreeMap<Address, Vec<(Connection, Instant)>>>,
}

impl Client {
    pub(crate) fn new(transport: Arc<dyn Transport>) -> Self {
        Self { transport, idle: Mutex::default() }
    }

    pub(crate) async fn connect(&self, address: &Address) -> io::Result<Connection> {
        if let Some(connection) = self.take_idle(address) {
            return Ok(connection);
        }
        Ok(Connection::new(timeout(CONNECT_PATIENCE, self.transport.connect(&address.host, address.port)).await??))
    }

    /// Makes a call on a connection from [`Self::connect`], and keeps that for the next.
    pub(crate) async fn call(
        &self,
        address: &Address,
        mut connection: Connection,
        envelope: &Envelope,
        patience: Duration,
    ) -> io::Result<Reply> {
        let reply = connection.call(envelope, patience).await;
        let mut idle = self.idle.lock();
        let idle = idle.entry(address.clone()).or_default();
        if reply.is_err() {
            // Whatever broke this one has likely broken the others.
            idle.clear();
        } else if idle.len() < IDLE_PER_ADDRESS {
            idle.push((connection, Instant::now()));
        }
        reply
    }

    pub(crate) fn hang_up(&self) {
        self.idle.lock().clear();
    }

    fn take_idle(&self, address: &Address) -> Option<Connection> {
        let mut idle = self.idle.lock();
        let idle = idle.get_mut(address)?;
        std::iter::from_fn(|| idle.pop()).find_map(|(mut connection, since)| {
            (since.elapsed() < MAX_IDLE && connection.is_open()).then_some(connection)
        })
    }
}
