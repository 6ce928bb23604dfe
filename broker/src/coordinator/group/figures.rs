//! What the metrics say about a shard's groups, and the count of their rebalances behind that.

use std::collections::VecDeque;
use std::time::Duration;

use klamm_protocol::Offset;
use klamm_raft::metadata::Image;
use tokio::time::Instant;

use super::offsets::TopicOffsets;
use super::shard::Shard;
use crate::stats::{Commit, GroupFigures, RebalanceFigures, TopicCommits};

/// More than any advice asks about.
const KEPT_REPEATS: usize = 32;
/// A cooperative assignor hands partitions over in a second round, and Kafka Streams can add a third.
const FOLLOW_UPS: u32 = 2;
/// A group that was empty for longer has been started afresh.
const QUICK_RETURN: Duration = Duration::from_secs(10);

/// A rebalance lasts from a change of a group's stage until every member has its assignment.
#[derive(Default)]
pub(super) struct Rebalances {
    since: Option<Instant>,
    done: RebalanceFigures,
    /// The members after the last one, and the most after any.
    size: usize,
    peak_size: usize,
    /// When the size last changed, and how many have left it as it was since then.
    resized: Option<Instant>,
    follow_ups: u32,
    /// When those ended that neither scaling nor a fresh start explains.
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
        let Some(since) = self.since.take() else { return };
        self.follow_ups = if members == self.size { self.follow_ups.saturating_add(1) } else { 0 };
        if members > 0 {
            self.done.completed += 1;
            self.done.total += now - since;
            self.done.last = Some(now - since);
            let is_fresh = self.size == 0 && self.resized.is_none_or(|emptied| since - emptied >= QUICK_RETURN);
            let is_return = !is_fresh && self.size < members && members <= self.peak_size;
            if is_return || self.follow_ups > FOLLOW_UPS {
                self.repeats.truncate(KEPT_REPEATS - 1);
                self.repeats.push_front(now);
            }
            self.peak_size = if is_fresh { members } else { self.peak_size.max(members) };
        }
        if std::mem::replace(&mut self.size, members) != members {
            self.resized = Some(now);
        }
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
    use super::*;

    /// A rebalance of one second after each pause, which ends with each of `sizes`.
    fn after(pause_seconds: u64, sizes: &[usize]) -> RebalanceFigures {
        let (mut rebalances, mut now) = (Rebalances::default(), Instant::now());
        for &size in sizes {
            rebalances.begin(now + Duration::from_secs(pause_seconds));
            now += Duration::from_secs(pause_seconds + 1);
            rebalances.begin(now);
            rebalances.end(size, now);
        }
        rebalances.figures(now)
    }

    #[test]
    fn scaling_up_and_down_repeats_nothing_even_in_several_rounds() {
        let figures = after(1, &[1, 2, 2, 3, 3, 3, 4, 4, 3, 3, 2, 1, 0]);
        assert_eq!((figures.completed, figures.total.as_secs(), figures.recent_repeats), (12, 12, 0));
    }

    #[test]
    fn a_group_that_is_run_again_repeats_nothing_unless_it_was_hardly_gone() {
        assert_eq!([10, 9].map(|pause| after(pause, &[1, 2, 0, 1, 2, 0, 1, 2]).recent_repeats), [0, 4]);
    }

    #[test]
    fn returns_and_needless_rounds_are_counted_for_ten_minutes() {
        assert_eq!(after(59, &[2, 1, 2, 2, 1, 2]).recent_repeats, 2);
        assert_eq!(after(59, &[1; 50]).recent_repeats, 10);
    }
}
