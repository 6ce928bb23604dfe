//! Fetching: waiting for records, reading them, and the sessions that make both cost nothing for quiet partitions.

mod cache;
mod read;
mod session;

use std::sync::Arc;

use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, PartitionIndex};
use klamm_storage::Slice;
use klamm_storage::disk::Wait;
use tokio::time::Instant;

pub(super) use cache::Sessions;
pub(crate) use cache::{SessionId, SessionRef};

use super::{Replicas, TopicRef};
use read::Reading;

/// A Fetch request, apart from its wire format.
pub(crate) struct Fetch {
    pub session: SessionRef,
    /// In an incremental fetch, only the partitions that are new to the session or have moved.
    pub wanted: Vec<(TopicRef, Vec<Position>)>,
    pub forgotten: Vec<(TopicRef, Vec<PartitionIndex>)>,
    pub min_bytes: usize,
    pub max_bytes: usize,
    pub deadline: Instant,
}

/// Where a client is in one partition.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub partition: PartitionIndex,
    pub offset: Offset,
    pub max_bytes: usize,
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
    pub high_watermark: Offset,
    pub records: Slice,
    /// The last epoch that the client's log may share with this one, and where it ends here.
    pub diverging: Option<(LeaderEpoch, Offset)>,
}

impl Replicas {
    /// Waits for `min_bytes` or the deadline, then reads. Gives the id of the session that the client may go on with.
    pub(crate) async fn fetch(self: Arc<Self>, fetch: Fetch) -> Result<(SessionId, Vec<Served>), ErrorCode> {
        let Fetch { min_bytes, max_bytes, deadline, .. } = fetch;
        let (id, session) = self.sessions.open(&fetch, &*self.shared.env.random)?;
        let mut session = session.lock_owned().await;
        session.update(fetch.wanted, fetch.forgotten);
        self.sessions.account(id, session.len());

        let mut view = self.view();
        while !session.is_ready(&view, min_bytes) && session.changed_before(deadline).await {
            view = self.view();
        }

        let mut reading = Reading::new(session, view, max_bytes);
        if !reading.proceed(Wait::Never) {
            let read_cold = move || {
                reading.proceed(Wait::Allowed);
                reading
            };
            reading = self.shared.env.threads.run(read_cold).await;
        }
        Ok((id, reading.finish()))
    }
}
