//! One partition of a fetch session, and what a look at it finds.

use std::collections::VecDeque;
use std::sync::Arc;

use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, Offset};
use klamm_raft::metadata::BrokerEpoch;
use klamm_storage::Offsets;
use tokio::time::Instant;

use super::{Follower, Position};
use crate::faults::Faults;
use crate::replica::handle::Event;
use crate::replica::isr::Progress;
use crate::replica::slot::{Run, Slot};
use crate::replica::watch::{Changes, Isolation, WatchKey};
use crate::replica::{Replica, TopicRef, View};

pub(super) const UNHEARD: (Offset, Offset) = (Offset::NONE, Offset::NONE);

/// Who fetches, as one metadata image judges it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asker {
    Consumer(Isolation),
    Follower { node: NodeId, broker_epoch: BrokerEpoch, may_join: bool },
}

/// Sessions hold millions of these, so they are kept small.
pub(super) struct Entry {
    pub topic: Arc<TopicRef>,
    pub position: Position,
    /// The start offset and high watermark that the client last heard of, or [`UNHEARD`].
    pub sent: (Offset, Offset),
    pub is_due: bool,
    /// The run of the replica that will report its next change, or has reported one that the session has yet to take.
    watched: Option<Arc<Run>>,
}

pub(super) struct Sight {
    pub replica: Replica,
    pub offsets: Offsets,
    pub isolation: Isolation,
    /// There are records for the client to read.
    pub has_more: bool,
    /// The client must cut its log, at the end or at the start, and should hear so at once.
    pub is_urgent: bool,
    pub diverging: Option<(LeaderEpoch, Offset)>,
}

impl Asker {
    /// What one run of a broker has copied says nothing about another, so only the registered run may fetch.
    pub(super) fn new(
        follower: Option<&Follower>,
        isolation: Isolation,
        view: &View,
        faults: &Faults,
    ) -> Result<Self, ErrorCode> {
        let Some(&Follower { node, broker_epoch, .. }) = follower else { return Ok(Self::Consumer(isolation)) };
        let broker = view.image.broker(node).filter(|broker| broker.epoch == broker_epoch);
        // The last fetch of a follower that is held back may still be waiting here.
        let may_join = broker.ok_or(ErrorCode::STALE_BROKER_EPOCH)?.is_active() && !faults.held.contains(node);
        Ok(Self::Follower { node, broker_epoch, may_join })
    }

    pub(super) fn is_consumer(self) -> bool {
        matches!(self, Self::Consumer(_))
    }
}

impl Entry {
    pub(super) fn new(topic: Arc<TopicRef>, position: Position) -> Self {
        Self { topic, position, sent: UNHEARD, is_due: false, watched: None }
    }

    /// Checks the position against the log, and counts a follower's. From here on, no change goes unreported.
    pub(super) fn look(
        &mut self,
        view: &View,
        asker: Asker,
        changes: &Arc<Changes>,
        key: WatchKey,
    ) -> Result<Sight, ErrorCode> {
        let Position { partition, mut offset, start, known_epoch, .. } = self.position;
        let replica = match self.watched_replica() {
            Some(replica) => replica,
            None => match view.resolve(&self.topic) {
                Ok(topic) => topic.replica(partition)?,
                // The id is known to the session, so it is the topic that has gone.
                Err(_) if self.sent != UNHEARD => return Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
                Err(unknown) => return Err(unknown),
            },
        };
        let mut slot = replica.lead(known_epoch)?;
        if self.watched.is_none() {
            slot.watchers.add(changes, key);
            self.watched = Some(replica.run.clone());
        }
        let mut offsets = slot.offsets();
        let mut diverging = self.divergence(&slot)?;
        let (isolation, is_urgent) = match asker {
            Asker::Consumer(isolation) => {
                drop(slot);
                let cleared = &replica.run.shared.faults.cleared;
                if (Offset(0)..offsets.start).contains(&offset) && cleared.covers(replica.id(), offsets.start) {
                    (offset, self.position.offset) = (offsets.start, offsets.start);
                }
                if offset < offsets.start || offset > offsets.end && diverging.is_none() {
                    return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
                }
                (isolation, diverging.is_some())
            }
            Asker::Follower { node, broker_epoch, may_join } => {
                let leading = slot.leading.as_mut().filter(|leading| leading.followers.contains(node));
                let followers = &mut leading.ok_or(ErrorCode::NOT_LEADER_OR_FOLLOWER)?.followers;
                // A log that retention has emptied has an end, but no epoch.
                diverging = diverging.or((offset > offsets.end).then_some((LeaderEpoch::NONE, offsets.end)));
                let mut event = Event::Quiet;
                if diverging.is_none() {
                    let progress = Progress { broker_epoch, start, end: offset };
                    let started_at = followers.replicated_start(offsets.start);
                    // What it holds before this log's start was never compared, and must not be served by it as leader.
                    let may_join = may_join && start >= offsets.start;
                    followers.fetched(
                        (node, progress),
                        may_join,
                        (offsets.high_watermark, offsets.end),
                        Instant::now(),
                    );
                    if started_at < followers.replicated_start(offsets.start).filter(|&start| start > Offset(0)) {
                        event = Event::Changed;
                    }
                }
                offsets = replica.settle(slot, event);
                (Isolation::Follower, diverging.is_some() || start < offsets.start)
            }
        };
        let has_more = diverging.is_none() && (offsets.start..isolation.limit(&offsets)).contains(&offset);
        Ok(Sight { replica, offsets, isolation, has_more, is_urgent, diverging })
    }

    fn divergence(&self, slot: &Slot) -> Result<Option<(LeaderEpoch, Offset)>, ErrorCode> {
        let Some(last) = self.position.last_fetched_epoch.known() else { return Ok(None) };
        let (epoch, end) = slot.end_of_epoch(last).ok_or(ErrorCode::OFFSET_OUT_OF_RANGE)?;
        Ok((epoch < last || end < self.position.offset).then_some((epoch, end)))
    }

    pub(super) fn available_bytes(&self, sight: &Sight, min_bytes: usize) -> usize {
        let Position { offset, max_bytes, .. } = self.position;
        if !sight.has_more {
            return 0;
        }
        // Most clients wait for a single byte, and are spared the measuring.
        let Some(log) = (min_bytes > 1).then(|| sight.replica.lock().log().cloned()).flatten() else { return 1 };
        log.bytes_between(offset, sight.isolation.limit(&sight.offsets)).clamp(1, max_bytes.max(1).into()) as usize
    }

    pub(super) fn make_due(&mut self, key: WatchKey, due: &mut VecDeque<WatchKey>) {
        if !std::mem::replace(&mut self.is_due, true) {
            due.push_back(key);
        }
    }

    pub(super) fn unwatch(&mut self, changes: &Arc<Changes>, key: WatchKey) {
        if let Some(replica) = self.watched_replica() {
            replica.lock().watchers.remove(changes, key);
            self.watched = None;
        }
    }

    fn watched_replica(&self) -> Option<Replica> {
        Replica::within(self.watched.as_ref()?, self.position.partition)
    }
}
