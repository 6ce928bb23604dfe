//! A rule as people write it, in JSON or in Rust.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Which requests to meddle with, and how. It starts from its action, and each further call narrows it.
///
/// ```
/// let rule = klamm::Rule::error("NOT_LEADER_OR_FOLLOWER").api("Produce").topic("orders").partition(0).count(3);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Rule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) api: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) topic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) partition: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) client_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) node: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) probability: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) seed: Option<i64>,
    pub(super) action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Action {
    Error,
    Throttle,
    Delay,
    Drop,
    LoseReply,
}

impl Rule {
    /// Answers with the error of this name, and does not do the work.
    pub fn error(name: impl Into<String>) -> Self {
        Self { error: Some(name.into()), ..Self::of(Action::Error) }
    }

    /// Puts this time in the reply, and takes no request from the connection for so long.
    pub fn throttle(time: Duration) -> Self {
        Self::timed(Action::Throttle, time)
    }

    /// Does the work, and replies this much later.
    pub fn delay(time: Duration) -> Self {
        Self::timed(Action::Delay, time)
    }

    /// Closes the connection, and does not do the work.
    pub fn drop_connection() -> Self {
        Self::of(Action::Drop)
    }

    /// Does the work, and closes the connection in place of the reply.
    pub fn lose_reply() -> Self {
        Self::of(Action::LoseReply)
    }

    /// Only the API of this name, such as `Produce`.
    pub fn api(self, name: impl Into<String>) -> Self {
        Self { api: Some(name.into()), ..self }
    }

    pub fn topic(self, name: impl Into<String>) -> Self {
        Self { topic: Some(name.into()), ..self }
    }

    pub fn partition(self, index: i32) -> Self {
        Self { partition: Some(index), ..self }
    }

    pub fn group(self, id: impl Into<String>) -> Self {
        Self { group: Some(id.into()), ..self }
    }

    pub fn client_id(self, id: impl Into<String>) -> Self {
        Self { client_id: Some(id.into()), ..self }
    }

    /// Only the requests that this node gets.
    pub fn node(self, id: i32) -> Self {
        Self { node: Some(id), ..self }
    }

    /// Stops after so many hits.
    pub fn count(self, requests: u64) -> Self {
        Self { count: Some(requests), ..self }
    }

    /// Hits only this share of the requests that match. The seed decides which.
    pub fn probability(self, share: f64, seed: i64) -> Self {
        Self { probability: Some(share), seed: Some(seed), ..self }
    }

    fn timed(action: Action, time: Duration) -> Self {
        Self { ms: Some(time.as_millis().try_into().unwrap_or(u64::MAX)), ..Self::of(action) }
    }

    fn of(action: Action) -> Self {
        let (api, topic, partition, group, client_id, node, count, probability, seed, error, ms) = Default::default();
        Self { api, topic, partition, group, client_id, node, count, probability, seed, action, error, ms }
    }
}
