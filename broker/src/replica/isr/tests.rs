//! The ISR rules, for a leader with the followers 2 and 3.

use std::time::Duration;

use klamm_protocol::{NodeId, Offset};
use klamm_raft::metadata::BrokerEpoch;
use tokio::time::Instant;

use super::{Followers, Progress};

const MAX_LAG: Duration = Duration::from_secs(30);

struct Leader {
    followers: Followers,
    end: Offset,
    high_watermark: Offset,
    now: Instant,
}

impl Leader {
    /// Elected with a log that ends at `end`, of which it knows nothing to be committed.
    fn new(end: i64, isr: &[i32], min_isr: usize) -> Self {
        let (end, now) = (Offset(end), Instant::now());
        let mut leader = Self { followers: Followers::new(end), end, high_watermark: Offset(0), now };
        leader.followers.set_min_isr(min_isr);
        leader.commit_isr(isr);
        leader
    }

    fn commit_isr(&mut self, isr: &[i32]) {
        self.followers.assign([2, 3].into_iter().map(|node| (NodeId(node), isr.contains(&node))), self.now);
    }

    fn append(&mut self, records: i64) {
        self.followers.appended(self.end, self.now);
        self.end = self.end + records;
    }

    fn fetch(&mut self, node: i32, offset: i64) {
        self.fetch_as(node, offset, 1, true);
    }

    fn fetch_as(&mut self, node: i32, offset: i64, run: i64, may_join: bool) {
        let progress = Progress { broker_epoch: BrokerEpoch(run), start: Offset(0), end: Offset(offset) };
        self.advance();
        self.followers.fetched((NodeId(node), progress), may_join, (self.high_watermark, self.end), self.now);
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.followers.expire(self.end, MAX_LAG, self.now);
    }

    fn advance(&mut self) {
        self.high_watermark = self.high_watermark.max(self.followers.replicated_end(self.end).unwrap_or_default());
    }

    /// Checks the high watermark, and the followers in the ISR that the leader asks for.
    #[track_caller]
    fn check(&mut self, high_watermark: i64, proposed: Option<&[i32]>) {
        self.advance();
        let asked = self.followers.proposal().map(|proposal| {
            proposal
                .staying
                .iter()
                .chain(proposal.joining.iter().map(|(node, _)| node))
                .map(|node| node.0)
                .collect::<Vec<_>>()
        });
        assert_eq!((self.high_watermark.0, asked.as_deref()), (high_watermark, proposed));
    }
}

#[test]
fn the_high_watermark_follows_the_slowest_in_the_isr() {
    let mut leader = Leader::new(10, &[2, 3], 2);
    leader.fetch(2, 10);
    leader.check(0, None);
    leader.fetch(3, 7);
    leader.check(7, None);
    assert!(!leader.followers.is_settled(leader.high_watermark));
    leader.fetch(3, 10);
    leader.check(10, None);
    assert!(leader.followers.is_settled(leader.high_watermark));
}

#[test]
fn a_follower_at_the_end_needs_no_timer_until_the_next_append() {
    let mut leader = Leader::new(0, &[2, 3], 1);
    assert_eq!(leader.followers.deadline(leader.end, MAX_LAG), Some(leader.now + MAX_LAG));
    leader.fetch(2, 0);
    leader.fetch(3, 0);
    assert_eq!(leader.followers.deadline(leader.end, MAX_LAG), None);
    leader.wait(100 * MAX_LAG);
    leader.append(1);
    assert_eq!(leader.followers.deadline(leader.end, MAX_LAG), Some(leader.now + MAX_LAG));
    leader.check(0, None);
}

#[test]
fn a_follower_that_keeps_pace_stays_though_it_is_never_at_the_end() {
    let mut leader = Leader::new(0, &[2], 1);
    for round in 0..10 {
        leader.append(5);
        leader.fetch(2, 5 * round);
        leader.wait(MAX_LAG / 3);
    }
    leader.check(45, None);
}

#[test]
fn a_laggard_holds_the_high_watermark_until_the_controller_has_removed_it() {
    let mut leader = Leader::new(0, &[2, 3], 2);
    leader.fetch(3, 0);
    leader.append(5);
    leader.fetch(2, 5);
    leader.wait(MAX_LAG);
    leader.check(0, Some(&[2]));
    leader.commit_isr(&[2]);
    leader.check(5, None);
}

#[test]
fn nothing_commits_below_the_minimum_isr() {
    let mut leader = Leader::new(0, &[], 2);
    leader.append(5);
    leader.fetch(2, 5);
    leader.check(0, Some(&[2]));
    leader.commit_isr(&[2]);
    leader.check(5, None);
}

#[test]
fn the_minimum_isr_is_capped_at_the_replicas() {
    assert!(Leader::new(0, &[2, 3], 5).followers.has_min_isr());
    assert!(!Leader::new(0, &[2], 5).followers.has_min_isr());
}

#[test]
fn joining_takes_the_start_of_the_epoch_and_not_only_a_stale_high_watermark() {
    let mut leader = Leader::new(10, &[3], 1);
    leader.fetch(2, 9);
    leader.check(0, None);
    leader.fetch(2, 10);
    leader.check(0, Some(&[3, 2]));
}

#[test]
fn a_fenced_broker_does_not_join() {
    let mut leader = Leader::new(0, &[], 1);
    leader.fetch_as(2, 0, 1, false);
    leader.append(1);
    leader.check(1, None);
}

#[test]
fn a_proposed_follower_holds_the_high_watermark_even_after_a_refusal() {
    let mut leader = Leader::new(0, &[], 1);
    leader.fetch(2, 0);
    leader.append(5);
    leader.check(0, Some(&[2]));
    leader.followers.withdraw();
    leader.check(0, Some(&[]));
    leader.commit_isr(&[]);
    leader.check(5, None);
}

#[test]
fn a_follower_that_restarts_while_it_joins_is_withdrawn() {
    let mut leader = Leader::new(5, &[], 1);
    leader.fetch(2, 5);
    leader.fetch_as(2, 0, 2, true);
    leader.check(5, Some(&[]));
}

#[test]
fn under_steady_load_the_high_watermark_waits_briefly_for_a_follower_that_is_close() {
    let near = || {
        let mut leader = Leader::new(0, &[], 1);
        leader.append(5);
        leader.fetch(2, 0);
        leader.append(5);
        leader.fetch(2, 5);
        leader.append(5);
        leader.check(10, None);
        leader
    };
    let mut leader = near();
    leader.fetch(2, 10);
    leader.check(10, Some(&[2]));

    let mut leader = near();
    leader.wait(Duration::from_secs(1));
    leader.check(15, None);
}
