//! Telling the failures that pass from those that stay, and trying again after the first kind.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use klamm_protocol::{ApiError, ErrorCode};
use tokio::time::sleep;

/// A failure that time, or a new leader, can mend.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Setback(pub String);

/// Nothing answered at the addresses that were given, or setbacks went on for too long.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unreachable(pub String);

/// TLS or credentials are missing or wrong, which no second try mends.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Denied(pub String);

/// A topic, partition or group that does not exist.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Missing(pub String);

impl Setback {
    pub(crate) fn explains(failure: &anyhow::Error) -> bool {
        failure.is::<Self>() || failure.is::<io::Error>()
    }
}

/// Any error is a [`Setback`] or an [`ApiError`].
pub(crate) fn judge(code: ErrorCode, message: Option<String>) -> Result<()> {
    let error = ApiError { code, message: message.filter(|message| !message.is_empty()) };
    match code {
        ErrorCode::NONE => Ok(()),
        ErrorCode::UNKNOWN_TOPIC_OR_PARTITION
        | ErrorCode::UNKNOWN_TOPIC_ID
        | ErrorCode::INCONSISTENT_TOPIC_ID
        | ErrorCode::LEADER_NOT_AVAILABLE
        | ErrorCode::NOT_LEADER_OR_FOLLOWER
        | ErrorCode::REPLICA_NOT_AVAILABLE
        | ErrorCode::OFFSET_NOT_AVAILABLE
        | ErrorCode::REQUEST_TIMED_OUT
        | ErrorCode::NETWORK_EXCEPTION
        | ErrorCode::NOT_ENOUGH_REPLICAS
        | ErrorCode::NOT_ENOUGH_REPLICAS_AFTER_APPEND
        | ErrorCode::NOT_CONTROLLER
        | ErrorCode::NOT_COORDINATOR
        | ErrorCode::COORDINATOR_LOAD_IN_PROGRESS
        | ErrorCode::COORDINATOR_NOT_AVAILABLE
        | ErrorCode::FETCH_SESSION_ID_NOT_FOUND
        | ErrorCode::INVALID_FETCH_SESSION_EPOCH => Err(Setback(error.to_string()).into()),
        ErrorCode::TOPIC_AUTHORIZATION_FAILED
        | ErrorCode::GROUP_AUTHORIZATION_FAILED
        | ErrorCode::CLUSTER_AUTHORIZATION_FAILED => {
            let message = Some("the ACLs do not allow this user that; the broker's log names the missing right".into());
            Err(ApiError { code, message }.into())
        }
        _ => Err(error.into()),
    }
}

/// Pauses between tries, which grow with the wait, so that asking neither blurs a short one nor lengthens a long one.
#[derive(Clone, Copy)]
pub(crate) struct Retries {
    began: Instant,
    patience: Duration,
}

impl Retries {
    pub(crate) fn begin(patience: Duration) -> Self {
        Self { began: Instant::now(), patience }
    }

    /// Says whether there is time for another try.
    pub(super) async fn pause(self) -> bool {
        let has_time = self.began.elapsed() < self.patience;
        if has_time {
            sleep(self.began.elapsed() / 50).await;
        }
        has_time
    }

    /// Gives `None` when it is time to try again.
    pub(crate) async fn settle<T>(self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(failure) if Setback::explains(&failure) => {
                let gave_up = || Unreachable(format!("gave up after {:?}", self.patience));
                if self.pause().await { Ok(None) } else { Err(failure.context(gave_up())) }
            }
            outcome => outcome.map(Some),
        }
    }

    pub(crate) async fn persist<T, F: Future<Output = Result<T>>>(self, attempt: impl Fn() -> F) -> Result<T> {
        loop {
            if let Some(value) = self.settle(attempt().await).await? {
                return Ok(value);
            }
        }
    }
}
