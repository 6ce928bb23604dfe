//! What a leader knows of its followers, and what follows for the ISR and the high watermark. No I/O.
//!
//! Only the controller changes the ISR. Until a new partition epoch shows what it did, the high watermark waits for
//! everyone who is in the ISR or may have been put there.

use std::time::Duration;

use klamm_protocol::{NodeId, Offset};
use klamm_raft::metadata::BrokerEpoch;
use smallvec::SmallVec;
use tokio::time::Instant;

/// How long the high watermark waits for a follower that is one fetch away from it.
const NEARING_HOLD: Duration = Duration::from_millis(500);

/// Lasts for one leader epoch.
pub(in crate::replica) struct Followers {
    /// The end of the log at the election. Records below it may have been committed by an earlier leader.
    epoch_start: Offset,
    min_isr: usize,
    all: SmallVec<[Follower; 2]>,
}

struct Follower {
    node: NodeId,
    standing: Standing,
    /// `None` until it has fetched in this epoch.
    progress: Option<Progress>,
    caught_up_at: Instant,
    /// When it last fetched, and where the leader's log ended then.
    last_fetch: (Instant, Offset),
}

/// Where a follower's log is, in one run of its broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::replica) struct Progress {
    pub broker_epoch: BrokerEpoch,
    pub start: Offset,
    pub end: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    Out,
    /// Keeping pace. Under steady load it would never reach the high watermark, unless that waited for it.
    Nearing,
    Joining,
    /// Refused, but an earlier copy of the proposal may still be on its way.
    Withdrawn,
    In,
    Leaving,
}

/// The ISR to ask for, without the leader.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::replica) struct Proposal {
    pub staying: SmallVec<[NodeId; 4]>,
    pub joining: SmallVec<[(NodeId, BrokerEpoch); 2]>,
}

impl Followers {
    pub(in crate::replica) fn new(log_end: Offset) -> Self {
        Self { epoch_start: log_end, min_isr: 1, all: SmallVec::new() }
    }

    /// Takes in a new partition epoch, which settles every proposal. `followers` says of each whether it is in the ISR.
    pub(in crate::replica) fn assign(&mut self, followers: impl Iterator<Item = (NodeId, bool)>, now: Instant) {
        let mut known = std::mem::take(&mut self.all);
        for (node, in_isr) in followers {
            let standing = if in_isr { Standing::In } else { Standing::Out };
            let new =
                Follower { node, standing, progress: None, caught_up_at: now, last_fetch: (now, Offset(i64::MAX)) };
            let found = known.iter().position(|follower| follower.node == node).map(|at| known.swap_remove(at));
            self.all.push(Follower { standing, ..found.unwrap_or(new) });
        }
    }

    pub(in crate::replica) fn set_min_isr(&mut self, min_isr: usize) {
        self.min_isr = min_isr;
    }

    pub(in crate::replica) fn contains(&self, node: NodeId) -> bool {
        self.all.iter().any(|follower| follower.node == node)
    }

    /// As in Kafka, the minimum is capped at the number of replicas.
    pub(in crate::replica) fn has_min_isr(&self) -> bool {
        let in_isr = self.all.iter().filter(|follower| matches!(follower.standing, Standing::In | Standing::Leaving));
        1 + in_isr.count() >= self.min_isr.min(1 + self.all.len())
    }

    /// Whether the high watermark is known to be no lower than any that an earlier leader showed.
    pub(in crate::replica) fn is_settled(&self, high_watermark: Offset) -> bool {
        high_watermark >= self.epoch_start
    }

    /// How far the high watermark may go, given the leader's own end.
    pub(in crate::replica) fn replicated_end(&self, own_end: Offset) -> Option<Offset> {
        let mut awaited = self.all.iter().filter(|follower| follower.standing != Standing::Out);
        awaited.try_fold(own_end, |end, follower| Some(end.min(follower.progress?.end))).filter(|_| self.has_min_isr())
    }

    /// The lowest start offset among the followers in the ISR.
    pub(in crate::replica) fn replicated_start(&self, own_start: Offset) -> Option<Offset> {
        let mut in_isr = self.all.iter().filter(|follower| follower.standing == Standing::In);
        in_isr.try_fold(own_start, |start, follower| Some(start.min(follower.progress?.start)))
    }

    /// How many offsets each follower that has fetched in this epoch is behind.
    pub(in crate::replica) fn lags(&self, log_end: Offset) -> impl Iterator<Item = (NodeId, i64)> {
        self.all.iter().filter_map(move |follower| Some((follower.node, log_end - follower.progress?.end)))
    }

    /// A follower that was at the end of the log was in sync until the moment of this append.
    pub(in crate::replica) fn appended(&mut self, previous_end: Offset, now: Instant) {
        for follower in self.all.iter_mut().filter(|follower| follower.has_reached(previous_end)) {
            follower.caught_up_at = now;
        }
    }

    /// Takes in a fetch whose log does not diverge. `may_join` is false for a broker that is fenced or stopping.
    pub(in crate::replica) fn fetched(
        &mut self,
        (node, progress): (NodeId, Progress),
        may_join: bool,
        (high_watermark, log_end): (Offset, Offset),
        now: Instant,
    ) {
        let Some(follower) = self.all.iter_mut().find(|follower| follower.node == node) else { return };
        let restarted = follower.progress.is_some_and(|known| known.broker_epoch != progress.broker_epoch);
        let (last_fetch_at, last_fetch_end) = std::mem::replace(&mut follower.last_fetch, (now, log_end));
        follower.progress = Some(progress);
        let keeps_pace = progress.end >= last_fetch_end;
        if progress.end >= log_end {
            follower.caught_up_at = now;
        } else if keeps_pace {
            follower.caught_up_at = follower.caught_up_at.max(last_fetch_at);
        }
        follower.standing = match follower.standing {
            Standing::Joining if restarted => Standing::Withdrawn,
            Standing::Out | Standing::Nearing if !may_join => Standing::Out,
            Standing::Out | Standing::Nearing if progress.end >= high_watermark.max(self.epoch_start) => {
                follower.caught_up_at = now;
                Standing::Joining
            }
            Standing::Out if keeps_pace && now < follower.caught_up_at + NEARING_HOLD => Standing::Nearing,
            standing => standing,
        };
    }

    /// When [`Followers::expire`] next has something to do. A follower at the end of the log needs no timer.
    pub(in crate::replica) fn deadline(&self, log_end: Offset, max_lag: Duration) -> Option<Instant> {
        self.all.iter().filter_map(|follower| follower.deadline(log_end, max_lag)).min()
    }

    pub(in crate::replica) fn expire(&mut self, log_end: Offset, max_lag: Duration, now: Instant) {
        for follower in &mut self.all {
            if follower.deadline(log_end, max_lag).is_some_and(|deadline| deadline <= now) {
                follower.standing = if follower.standing == Standing::In { Standing::Leaving } else { Standing::Out };
            }
        }
    }

    pub(in crate::replica) fn wants_change(&self) -> bool {
        self.all.iter().any(|it| matches!(it.standing, Standing::Joining | Standing::Withdrawn | Standing::Leaving))
    }

    pub(in crate::replica) fn proposal(&self) -> Option<Proposal> {
        let with = |standing| self.all.iter().filter(move |follower| follower.standing == standing);
        self.wants_change().then(|| Proposal {
            staying: with(Standing::In).map(|follower| follower.node).collect(),
            joining: with(Standing::Joining).filter_map(|it| Some((it.node, it.progress?.broker_epoch))).collect(),
        })
    }

    /// The controller found a follower ineligible. The next proposal adds no one, and so can end the wait.
    pub(in crate::replica) fn withdraw(&mut self) {
        for follower in self.all.iter_mut().filter(|follower| follower.standing == Standing::Joining) {
            follower.standing = Standing::Withdrawn;
        }
    }
}

impl Follower {
    fn has_reached(&self, offset: Offset) -> bool {
        self.progress.is_some_and(|progress| progress.end >= offset)
    }

    fn deadline(&self, log_end: Offset, max_lag: Duration) -> Option<Instant> {
        match self.standing {
            Standing::In if !self.has_reached(log_end) => Some(self.caught_up_at + max_lag),
            Standing::Nearing => Some(self.caught_up_at + NEARING_HOLD),
            _ => None,
        }
    }
}
