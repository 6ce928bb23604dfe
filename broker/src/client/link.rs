//! Reaching one broker.

use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use serde::{Serialize, Serializer};
use tokio::time::timeout;

use super::Setback;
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
) -> Result<(&'a Address, Client), Setback> {
    let mut tried = Vec::new();
    for address in addresses {
        let connecting = async {
            let mut client = Client::connect(dialer, &address.host, address.port, client_id.into()).await?;
            client.negotiate().await.map(|()| client)
        };
        match within(limit, connecting).await {
            Ok(client) => return Ok((address, client)),
            Err(cause) => tried.push(format!("{address}: {cause}")),
        }
    }
    Err(Setback(format!("no Kafka broker answers at {}", tried.join(", nor at "))))
}

pub(crate) async fn within<T>(limit: Duration, exchange: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no reply in {limit:?}"));
    timeout(limit, exchange).await.map_err(late)?.map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::new(cause.kind(), "the connection was closed"),
        _ => cause,
    })
}
