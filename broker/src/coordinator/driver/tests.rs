//! The driver, with a machine that counts and a log that commits and fails when it is told to.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, Weak};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use klamm_protocol::records::{Batch, Record};
use klamm_protocol::wire::DecodeError;
use klamm_protocol::{LeaderEpoch, Offset, Timestamp};
use klamm_raft::env::Lane;
use klamm_raft::metadata::Partition;
use tokio::sync::watch;
use tokio::time::Instant;

use super::*;
use crate::coordinator::fakes::{Counting, START, empty_image, topic};

const TOPIC: &str = "state";
const COMMIT_TIMEOUT: Duration = Duration::from_secs(5);

/// Counts its records.
#[derive(Default)]
struct Counter {
    count: usize,
    delayed: Option<(Instant, Waiter<usize>)>,
}

impl Counter {
    fn add(&mut self, step: &mut Step<'_>) -> Result<usize, ErrorCode> {
        step.write(b"one", None);
        self.count += 1;
        Ok(self.count)
    }
}

impl Machine for Counter {
    fn replay(&mut self, _: &Record) -> Result<(), DecodeError> {
        self.count += 1;
        Ok(())
    }

    fn loaded(&mut self, _: &mut Step<'_>) {}

    fn next_deadline(&self) -> Option<Instant> {
        self.delayed.as_ref().map(|(at, _)| *at)
    }

    fn expire(&mut self, step: &mut Step<'_>) {
        if let Some((_, waiter)) = self.delayed.take_if(|(at, _)| *at <= step.now) {
            let count = self.add(step);
            step.reply(waiter, count);
        }
    }
}

#[derive(Default)]
struct Stored {
    batches: Vec<Batch>,
    stalled: bool,
    append_error: Option<ErrorCode>,
    read_error: Option<ErrorCode>,
}

#[derive(Default)]
struct World {
    log: watch::Sender<Stored>,
    tasks: AtomicUsize,
    driver: OnceLock<Weak<Driver<Counter>>>,
}

impl Log for World {
    fn extent(&self, _: Leadership) -> Result<Range<Offset>, ErrorCode> {
        Ok(Offset(0)..self.log.borrow().batches.last().map_or(Offset(0), |batch| batch.header.end_offset()))
    }

    fn read(&self, _: Leadership, from: Offset) -> Result<Bytes, ErrorCode> {
        let log = self.log.borrow();
        log.read_error.map_or_else(|| Ok(log.batches[from.0 as usize].to_bytes()), Err)
    }

    fn check_writable(&self, _: Leadership) -> Result<(), ErrorCode> {
        Ok(())
    }

    fn append(&self, leadership: Leadership, mut batch: Batch) -> Result<Offset, ErrorCode> {
        self.log.borrow().append_error.map_or(Ok(()), Err)?;
        batch.header.base_offset = self.extent(leadership)?.end;
        self.log.send_modify(|log| log.batches.push(batch));
        Ok(self.extent(leadership)?.end)
    }

    fn committed(&self, _: Leadership, _: Offset) -> BoxFuture<'static, Result<(), ErrorCode>> {
        let mut log = self.log.subscribe();
        async move { log.wait_for(|log| !log.stalled).await.map(drop).map_err(|_| ErrorCode::NOT_LEADER_OR_FOLLOWER) }
            .boxed()
    }
}

impl Threads for World {
    fn spawn(&self, _: Lane, task: BoxFuture<'static, ()>) {
        // On another thread it would run at once, and what a machine does as it loads may lead back to the driver.
        assert!(self.driver.get().and_then(Weak::upgrade).is_some_and(|driver| driver.leads("any")));
        self.tasks.fetch_add(1, Ordering::Relaxed);
        tokio::spawn(task);
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }
}

impl Clock for World {
    fn now(&self) -> Timestamp {
        START
    }
}

struct Node {
    world: Arc<World>,
    driver: Arc<Driver<Counter>>,
}

impl Node {
    fn leading(waits_for_load: bool) -> Self {
        let world = Arc::new(World::default());
        let driver = Driver::new(Setup {
            node: NodeId(1),
            topic: TOPIC,
            new_machine: Box::new(|_| Counter::default()),
            log: world.clone(),
            clock: world.clone(),
            random: Arc::new(Counting::default()),
            threads: world.clone(),
            commit_timeout: COMMIT_TIMEOUT,
            waits_for_load,
        });
        let node = Self { world, driver: Arc::new(driver) };
        node.world.driver.get_or_init(|| Arc::downgrade(&node.driver));
        node.elect(1, 0);
        node
    }

    fn elect(&self, leader: i32, epoch: i32) {
        let mut topic = topic(TOPIC, 1, 1);
        let (leader, leader_epoch) = (Some(NodeId(leader)), LeaderEpoch(epoch));
        let elected = |old: &Partition| Some(Partition { leader, leader_epoch, ..old.clone() });
        topic.partitions = topic.partitions.changed(elected).unwrap();
        let mut image = empty_image();
        image.put_topic(topic);
        self.driver.on_image(View { image: Arc::new(image), max_write_bytes: usize::MAX }, |_, _| {});
    }

    fn set(&self, change: impl FnOnce(&mut Stored)) {
        self.world.log.send_modify(change);
    }

    fn add(&self) -> Pending<usize> {
        self.driver.call("key", Counter::add)
    }

    fn add_after(&self, delay: Duration) -> Pending<usize> {
        self.driver.send("key", move |counter, waiter, step| counter.delayed = Some((step.now + delay, waiter)))
    }

    fn count(&self) -> Pending<usize> {
        self.driver.call("key", |counter, _| Ok(counter.count))
    }
}

async fn is_waiting(answer: &mut Pending<usize>) -> bool {
    tokio::time::timeout(Duration::from_secs(1), answer).await.is_err()
}

#[test]
fn keys_go_to_the_partitions_that_kafka_picks() {
    let topic = topic(TOPIC, 1, 50);
    // The second has a negative hash, the third the smallest of all, and the last is a surrogate pair.
    let partitions = ["test", "my-group", "polygenelubricants", "😀"].map(|key| partition_for(key, &topic).0);
    assert_eq!(partitions, [48, 12, 0, 49]);
}

#[tokio::test(start_paused = true)]
async fn an_empty_partition_answers_at_once_and_has_no_task() {
    let node = Node::leading(false);
    assert_eq!(node.add().now_or_never(), Some(Ok(1)));
    assert_eq!(node.world.tasks.load(Ordering::Relaxed), 0);
}

#[tokio::test(start_paused = true)]
async fn writes_and_the_reads_behind_them_wait_for_the_commit() {
    let node = Node::leading(true);
    node.set(|log| log.stalled = true);
    let (mut write, mut read) = (node.add(), node.count());
    assert!(is_waiting(&mut write).await && is_waiting(&mut read).await);
    node.set(|log| log.stalled = false);
    assert_eq!((write.await, read.await), (Ok(1), Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_does_not_commit_times_out_and_stays_hidden() {
    let node = Node::leading(true);
    node.set(|log| log.stalled = true);
    let start = Instant::now();
    assert_eq!(node.add().await, Err(ErrorCode::COORDINATOR_NOT_AVAILABLE));
    assert_eq!(start.elapsed(), COMMIT_TIMEOUT);
    assert_eq!(node.count().await, Err(ErrorCode::COORDINATOR_NOT_AVAILABLE));

    node.elect(1, 1);
    assert_eq!(node.count().await, Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS));
    node.set(|log| log.stalled = false);
    tokio::task::yield_now().await;
    assert_eq!(node.count().await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_failed_write_is_undone_by_a_reload() {
    let node = Node::leading(true);
    assert_eq!(node.add().await, Ok(1));
    for (error, told) in [
        (ErrorCode::KAFKA_STORAGE_ERROR, ErrorCode::NOT_COORDINATOR),
        (ErrorCode::NOT_ENOUGH_REPLICAS, ErrorCode::COORDINATOR_NOT_AVAILABLE),
    ] {
        node.set(|log| log.append_error = Some(error));
        assert_eq!(node.add().await, Err(told));
        assert_eq!(node.count().await, Ok(1));
    }
    node.set(|log| log.append_error = None);
    assert_eq!(node.add().await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn lost_leadership_sends_everyone_who_waits_elsewhere() {
    let node = Node::leading(true);
    node.set(|log| log.stalled = true);
    let (held, parked) = (node.add(), node.add_after(Duration::from_secs(60)));
    node.elect(2, 1);
    for answer in [held, parked, node.count()] {
        assert_eq!(answer.now_or_never(), Some(Err(ErrorCode::NOT_COORDINATOR)));
    }
}

#[tokio::test(start_paused = true)]
async fn requests_wait_for_a_load_in_the_order_they_came() {
    let node = Node::leading(true);
    assert_eq!((node.add().await, node.add().await), (Ok(1), Ok(2)));
    node.elect(1, 1);
    let (first, second) = (node.add(), node.add());
    assert_eq!((second.await, first.await), (Ok(4), Ok(3)));
}

#[tokio::test(start_paused = true)]
async fn a_strict_coordinator_has_no_one_wait_for_a_load() {
    let node = Node::leading(false);
    assert_eq!(node.add().await, Ok(1));
    node.elect(1, 1);
    assert_eq!(node.count().await, Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS));
}

#[tokio::test(start_paused = true)]
async fn a_load_that_fails_turns_requests_away_and_is_tried_again() {
    let node = Node::leading(true);
    assert_eq!(node.add().await, Ok(1));
    node.set(|log| log.read_error = Some(ErrorCode::KAFKA_STORAGE_ERROR));
    node.elect(1, 1);
    assert_eq!(node.add().await, Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS));
    assert_eq!(node.add().now_or_never(), Some(Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS)));
    node.set(|log| log.read_error = None);
    tokio::time::advance(Duration::from_secs(10)).await;
    tokio::task::yield_now().await;
    assert_eq!(node.count().await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_moves_closer_is_met() {
    let node = Node::leading(true);
    let start = Instant::now();
    assert!(is_waiting(&mut node.add_after(Duration::from_secs(60))).await);
    assert_eq!(node.add_after(Duration::from_secs(2)).await, Ok(1));
    assert_eq!(start.elapsed(), Duration::from_secs(3));
}

#[tokio::test]
async fn a_new_leader_can_be_called_before_it_starts_to_load() {
    let node = Node::leading(true);
    assert_eq!(node.driver.call("any", Counter::add).await, Ok(1));
    node.elect(2, 1);
    assert!(!node.driver.leads("any"));
    node.elect(1, 2);
    assert_eq!(node.driver.call("any", Counter::add).await, Ok(2));
}
