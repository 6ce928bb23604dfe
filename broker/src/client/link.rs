//! Reaching one broker.

use std::io::ErrorKind::{ConnectionReset, InvalidData, PermissionDenied, UnexpectedEof};
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use anyhow::{Result, bail};
use klamm_protocol::messages::sasl_handshake::SaslHandshakeRequest;
use serde::{Serialize, Serializer};
use tokio::time::timeout;

use super::{Denied, Setback};
use crate::config::split_host_port;
use crate::net::{Client, Dialer};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        split_host_port(text.trim()).map(|(host, port)| Self { host: host.into(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Connects to the first of `addresses` that answers as a broker within `limit`, and says which that was.
pub(crate) async fn connect<'a>(
    dialer: &Dialer,
    addresses: &'a [Address],
    client_id: &str,
    limit: Duration,
) -> Result<(&'a Address, Client)> {
    let mut tried = Vec::new();
    for address in addresses {
        let connecting = async {
            let mut client = Client::connect(dialer, &address.host, address.port, client_id.into()).await?;
            client.negotiate().await.map(|()| client)
        };
        match within(limit, connecting).await {
            Ok(client) => return Ok((address, client)),
            Err(cause) if matches!(cause.kind(), PermissionDenied | InvalidData) => {
                bail!(Denied(format!("cannot connect to {address}: {cause}")));
            }
            Err(cause) if matches!(cause.kind(), UnexpectedEof | ConnectionReset) => {
                let guess = match dialer.protocol().has_tls() {
                    true => "it may not speak TLS, or may want a client certificate",
                    false => "if it needs TLS, give --ca-file or --command-config",
                };
                tried.push(format!("{address}: {cause} ({guess})"));
            }
            Err(cause) => tried.push(format!("{address}: {cause}")),
        }
    }
    bail!(Setback(format!("no Kafka broker answers at {}", tried.join(", nor at "))))
}

/// For after a broker has hung up on a first request. That is all that a SASL listener tells a client with no user,
/// but it names its mechanisms when asked.
pub(crate) async fn check_needs_no_login(
    dialer: &Dialer,
    addresses: &[Address],
    client_id: &str,
    limit: Duration,
) -> Result<()> {
    if !dialer.protocol().has_sasl()
        && let Ok((address, mut client)) = connect(dialer, addresses, client_id, limit).await
        && client.is_offered::<SaslHandshakeRequest>()
        && let Ok(offer) = within(limit, client.call(&SaslHandshakeRequest { mechanism: "PLAIN".into() })).await
        && !offer.mechanisms.is_empty()
    {
        let mechanisms = offer.mechanisms.join(", ");
        let remedy = "give --user NAME:PASSWORD or --command-config";
        bail!(Denied(format!("the broker at {address} needs a login with SASL ({mechanisms}): {remedy}")));
    }
    Ok(())
}

pub(crate) async fn within<T>(limit: Duration, exchange: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no reply in {limit:?}"));
    timeout(limit, exchange).await.map_err(late)?.map_err(|cause| match cause.kind() {
        UnexpectedEof => io::Error::new(cause.kind(), "the connection was closed"),
        _ => cause,
    })
}
