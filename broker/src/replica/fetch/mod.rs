//! Fetching: waiting for records, reading them, and the sessions that make both cost nothing for quiet partitions.

mod cache;
mod entry;
mod permit;
mod read;
mod session;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, Offset, PartitionIndex};
use klamm_raft::metadata::BrokerEpoch;
use klamm_storage::disk::Wait;
use klamm_storage::{Ended, Slice};
use tokio::time::Instant;

pub(super) use cache::Sessions;
pub(crate) use cache::{SessionId, SessionRef};

use super::{Isolation, Replicas, TopicRef};
use crate::access::Rights;
use crate::net::Principal;
use crate::stats::{Admission, Meter};
use entry::Asker;
use read::Reading;

/// A Fetch request, apart from its wire format.
pub(crate) struct Fetch {
    /// `None` for a consumer.
    pub follower: Option<Follower>,
    /// No other may use or end its session.
    pub principal: Principal,
    /// A topic that they do not allow to be read stays in the session, and answers with an error while that lasts.
    pub rights: Rights,
    pub isolation: Isolation,
    pub session: SessionRef,
    pub uses_topic_ids: bool,
    /// In an incremental fetch, only the partitions that are new to the session or have moved.
    pub wanted: Vec<(TopicRef, Vec<Position>)>,
    pub forgotten: Vec<(TopicRef, Vec<PartitionIndex>)>,
    pub min_bytes: usize,
    pub max_bytes: usize,
    /// A consumer's quota.
    pub meter: Option<Meter>,
    pub deadline: Instant,
}

pub(crate) struct Fetched {
    /// The one that the client may go on with.
    pub session: SessionId,
    pub served: Vec<Served>,
    pub throttle: Duration,
}

/// One of the fetchers of one run of another broker.
#[derive(Clone)]
pub(crate) struct Follower {
    pub node: NodeId,
    pub broker_epoch: BrokerEpoch,
    pub client_id: String,
}

/// Where a client is in one partition.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub partition: PartitionIndex,
    pub offset: Offset,
    /// The start of a follower's log.
    pub start: Offset,
    pub max_bytes: u32,
    pub known_epoch: LeaderEpoch,
    /// The epoch of the last batch that the client has, by which a log that diverged is told.
    pub last_fetched_epoch: LeaderEpoch,
}

/// What a reply says about one partition.
pub(crate) struct Served {
    pub topic: TopicRef,
    pub partition: PartitionIndex,
    pub result: Result<Content, ErrorCode>,
}

pub(crate) struct Content {
    pub log_start_offset: Offset,
    pub last_stable_offset: Offset,
    pub high_watermark: Offset,
    pub records: Slice,
    pub aborted: Vec<Ended>,
    /// The last epoch that the client's log may share with this one, and where it ends here.
    pub diverging: Option<(LeaderEpoch, Offset)>,
}

impl Replicas {
    /// Waits for `min_bytes` or the deadline, then reads.
    pub(crate) async fn fetch(self: Arc<Self>, fetch: Fetch) -> Result<Fetched, ErrorCode> {
        let Fetch { min_bytes, max_bytes, deadline, .. } = fetch;
        let mut view = self.view();
        let mut asker = Asker::new(fetch.follower.as_ref(), fetch.isolation, &view, &self.shared.faults)?;
        let (id, session) = self.sessions.open(&fetch, &*self.shared.env.random)?;
        let mut session = session.lock_owned().await;
        session.update(fetch.wanted, fetch.forgotten);
        session.permit.renew(fetch.rights);
        let id = match &fetch.follower {
            None => self.sessions.account(id, session.weight()),
            Some(it) => self.sessions.account_follower(id, session.weight(), it.node, view.image.partition_count()),
        };

        while !session.is_ready(&view, asker, min_bytes) && session.changed_before(deadline).await {
            view = self.view();
            asker = Asker::new(fetch.follower.as_ref(), fetch.isolation, &view, &self.shared.faults)?;
        }

        let mut reading = Reading::new(session, view, max_bytes);
        if !reading.proceed(Wait::Never) {
            let read_cold = move || {
                reading.proceed(Wait::Allowed);
                reading
            };
            reading = self.shared.env.threads.run(read_cold).await;
        }
        let bytes = reading.record_bytes();
        let Admission { throttle, is_withheld } = fetch.meter.map(|meter| meter.admit(bytes)).unwrap_or_default();
        if is_withheld {
            reading.withdraw();
            return Ok(Fetched {
                session: self.sessions.after_empty_reply(fetch.session, id),
                served: Vec::new(),
                throttle,
            });
        }
        let sent = if fetch.follower.is_some() { &self.replication.bytes_out } else { &self.activity.bytes_out };
        sent.fetch_add(bytes as u64, Ordering::Relaxed);
        Ok(Fetched { session: id, served: reading.finish(), throttle })
    }
}
