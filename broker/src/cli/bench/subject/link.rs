//! Reaching a broker, and telling the failures that pass from those that stay.

use std::str::FromStr;
use std::time::{Duration, Instant};
use std::{fmt, io};

use anyhow::{Context, Result, anyhow};
use klamm_protocol::{ApiError, ErrorCode};
use tokio::time::{sleep, timeout};

use crate::config::split_host_port;
use crate::env::Tcp;
use crate::net::Client;

/// How long setbacks may go on. Kafka takes minutes to create many thousands of partitions.
pub(in crate::cli::bench) const PATIENCE: Duration = Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub(in crate::cli::bench) struct Address {
    pub(super) host: String,
    pub(super) port: u16,
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        split_host_port(text).map(|(host, port)| Self { host: host.into(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub(in crate::cli::bench) async fn connect(address: &Address) -> Result<Client> {
    let connecting = async {
        let mut client = Client::connect(&Tcp, &address.host, address.port, "klamm-bench".into()).await?;
        client.negotiate().await.map(|()| client)
    };
    let connected = timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(|late| Err(late.into()));
    connected.with_context(|| format!("no Kafka broker answers at {address}"))
}

/// Connects to the first that answers.
pub(super) async fn connect_any(addresses: &[Address]) -> Result<Client> {
    let mut outcome = Err(anyhow!("no broker is running"));
    for address in addresses {
        outcome = connect(address).await;
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

/// A failure that time, or a new leader, can mend.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(in crate::cli::bench) struct Setback(pub String);

impl Setback {
    pub(in crate::cli::bench) fn explains(failure: &anyhow::Error) -> bool {
        failure.is::<Self>() || failure.is::<io::Error>()
    }
}

pub(in crate::cli::bench) fn judge(code: ErrorCode, message: Option<String>) -> Result<()> {
    let error = ApiError { code, message: message.filter(|message| !message.is_empty()) };
    match code {
        ErrorCode::NONE => Ok(()),
        ErrorCode::UNKNOWN_TOPIC_OR_PARTITION
        | ErrorCode::UNKNOWN_TOPIC_ID
        | ErrorCode::LEADER_NOT_AVAILABLE
        | ErrorCode::NOT_LEADER_OR_FOLLOWER
        | ErrorCode::REPLICA_NOT_AVAILABLE
        | ErrorCode::OFFSET_NOT_AVAILABLE
        | ErrorCode::REQUEST_TIMED_OUT
        | ErrorCode::NOT_ENOUGH_REPLICAS
        | ErrorCode::NOT_ENOUGH_REPLICAS_AFTER_APPEND
        | ErrorCode::COORDINATOR_LOAD_IN_PROGRESS
        | ErrorCode::COORDINATOR_NOT_AVAILABLE
        | ErrorCode::FETCH_SESSION_ID_NOT_FOUND
        | ErrorCode::INVALID_FETCH_SESSION_EPOCH => Err(Setback(error.to_string()).into()),
        ErrorCode::MESSAGE_TOO_LARGE => Err(anyhow!("{error}; try --topic-config max.message.bytes=N")),
        _ => Err(error.into()),
    }
}

/// Pauses between tries, which grow with the wait, so that asking neither blurs a short one nor lengthens a long one.
pub(super) struct Retries(Instant);

impl Retries {
    pub(super) fn begin() -> Self {
        Self(Instant::now())
    }

    /// Gives `None` when it is time to try again.
    pub(super) async fn settle<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(failure) if Setback::explains(&failure) && self.0.elapsed() < PATIENCE => {
                sleep(self.0.elapsed() / 50).await;
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

pub(super) async fn persist<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    let retries = Retries::begin();
    loop {
        if let Some(value) = retries.settle(attempt().await).await? {
            return Ok(value);
        }
    }
}
