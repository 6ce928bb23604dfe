//! A TLS client that has only rustls's own checks, and so shares none of the broker's code.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::client::Connection;

/// The keys and certificates that `make.sh` there has made.
pub const CERTIFICATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/certificates");

pub struct Tls(TlsConnector);

impl Tls {
    /// Trusts the `ca.pem` of a directory, and shows the certificate and key in two of its files, if they are named.
    pub fn new(directory: impl AsRef<Path>, identity: Option<[&str; 2]>) -> Result<Self> {
        let (path, mut roots) = (|name| directory.as_ref().join(name), RootCertStore::empty());
        roots.add(CertificateDer::from_pem_file(path("ca.pem"))?)?;
        #[allow(deprecated)] // As in the broker.
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots);
        let config = match identity {
            Some([chain, key]) => builder.with_client_auth_cert(
                CertificateDer::pem_file_iter(path(chain))?.collect::<Result<_, _>>()?,
                PrivateKeyDer::from_pem_file(path(key))?,
            )?,
            None => builder.with_no_client_auth(),
        };
        Ok(Self(Arc::new(config).into()))
    }

    pub async fn open(&self, address: &str) -> Result<Connection> {
        self.open_as("127.0.0.1", address).await
    }

    /// Demands a certificate for `host`.
    pub async fn open_as(&self, host: &str, address: &str) -> Result<Connection> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Connection::over(self.0.connect(host.to_owned().try_into()?, stream).await?))
    }
}
