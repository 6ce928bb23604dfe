//! From an accepted socket to one that carries requests, and who is at its other end.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use tracing::{debug, warn};

use super::Principal;
use super::sasl::{Backing, Realm, Session};
use super::tls::Acceptor;
use crate::config::{ConfigError, Security};
use crate::env::{Env, Socket};

/// For all of a connection's handshakes together.
const PATIENCE: Duration = Duration::from_secs(10);

/// What the connections of one listener must pass, whether it is for clients or for the quorum.
pub(crate) struct Gate {
    listener: String,
    tls: Option<Acceptor>,
    realm: Option<Arc<Realm>>,
    admits_only_nodes: bool,
}

/// A connection that has passed.
pub(crate) struct Admitted {
    pub socket: Box<dyn Socket>,
    pub principal: Principal,
    /// Its SASL session, if that has to be renewed.
    pub session: Option<Box<Session>>,
}

impl Gate {
    pub(crate) fn new(security: &Security, env: &Env) -> Result<Self, ConfigError> {
        let gate = Self::without_sasl(security)?;
        let sasl = security.protocol.has_sasl().then(|| security.sasl_server()).transpose()?;
        Ok(Self { realm: sasl.map(|config| Realm::new(config, env.clone())), ..gate })
    }

    /// A listener's TLS alone, for HTTPS.
    pub(crate) fn without_sasl(security: &Security) -> Result<Self, ConfigError> {
        let tls = security.protocol.has_tls().then(|| Acceptor::new(security)).transpose()?;
        Ok(Self { listener: security.listener.clone().unwrap_or_default(), tls, realm: None, admits_only_nodes: false })
    }

    /// For a private listener, whose TLS trusts no key but the one of this process's nodes.
    pub(crate) fn for_nodes(self) -> Self {
        Self { admits_only_nodes: true, ..self }
    }

    /// Whether [`Self::pass`] returns at once.
    pub(crate) fn is_open(&self) -> bool {
        self.tls.is_none() && self.realm.is_none()
    }

    /// Waits for the other end, so it belongs on the connection's own task. A refusal is logged here, in one line.
    pub(crate) async fn pass(&self, socket: Box<dyn Socket>, backing: Option<&dyn Backing>) -> Option<Admitted> {
        if self.is_open() {
            return Some(Admitted { socket, principal: Principal::anonymous(), session: None });
        }
        let (listener, remote) = (&self.listener, socket.remote_address().ok()?);
        // Boxed, or the task would keep the room for a handshake for as long as the connection lasts.
        let cause = match Box::pin(timeout(PATIENCE, self.shake_hands(socket, backing))).await {
            Ok(Ok(admitted)) => return Some(admitted),
            Ok(Err(cause)) => cause,
            Err(_) => io::Error::other(format!("it has not finished its handshake in {PATIENCE:?}")),
        };
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        // Health checks connect and leave.
        if matches!(cause.kind(), BrokenPipe | ConnectionReset | UnexpectedEof) {
            debug!("the connection from {remote} to the listener {listener} has ended in its handshake: {cause}");
        } else {
            warn!("closing the connection from {remote} to the listener {listener}: {cause}");
        }
        None
    }

    /// TLS comes first, and then SASL.
    async fn shake_hands(&self, socket: Box<dyn Socket>, backing: Option<&dyn Backing>) -> io::Result<Admitted> {
        let mut admitted = match &self.tls {
            Some(tls) => tls.accept(socket).await?,
            None => Admitted { socket, principal: Principal::anonymous(), session: None },
        };
        if let Some(realm) = &self.realm {
            (admitted.principal, admitted.session) = Session::open(realm, &mut *admitted.socket, backing).await?;
        }
        if self.admits_only_nodes {
            admitted.principal = Principal::node();
        }
        Ok(admitted)
    }
}
