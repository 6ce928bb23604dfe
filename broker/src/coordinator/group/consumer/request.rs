//! What a heartbeat says. By its epoch a member joins, stays or leaves, and it sends only what has changed.

use std::collections::BTreeSet;
use std::mem;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::messages::consumer_group_heartbeat::ConsumerGroupHeartbeatRequest;
use klamm_protocol::{ApiError, ErrorCode};

use super::assignor::Assignor;
use super::member::{Epoch, Profile};
use super::reconcile::Owned;
use super::subscriptions::{Selector, Subscription};
use crate::access::Caller;
use crate::net::ConnectionId;
use crate::pattern::Pattern;

/// The rebalance time-out of a request that leaves it as it is.
const UNCHANGED: i32 = -1;

/// A heartbeat, and what else is known about it.
pub(crate) struct Heartbeat {
    pub request: ConsumerGroupHeartbeatRequest,
    pub connection: ConnectionId,
    pub client_id: String,
    pub client_address: IpAddr,
    /// The sender, if there can be topics that it may not see.
    pub viewer: Option<Arc<Caller>>,
    /// The client may leave it to the coordinator to make up its member id.
    pub may_join_unnamed: bool,
    /// The least time between two assignments. Unlike the other rules, it can change while the broker runs.
    pub assignment_interval: Duration,
}

/// A heartbeat that is sound in itself. Checking it takes no group, and so holds up none.
pub(in crate::coordinator::group) struct CheckedHeartbeat {
    pub sent: Heartbeat,
    assignor: Option<Assignor>,
    names: Option<Arc<BTreeSet<String>>>,
    /// `Some(None)` ends a subscription by pattern.
    pattern: Option<Option<Arc<Pattern>>>,
}

impl Heartbeat {
    pub(in crate::coordinator::group) fn check(mut self, offered: &[Assignor]) -> Result<CheckedHeartbeat, ApiError> {
        if let Some(flaw) = self.flaw() {
            return Err(ErrorCode::INVALID_REQUEST.because(flaw));
        }
        let find = |name: &str| {
            offered.iter().copied().find(|assignor| assignor.name() == name).ok_or_else(|| {
                let names = offered.iter().map(|assignor| assignor.name()).collect::<Vec<_>>().join(", ");
                ErrorCode::UNSUPPORTED_ASSIGNOR.because(format!("The assignor {name:.100} is not one of: {names}."))
            })
        };
        let compile = |source: &str| match source {
            "" => Ok(None),
            _ => Pattern::compile(source).map(|pattern| Some(Arc::new(pattern))).map_err(|reason| {
                let message = format!("The regular expression `{source:.1000}` is not valid: {reason}.");
                ErrorCode::INVALID_REGULAR_EXPRESSION.because(message)
            }),
        };
        let is_leaving = self.request.member_epoch < 0;
        Ok(CheckedHeartbeat {
            assignor: self.request.server_assignor.as_deref().map(find).transpose()?,
            pattern: self.request.subscribed_topic_regex.as_deref().filter(|_| !is_leaving).map(compile).transpose()?,
            names: self.request.subscribed_topic_names.as_mut().map(|it| Arc::new(mem::take(it).into_iter().collect())),
            sent: self,
        })
    }

    fn flaw(&self) -> Option<&'static str> {
        let request = &self.request;
        let is_blank = |text: &str| text.chars().all(|character| character <= ' ');
        let epoch = Epoch(request.member_epoch);
        let may_be_unnamed = self.may_join_unnamed && matches!(epoch, Epoch::JOINING | Epoch::AWAY);
        Some(match epoch {
            _ if is_blank(&request.member_id) && !may_be_unnamed => "The member id is empty.",
            _ if is_blank(&request.group_id) => "The group id is empty.",
            _ if request.instance_id.as_deref().is_some_and(is_blank) => "The instance id is empty.",
            _ if request.rack_id.as_deref().is_some_and(is_blank) => "The rack id is empty.",
            Epoch::JOINING if request.rebalance_timeout_ms == UNCHANGED => "A join must give a rebalance time-out.",
            Epoch::JOINING if request.topic_partitions.as_ref().is_none_or(|owned| !owned.is_empty()) => {
                "A join must say that it owns no partitions."
            }
            Epoch::JOINING if !subscribes(request) => "A join must give topic names or a regular expression.",
            Epoch::AWAY if request.instance_id.is_none() => "Only a static member can leave for a while.",
            _ if epoch < Epoch::AWAY => "The member epoch is below -2.",
            _ => return None,
        })
    }
}

fn subscribes(request: &ConsumerGroupHeartbeatRequest) -> bool {
    request.subscribed_topic_names.is_some() || request.subscribed_topic_regex.is_some()
}

impl CheckedHeartbeat {
    pub(in crate::coordinator::group) fn is_join(&self) -> bool {
        self.epoch() == Epoch::JOINING
    }

    pub(super) fn epoch(&self) -> Epoch {
        Epoch(self.sent.request.member_epoch)
    }

    pub(super) fn instance_id(&self) -> Option<&str> {
        self.sent.request.instance_id.as_deref()
    }

    pub(super) fn owned(&self) -> Owned<'_> {
        Owned(self.sent.request.topic_partitions.as_deref())
    }

    /// A client that may have missed a reply says everything again, and is told everything again.
    pub(super) fn is_full(&self) -> bool {
        let request = &self.sent.request;
        request.rebalance_timeout_ms != UNCHANGED && subscribes(request) && request.topic_partitions.is_some()
    }

    pub(super) fn applied_to(&self, old: &Profile) -> Profile {
        let Heartbeat { request, client_id, client_address, viewer, .. } = &self.sent;
        let kept = || old.subscription.selector.as_ref().map(|selector| selector.pattern.clone());
        let pattern = self.pattern.clone().unwrap_or_else(kept);
        Profile {
            instance_id: request.instance_id.as_ref().or(old.instance_id.as_ref()).cloned(),
            rack_id: request.rack_id.as_ref().or(old.rack_id.as_ref()).cloned(),
            client_id: client_id.clone(),
            client_host: format!("/{client_address}"),
            rebalance_timeout_ms: match request.rebalance_timeout_ms {
                UNCHANGED => old.rebalance_timeout_ms,
                given => given,
            },
            assignor: self.assignor.or(old.assignor),
            subscription: Subscription {
                names: self.names.as_ref().unwrap_or(&old.subscription.names).clone(),
                selector: pattern.map(|pattern| Selector { pattern, viewer: viewer.clone() }),
            },
        }
    }
}
