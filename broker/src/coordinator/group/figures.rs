//! What the metrics say about a shard's groups, and the count of their rebalances behind that.

use std::collections::VecDeque;

use klamm_protocol::Offset;
use klamm_raft::metadata::Image;
use tokio::time::Instant;

use super::offsets::TopicOffsets;
use super::shard::Shard;
use crate::stats::{Commit, GroupFigures, RebalanceFigures, TopicCommits};

/// More than any advice asks about.
const KEPT_REPEATS: usize = 32;

/// A rebalance lasts from a change of a group's stage until every member has its assignment.
#[derive(Default)]
pub(super) struct Rebalances {
    since: Option<Instant>,
    done: RebalanceFigures,
    /// The members after the last one, and the most after any.
    size: usize,
    peak_size: usize,
    /// When those ended that neither shrank the group nor took it to a new size.
    repeats: VecDeque<Instant>,
}

impl Rebalances {
    pub(super) fn is_under_way(&self) -> bool {
        self.since.is_some()
    }

    pub(super) fn begin(&mut self, now: Instant) {
        self.since.get_or_insert(now);
    }

    /// One that leaves no member has assigned nothing, and does not count.
    pub(super) fn end(&mut self, members: usize, now: Instant) {
        if let Some(since) = self.since.take().filter(|_| members > 0) {
            let took = now - since;
            self.done.completed += 1;
            self.done.total += took;
            self.done.last = Some(took);
            if (self.size..=self.peak_size).contains(&members) {
                self.repeats.truncate(KEPT_REPEATS - 1);
                self.repeats.push_front(now);
            }
        }
        (self.size, self.peak_size) = (members, self.peak_size.max(members));
    }

    fn figures(&self, now: Instant) -> RebalanceFigures {
        let recent_repeats = self.repeats.iter().take_while(|&&at| now - at < RebalanceFigures::RECENT).count();
        RebalanceFigures { current: self.since.map(|since| now - since), recent_repeats, ..self.done }
    }
}

impl Shard {
    /// With the offsets of the topics that are `wanted`. Their ends are for others to fill in.
    pub(super) fn figures(
        &self,
        wanted: &dyn Fn(&str) -> bool,
        image: &Image,
        now: Instant,
    ) -> impl Iterator<Item = GroupFigures> {
        let commits = |offsets: &TopicOffsets| {
            offsets.iter().map(|(&partition, it)| Commit { partition, offset: it.offset, end: Offset::NONE }).collect()
        };
        self.groups.values().map(move |group| {
            let topics = group.offsets.topics().filter(|(topic, _)| wanted(topic));
            GroupFigures {
                id: group.id.clone(),
                members: group.membership.size(),
                partitions: group.membership.subscribed_partitions(image),
                rebalances: group.rebalances.figures(now),
                topics: topics.map(|(name, it)| TopicCommits { name: name.clone(), commits: commits(it) }).collect(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// A rebalance of one second each minute, which ends with each of `sizes`.
    fn after(sizes: &[usize]) -> RebalanceFigures {
        let (mut rebalances, mut now) = (Rebalances::default(), Instant::now());
        for &size in sizes {
            now += Duration::from_secs(60);
            rebalances.begin(now - Duration::from_secs(1));
            rebalances.begin(now);
            rebalances.end(size, now);
        }
        rebalances.figures(now)
    }

    #[test]
    fn scaling_up_and_down_repeats_nothing() {
        let figures = after(&[1, 2, 3, 4, 3, 2, 1, 0]);
        assert_eq!((figures.completed, figures.total.as_secs(), figures.recent_repeats), (7, 7, 0));
    }

    #[test]
    fn a_member_that_keeps_coming_back_is_counted_for_ten_minutes() {
        assert_eq!(after(&[2, 1, 2, 1, 2, 2]).recent_repeats, 3);
        assert_eq!(after(&[1; 50]).recent_repeats, 10);
    }
}
