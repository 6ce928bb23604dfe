//! TLS at both ends of a connection, from Kafka's `ssl.*` settings.

mod der;
mod identity;
mod mapping;
mod name;
mod pem;
mod pkcs12;
mod policy;
mod signature;
mod socket;
mod stores;
#[cfg(test)]
mod tests;
mod trouble;
mod trust;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::server::NoServerSessionStorage;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ServerConfig};
use tokio::time::timeout;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use tracing::warn;

use self::mapping::Rules;
use self::policy::Policy;
use self::socket::{ReadAhead, TlsSocket};
use self::trust::{ClientCheck, ServerCheck, Trust};
use super::{Admitted, Principal};
use crate::config::{ConfigError, Protocol, Security, keys};
use crate::env::Socket;

/// The first byte that a TLS client sends.
const HANDSHAKE_RECORD: u8 = 0x16;
/// A refused client has this long to read why. Under TLS 1.3 it is sending requests by then, and closing on those would
/// reset the connection, which Java takes for a fault of the network and tries again.
const LINGER: Duration = Duration::from_millis(500);

/// The listener's end.
pub(super) struct Acceptor {
    tls: TlsAcceptor,
    protocol: Protocol,
    rules: Rules,
}

impl Acceptor {
    pub(super) fn new(security: &Security) -> Result<Self, ConfigError> {
        let listener = security.listener.as_deref().unwrap_or_default();
        let identity = stores::identity(security)?.ok_or_else(|| {
            let reason = format!("the listener {listener} uses TLS, and needs a key; --tls makes one for local use");
            security.refuse(keys::SSL_KEYSTORE_LOCATION.name(), reason)
        })?;
        if let Some(lapse) = identity::lapse(&identity.cert[0]) {
            warn!("clients will refuse the certificate of the listener {listener}: {lapse}");
        }
        let (mapping, rules) =
            (keys::SSL_PRINCIPAL_MAPPING_RULES.name(), security.get(keys::SSL_PRINCIPAL_MAPPING_RULES)?);
        let rules = Rules::parse(&rules).map_err(|reason| security.refuse(mapping, reason))?;
        let builder = Policy::new(security, false)?.apply(ServerConfig::builder_with_provider)?;
        security.warn_if_certificates_go_unasked();
        let builder = match security.asks_for_certificates()? {
            None => builder.with_no_client_auth(),
            Some(is_required) => {
                let trusted = stores::trusted(security)?.ok_or_else(|| {
                    let reason = format!("the listener {listener} checks clients' certificates, and has no truststore");
                    security.refuse(keys::SSL_TRUSTSTORE_LOCATION.name(), reason)
                })?;
                let trust = Trust::new(trusted, Some(identity.cert[0].clone()));
                builder.with_client_cert_verifier(Arc::new(ClientCheck::new(trust, is_required)))
            }
        };
        let mut config = builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        config.ignore_client_order = true;
        // Kafka's connections are long, so resuming them would save little.
        (config.session_storage, config.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
        Ok(Self { tls: Arc::new(config).into(), protocol: security.protocol, rules })
    }

    pub(super) async fn accept(&self, socket: Box<dyn Socket>) -> io::Result<Admitted> {
        let mut socket = ReadAhead::new(socket);
        if socket.peek().await? != HANDSHAKE_RECORD {
            let protocol = self.protocol;
            return Err(io::Error::other(format!(
                "it is a plaintext client on a TLS port; give it security.protocol={protocol}"
            )));
        }
        let stream = match self.tls.accept(socket).into_fallible().await {
            Ok(stream) => stream,
            Err((cause, socket)) => {
                _ = timeout(LINGER, socket.drain()).await;
                return Err(trouble::explain(cause, "client"));
            }
        };
        let principal = match stream.get_ref().1.peer_certificates() {
            // Where SASL follows, it alone says who the client is.
            Some([leaf, ..]) if !self.protocol.has_sasl() => {
                let subject = name::subject(leaf).ok_or_else(|| io::Error::other("its subject cannot be read"))?;
                let unmapped = || io::Error::other(format!("none of ssl.principal.mapping.rules fits {subject:?}"));
                Principal::user(&self.rules.apply(&subject).ok_or_else(unmapped)?)
            }
            _ => Principal::anonymous(),
        };
        Ok(Admitted { socket: Box::new(TlsSocket(stream.into())), principal, session: None })
    }
}

/// The end that dials.
#[derive(Clone)]
pub(super) struct Connector {
    tls: TlsConnector,
    /// A node tries again and again, and nobody sees its errors. So it logs each, unless it was the last one too.
    last_logged: Option<Arc<Mutex<String>>>,
}

impl Connector {
    pub(super) fn new(security: &Security) -> Result<Self, ConfigError> {
        let identity = stores::identity(security)?;
        // A node knows itself, and the nodes of its process, by its own certificate.
        let own = identity.as_ref().filter(|_| security.listener.is_some()).map(|identity| identity.cert[0].clone());
        let trust = Trust::new(stores::trusted(security)?.unwrap_or_else(stores::system_roots), own);
        let check = Arc::new(ServerCheck { trust, checks_name: policy::checks_host_names(security)? });
        let builder = Policy::new(security, true)?.apply(ClientConfig::builder_with_provider)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(check);
        let mut config = match identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        config.resumption = Resumption::disabled();
        Ok(Self { tls: Arc::new(config).into(), last_logged: security.listener.as_ref().map(|_| Arc::default()) })
    }

    pub(super) async fn connect(&self, host: &str, socket: Box<dyn Socket>) -> io::Result<Box<dyn Socket>> {
        let name = ServerName::try_from(host.to_owned());
        let name = name.map_err(|_| io::Error::other(format!("no certificate can be for the host {host:?}")))?;
        match self.tls.connect(name, ReadAhead::new(socket)).await {
            Ok(stream) => Ok(Box::new(TlsSocket(stream.into()))),
            Err(cause) if matches!(cause.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
                let reason = "the connection was closed in the TLS handshake, as a plaintext listener would do";
                Err(io::Error::new(io::ErrorKind::ConnectionAborted, reason))
            }
            Err(cause) => Err(trouble::explain(cause, "server")).inspect_err(|cause| self.log(host, cause)),
        }
    }

    fn log(&self, host: &str, cause: &io::Error) {
        let Some(last) = self.last_logged.as_ref().filter(|_| cause.kind() == io::ErrorKind::InvalidData) else {
            return;
        };
        if std::mem::replace(&mut *last.lock(), cause.to_string()) != cause.to_string() {
            warn!("cannot reach the node at {host}: {cause}");
        }
    }
}
