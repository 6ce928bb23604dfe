//! How a benchmark reaches brokers: under its own name, and with much patience.

use std::slice;
use std::time::Duration;

use anyhow::{Result, anyhow};
use klamm_protocol::ErrorCode;

use crate::client::{self, Address, Retries};
use crate::net::Client;

/// How long setbacks may go on. Kafka takes minutes to create many thousands of partitions.
pub(in crate::cli::bench) const PATIENCE: Duration = Duration::from_secs(300);
pub(super) const CLIENT_ID: &str = "klamm-bench";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(in crate::cli::bench) async fn connect(address: &Address) -> Result<Client> {
    connect_any(slice::from_ref(address)).await
}

pub(super) async fn connect_any(addresses: &[Address]) -> Result<Client> {
    let dialer = crate::net::Dialer::plaintext(std::sync::Arc::new(crate::env::Tcp));
    Ok(client::connect(&dialer, addresses, CLIENT_ID, CONNECT_TIMEOUT).await?.1)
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
