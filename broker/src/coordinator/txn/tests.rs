//! Transcripts of a shard at work on one transactional id. Each line is a request, then `=>` and its answer.
//!
//! A producer is written `ID/EPOCH`. Requests that end in `2` follow `transaction.version` 2.

use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::records::{Batch, Producer, Verdict};
use klamm_protocol::{ErrorCode, LeaderEpoch, PartitionIndex, ProducerEpoch, ProducerId};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::Instant;

use super::shard::{Addition, Markers, Rules, Shard, TransactionalId};
use super::transaction::{End, Init, Partitions};
use crate::coordinator::driver::replay_batch;
use crate::coordinator::fakes::{Counting, START, empty_image};
use crate::coordinator::machine::{Machine, Output, Step};
use crate::coordinator::memory::Memory;
use crate::replica::Protocol;

const ID: &str = "id";

struct World {
    rules: Arc<Rules>,
    prepared: UnboundedReceiver<TransactionalId>,
    shard: Shard,
    epoch: i32,
    log: Vec<Batch>,
    start: Instant,
    elapsed: Duration,
    /// How far the wall clock is behind.
    lag_ms: i64,
    writable: Result<(), ErrorCode>,
    spare_id: i64,
    /// Those that the shard last gave out.
    markers: Option<Markers>,
}

#[track_caller]
fn check(transcript: &str) {
    World::new(usize::MAX).check(transcript);
}

impl World {
    fn new(max_bytes: usize) -> Self {
        let (sender, prepared) = mpsc::unbounded_channel();
        let rules = Arc::new(Rules {
            timeout_check_interval: Duration::from_secs(10),
            expiration_ms: 100_000,
            expiry_check_interval: Duration::from_secs(50),
            memory: Memory::new(max_bytes, "the bound"),
            prepared: sender,
        });
        let (shard, start) = (Shard::new(rules.clone(), LeaderEpoch(0)), Instant::now());
        Self {
            rules,
            prepared,
            shard,
            epoch: 0,
            log: Vec::new(),
            start,
            elapsed: Duration::ZERO,
            lag_ms: 0,
            writable: Ok(()),
            spare_id: 7,
            markers: None,
        }
    }

    #[track_caller]
    fn check(&mut self, transcript: &str) {
        for line in transcript.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (request, expected) = line.split_once(" => ").unwrap_or((line, ""));
            let (before, answer) = (self.log.len(), self.play(&request.split(' ').collect::<Vec<_>>()));
            let is_refusal = answer.as_ref().is_err_and(|&code| code != ErrorCode::CONCURRENT_TRANSACTIONS);
            assert_eq!(answer.unwrap_or_else(|code| code.to_string()), expected, "after `{request}`");
            assert!(!is_refusal || self.log.len() == before, "`{request}` was refused, and wrote");
        }
    }

    fn play(&mut self, words: &[&str]) -> Result<String, ErrorCode> {
        let protocol = Protocol::of_version(if words[0].ends_with('2') { 2 } else { 0 });
        let (producer, spare_id) = (words.get(1).and_then(|word| parse_producer(word)), ProducerId(self.spare_id));
        match words[0].trim_end_matches('2') {
            "init" => {
                let granted = self
                    .step(|shard, step| shard.init(ID, Init { timeout_ms: 15_000, current: producer, spare_id }, step));
                granted.map(|it| self.show(it))
            }
            verb @ ("add" | "verify") => {
                let (producer, partitions) = (producer.unwrap(), partitions(&words[2..]));
                let addition = Addition { producer, partitions, protocol, verify_only: verb == "verify" };
                self.step(|shard, step| shard.add(ID, &addition, step)).map(|outside| show_partitions(&outside))
            }
            verb @ ("commit" | "abort") => {
                let end =
                    End { producer: producer.unwrap(), verdict: Verdict::of(verb == "commit"), protocol, spare_id };
                self.step(|shard, step| shard.end(ID, end, step)).map(|it| self.show(it))
            }
            "markers" => {
                assert_eq!(self.prepared.try_recv().as_deref(), Ok(ID));
                self.advance(None)
            }
            "marked" => {
                self.advance(self.markers.clone().map(|it| Markers { partitions: partitions(&words[1..]), ..it }))
            }
            "state" => self.shard.describe(ID).map(|state| state.transaction_state),
            "wait" => {
                self.elapsed += Duration::from_secs(words[1].parse().unwrap());
                self.step(Shard::expire);
                Ok(String::new())
            }
            "failover" => {
                self.lag_ms += words.get(1).map_or(0, |seconds| 1000 * seconds.parse::<i64>().unwrap());
                self.epoch += 1;
                self.shard = Shard::new(self.rules.clone(), LeaderEpoch(self.epoch));
                self.log.iter().for_each(|batch| replay_batch(&mut self.shard, batch).unwrap());
                self.step(Shard::loaded);
                Ok(String::new())
            }
            other => panic!("no request is called {other}"),
        }
    }

    fn advance(&mut self, written: Option<Markers>) -> Result<String, ErrorCode> {
        self.markers = self.step(|shard, step| shard.advance(ID, written.as_ref(), step))?;
        Ok(self.markers.clone().map_or(String::new(), |Markers { marker, partitions, .. }| {
            let (producer, partitions) = (self.show(marker.producer), show_partitions(&partitions));
            format!("{:?} {producer} by {} to {partitions}", marker.verdict, marker.coordinator_epoch)
        }))
    }

    fn step<T>(&mut self, turn: impl FnOnce(&mut Shard, &mut Step<'_>) -> T) -> T {
        let (image, random) = (empty_image(), Counting::default());
        let mut step = Step {
            now: self.start + self.elapsed,
            wall: START + (self.elapsed.as_millis() as i64 - self.lag_ms),
            image: &image,
            random: &random,
            max_write_bytes: usize::MAX,
            writable: self.writable,
            output: Output::default(),
        };
        let outcome = turn(&mut self.shard, &mut step);
        self.log.extend(step.output.finish().0);
        outcome
    }

    fn show(&mut self, producer: Producer) -> String {
        self.spare_id = self.spare_id.max(producer.id.0 + 1);
        format!("{}/{}", producer.id, producer.epoch)
    }

    /// Takes the id to the last epoch that a client gets.
    fn exhausted() -> Self {
        let mut world = Self::new(usize::MAX);
        (0..i16::MAX).for_each(|_| drop(world.play(&["init"])));
        world.log.drain(..world.log.len() - 1);
        world
    }
}

fn parse_producer(word: &str) -> Option<Producer> {
    let (id, epoch) = word.split_once('/')?;
    Some(Producer { id: ProducerId(id.parse().ok()?), epoch: ProducerEpoch(epoch.parse().ok()?) })
}

/// Each letter is a topic of one partition.
fn partitions(topics: &[&str]) -> Partitions {
    topics.iter().map(|&topic| (topic.to_owned(), [PartitionIndex(0)].into())).collect()
}

fn show_partitions(partitions: &Partitions) -> String {
    let topics = partitions.iter().filter(|(_, indexes)| !indexes.is_empty());
    topics.map(|(topic, _)| topic.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_classic_transaction_keeps_its_epoch_and_its_verdict() {
    check(
        "add 7/0 a => INVALID_PRODUCER_ID_MAPPING
        init => 7/0
        abort 7/0 => INVALID_TXN_STATE
        add 7/0 a
        add 7/0 b
        verify 7/0 a c => c
        commit 7/0 => 7/0
        markers => Commit 7/0 by 0 to a b
        add 7/0 a => CONCURRENT_TRANSACTIONS
        marked b => Commit 7/0 by 0 to a
        marked a
        commit 7/0 => 7/0
        abort 7/0 => INVALID_TXN_STATE
        verify 7/0 a => a",
    );
}

#[test]
fn a_late_request_cannot_end_the_next_transaction() {
    check(
        "init => 7/0
        add2 7/0 a
        commit2 7/0 => 7/1
        markers => Commit 7/1 by 0 to a
        marked a
        failover
        commit2 7/0 => 7/1
        abort2 7/0 => INVALID_TXN_STATE
        commit2 7/1 => INVALID_TXN_STATE
        add2 7/1 a
        commit2 7/0 => PRODUCER_FENCED
        init 7/0 => PRODUCER_FENCED
        state => Ongoing",
    );
}

#[test]
fn a_new_producer_gets_its_epoch_only_after_the_old_transaction_is_aborted() {
    check(
        "init => 7/0
        add 7/0 a
        init => CONCURRENT_TRANSACTIONS
        markers => Abort 7/1 by 0 to a
        init => CONCURRENT_TRANSACTIONS
        marked a
        init => 7/2
        commit 7/0 => PRODUCER_FENCED
        abort2 7/1 => PRODUCER_FENCED
        init 7/1 => PRODUCER_FENCED
        init 7/2 => 7/3
        init 7/2 => 7/3",
    );
}

#[test]
fn a_new_coordinator_finishes_what_was_decided_and_ignores_older_progress() {
    check(
        "init => 7/0
        add 7/0 a
        failover
        add 7/0 b
        commit 7/0 => 7/0
        markers => Commit 7/0 by 1 to a b
        failover
        marked a b => Commit 7/0 by 2 to a b
        markers => Commit 7/0 by 2 to a b
        marked a b
        state => CompleteCommit",
    );
}

#[test]
fn a_successor_whose_clock_is_an_hour_behind_waits_no_longer_than_the_time_out() {
    check(
        "init => 7/0
        add2 7/0 a
        failover 3600
        wait 10
        add2 7/0 b
        state => Ongoing
        wait 10
        state => PrepareAbort",
    );
}

#[test]
fn markers_are_not_due_again_because_the_log_takes_nothing() {
    let mut world = World::new(usize::MAX);
    world.check("init => 7/0 \n add2 7/0 a b \n commit2 7/0 => 7/1 \n markers => Commit 7/1 by 0 to a b");
    world.writable = Err(ErrorCode::NOT_COORDINATOR);
    world.check("marked a => NOT_COORDINATOR");
    assert_eq!(world.advance(None).as_deref(), Ok("Commit 7/1 by 0 to b"));
    world.check("marked b => NOT_COORDINATOR \n state => PrepareCommit");
    world.writable = Ok(());
    world.check("marked \n state => CompleteCommit");
}

#[test]
fn time_outs_and_expiry_wait_for_their_checks() {
    check(
        "init => 7/0
        add2 7/0 a
        wait 10
        wait 9
        state => Ongoing
        wait 1
        markers => Abort 7/1 by 0 to a
        wait 500
        marked a
        commit2 7/0 => INVALID_TXN_STATE
        init 7/0 => 7/1
        wait 99
        state => Empty
        wait 50
        failover
        state => TRANSACTIONAL_ID_NOT_FOUND
        init 7/1 => 8/0",
    );
}

#[test]
fn the_last_epoch_leads_to_a_new_id() {
    World::exhausted().check(
        "add2 7/32766 a
        commit2 7/32766 => 8/0
        failover
        markers => Commit 7/32767 by 1 to a
        add2 8/0 a => CONCURRENT_TRANSACTIONS
        marked a
        commit2 7/32766 => 8/0
        add2 8/0 a
        commit2 7/32766 => INVALID_PRODUCER_ID_MAPPING",
    );
    World::exhausted().check(
        "init 7/32766 => 8/0
        init 7/32766 => 8/0",
    );
    World::exhausted().check(
        "add2 7/32766 a
        wait 20
        markers => Abort 7/32767 by 0 to a
        marked a
        abort2 7/32766 => PRODUCER_FENCED
        init 7/32766 => 8/0",
    );
}

#[test]
fn ids_are_refused_past_their_memory() {
    World::new(0).check("init => POLICY_VIOLATION");
}
