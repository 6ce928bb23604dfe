//! How a benchmark reaches brokers: under its own name, and with much patience.

use std::slice;
use std::time::Duration;

use anyhow::{Result, anyhow};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::metadata::MetadataRequest;

use crate::client::{self, Address, Retries};
use crate::net::{Client, Dialer};

/// How long setbacks may go on. Kafka takes minutes to create many thousands of partitions.
pub(in crate::cli::bench) const PATIENCE: Duration = Duration::from_secs(300);
pub(super) const CLIENT_ID: &str = "klamm-bench";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The way into a cluster.
#[derive(Clone)]
pub(in crate::cli::bench) struct Bootstrap {
    pub addresses: Vec<Address>,
    pub dialer: Dialer,
}

impl Bootstrap {
    pub(super) async fn connect(&self) -> Result<Client> {
        Ok(client::connect(&self.dialer, &self.addresses, CLIENT_ID, CONNECT_TIMEOUT).await?.1)
    }

    /// Says so if the cluster wants a login that was not given.
    pub(in crate::cli::bench) async fn check_access(&self) -> Result<()> {
        if self.connect().await?.call(&MetadataRequest::default()).await.is_err() {
            client::check_needs_no_login(&self.dialer, &self.addresses, CLIENT_ID, CONNECT_TIMEOUT).await?;
        }
        Ok(())
    }
}

pub(in crate::cli::bench) async fn connect(dialer: &Dialer, address: &Address) -> Result<Client> {
    Ok(client::connect(dialer, slice::from_ref(address), CLIENT_ID, CONNECT_TIMEOUT).await?.1)
}

pub(in crate::cli::bench) fn judge(code: ErrorCode, message: Option<String>) -> Result<()> {
    client::judge(code, message).map_err(|error| match code {
        ErrorCode::MESSAGE_TOO_LARGE => anyhow!("{error}; try --topic-config max.message.bytes=N"),
        _ => error,
    })
}

pub(super) async fn persist<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    Retries::begin(PATIENCE).persist(attempt).await
}
