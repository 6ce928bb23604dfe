//! The one way in which a node or a command opens a connection.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::sasl::{Credentials, Renewal};
use super::tls::Connector;
use crate::config::{ConfigError, NodeConfig, NodeSecurity, Protocol, Security};
use crate::env::{Network, Socket, System};

/// Opens connections of one protocol, with one set of credentials. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Dialer {
    network: Arc<dyn Network>,
    tls: Option<Connector>,
    credentials: Option<Arc<Credentials>>,
}

impl Dialer {
    pub(crate) fn plaintext(network: Arc<dyn Network>) -> Self {
        Self { network, tls: None, credentials: None }
    }

    /// From the settings of the listener to be dialled, or from a client's.
    pub(crate) fn new(network: Arc<dyn Network>, security: &Security) -> Result<Self, ConfigError> {
        let tls = security.protocol.has_tls().then(|| Connector::new(security)).transpose()?;
        let login = security.protocol.has_sasl().then(|| security.sasl_login()).transpose()?;
        Ok(Self { network, tls, credentials: login.map(|login| Credentials::new(login, Arc::new(System))) })
    }

    pub(crate) fn protocol(&self) -> Protocol {
        Protocol::with(self.tls.is_some(), self.credentials.is_some())
    }

    /// Returns once requests can be sent: after TLS, and then SASL. The caller sets the time limit.
    pub(crate) async fn dial(&self, host: &str, port: u16) -> io::Result<Box<dyn Socket>> {
        Ok(self.dial_renewably(host, port).await?.0)
    }

    /// The same, with what it takes to keep a SASL session from running out.
    pub(super) async fn dial_renewably(&self, host: &str, port: u16) -> io::Result<(Box<dyn Socket>, Option<Renewal>)> {
        let mut socket = self.network.connect(host, port).await?;
        if let Some(tls) = &self.tls {
            socket = Box::pin(tls.connect(host, socket)).await?;
        }
        let renewal = match &self.credentials {
            Some(credentials) => credentials.prove(&mut socket).await?,
            None => None,
        };
        Ok((socket, renewal))
    }
}

/// A node's dialers, one for each name of a listener on which it reaches the others.
pub(crate) struct Dialers {
    network: Arc<dyn Network>,
    security: NodeSecurity,
    by_listener: Mutex<BTreeMap<String, Result<Dialer, String>>>,
}

impl Dialers {
    /// Makes those at once that the node is sure to need, so that bad settings stop its start.
    pub(crate) fn new(network: Arc<dyn Network>, config: &NodeConfig) -> Result<Self, ConfigError> {
        let (security, mut by_listener) = (config.security.clone(), BTreeMap::new());
        let for_followers = config.endpoints().into_iter().next().map(|endpoint| endpoint.listener);
        let for_quorum = (!config.quorum.is_alone()).then(|| security.controller_listener.clone());
        for name in for_followers.into_iter().chain(for_quorum) {
            let dialer = Dialer::new(network.clone(), &security.of(&name))?;
            by_listener.insert(name, Ok(dialer));
        }
        Ok(Self { network, security, by_listener: Mutex::new(by_listener) })
    }

    pub(crate) fn to(&self, listener: &str) -> io::Result<Dialer> {
        let make = || Dialer::new(self.network.clone(), &self.security.of(listener)).map_err(|it| it.to_string());
        self.by_listener.lock().entry(listener.into()).or_insert_with(make).clone().map_err(io::Error::other)
    }

    pub(crate) fn to_controllers(&self) -> io::Result<Dialer> {
        self.to(&self.security.controller_listener)
    }

    /// For the one request that a broker answers before SASL.
    pub(super) fn without_login(&self, listener: &str) -> io::Result<Dialer> {
        match self.to(listener) {
            Ok(dialer) => Ok(Dialer { credentials: None, ..dialer }),
            Err(_) => {
                Dialer::new(self.network.clone(), &self.security.of(listener).without_sasl()).map_err(io::Error::other)
            }
        }
    }

    pub(super) fn plaintext(&self) -> Dialer {
        Dialer::plaintext(self.network.clone())
    }
}
