//! Runs a machine for each partition of a coordinator's topic that this node leads. It knows nothing of their rules.

mod load;
mod log;
mod replicas;
mod task;
mod term;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, PartitionIndex, TopicPartition};
use klamm_raft::env::{Clock, Random, Threads};
use klamm_raft::metadata::{Image, Topic};
use parking_lot::RwLock;
use tokio::sync::oneshot;

#[cfg(test)]
pub(super) use self::load::replay_batch;
pub(super) use self::log::{Leadership, Log};
pub(super) use self::replicas::LocalLog;
use self::term::{Phase, Term};
use super::machine::{Machine, Step, Waiter};

/// The partition of a coordinator's topic that holds `key`. Kafka's choice, which people's scripts repeat.
pub(crate) fn partition_for(key: &str, topic: &Topic) -> PartitionIndex {
    let hash = key.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    PartitionIndex(hash.checked_abs().unwrap_or(0) % topic.partitions.len() as i32)
}

/// What a driver is made from, and its terms share.
pub(super) struct Setup<M> {
    pub node: NodeId,
    pub topic: &'static str,
    /// Is given the epoch of the leadership.
    pub new_machine: Box<dyn Fn(LeaderEpoch) -> M + Send + Sync>,
    pub log: Arc<dyn Log>,
    pub clock: Arc<dyn Clock>,
    pub random: Arc<dyn Random>,
    pub threads: Arc<dyn Threads>,
    /// How long a reply waits for the records before it to commit.
    pub commit_timeout: Duration,
    /// Whether requests wait for a short load, instead of being told to come again.
    pub waits_for_load: bool,
}

/// What machines see of the cluster.
pub(super) struct View {
    pub image: Arc<Image>,
    pub max_write_bytes: usize,
}

pub(super) struct Driver<M> {
    setup: Arc<Setup<M>>,
    led: RwLock<Led<M>>,
}

struct Led<M> {
    topic: Option<Arc<Topic>>,
    terms: BTreeMap<PartitionIndex, Arc<Term<M>>>,
}

impl<M: Machine> Driver<M> {
    pub(super) fn new(setup: Setup<M>) -> Self {
        Self { setup: Arc::new(setup), led: RwLock::new(Led { topic: None, terms: BTreeMap::new() }) }
    }

    /// Follows the leadership that a new image gives. Each machine that stays runs `react` as it first sees the image.
    pub(super) fn on_image(&self, view: View, react: impl Fn(&mut M, &mut Step<'_>)) {
        let view = Arc::new(view);
        let topic = view.image.topic(self.setup.topic).cloned();
        let mut old = self.led.read().terms.clone();
        let (mut terms, mut begun) = (BTreeMap::new(), Vec::new());
        for leadership in topic.iter().flat_map(|topic| leaderships(topic, self.setup.node)) {
            let index = leadership.partition.partition;
            let term = match old.remove(&index) {
                Some(term) if term.leadership == leadership => {
                    term.on_image(view.clone(), &react);
                    term
                }
                ended => {
                    ended.inspect(|term| term.resign());
                    let term = Term::begin(self.setup.clone(), leadership, view.clone());
                    begun.push(term.clone());
                    term
                }
            };
            terms.insert(index, term);
        }
        old.values().for_each(|term| term.resign());
        *self.led.write() = Led { topic, terms };
        // Only now, since a machine that has loaded sets off work that calls it.
        begun.iter().for_each(Term::start);
    }

    /// Hands a request to the machine that holds `key`, which may keep the waiter for later.
    ///
    /// Requests reach a machine in the order of their calls, whether or not their answers are polled.
    pub(super) fn send<T: Send + 'static>(
        &self,
        key: &str,
        request: impl FnOnce(&mut M, Waiter<T>, &mut Step<'_>) + Send + 'static,
    ) -> Pending<T> {
        self.term_for(key).map_or_else(|| Pending::refusal(ErrorCode::NOT_COORDINATOR), |term| term.send(request))
    }

    /// NOT_COORDINATOR does not tell: as in Kafka, it is also the answer of a leader that cannot write.
    pub(super) fn leads(&self, key: &str) -> bool {
        self.term_for(key).is_some()
    }

    fn term_for(&self, key: &str) -> Option<Arc<Term<M>>> {
        let led = self.led.read();
        led.terms.get(&partition_for(key, led.topic.as_ref()?)).cloned()
    }

    /// As [`send`](Self::send), for a request that the machine answers on the spot.
    pub(super) fn call<T: Send + 'static>(
        &self,
        key: &str,
        request: impl FnOnce(&mut M, &mut Step<'_>) -> Result<T, ErrorCode> + Send + 'static,
    ) -> Pending<T> {
        self.send(key, on_the_spot(request))
    }

    /// As [`call`](Self::call), for the machine of one partition.
    pub(super) fn call_at<T: Send + 'static>(
        &self,
        partition: PartitionIndex,
        request: impl FnOnce(&mut M, &mut Step<'_>) -> Result<T, ErrorCode> + Send + 'static,
    ) -> Pending<T> {
        let term = self.led.read().terms.get(&partition).cloned();
        term.map_or_else(|| Pending::refusal(ErrorCode::NOT_COORDINATOR), |term| term.send(on_the_spot(request)))
    }

    /// Calls every machine on this node.
    pub(super) fn call_all<T: Send + 'static>(
        &self,
        request: impl FnOnce(&mut M, &mut Step<'_>) -> Result<T, ErrorCode> + Clone + Send + 'static,
    ) -> Vec<Pending<T>> {
        let terms: Vec<_> = self.led.read().terms.values().cloned().collect();
        terms.iter().map(|term| term.send(on_the_spot(request.clone()))).collect()
    }

    /// Shows each machine that has loaded as it is now, whether or not its records have committed.
    pub(super) fn inspect(&self, mut look: impl FnMut(&M)) {
        let terms: Vec<_> = self.led.read().terms.values().cloned().collect();
        for term in terms {
            if let Phase::Active(active) = &term.state.lock().phase {
                look(&active.machine);
            }
        }
    }
}

fn leaderships(topic: &Topic, node: NodeId) -> impl Iterator<Item = Leadership> {
    topic.partitions.iter().filter(move |(_, partition)| partition.leader == Some(node)).map(|(index, partition)| {
        Leadership { partition: TopicPartition { topic: topic.id, partition: index }, epoch: partition.leader_epoch }
    })
}

fn on_the_spot<M, T: Send + 'static>(
    request: impl FnOnce(&mut M, &mut Step<'_>) -> Result<T, ErrorCode>,
) -> impl FnOnce(&mut M, Waiter<T>, &mut Step<'_>) {
    |machine, waiter, step| {
        let answer = request(machine, step);
        step.reply(waiter, answer);
    }
}

/// A coordinator's reply, once everything that it rests on has committed. Polling it only waits.
pub(crate) struct Pending<T>(oneshot::Receiver<Result<T, ErrorCode>>);

impl<T> Pending<T> {
    pub(super) fn refusal(code: ErrorCode) -> Self {
        let (waiter, answer) = oneshot::channel();
        drop(waiter.send(Err(code)));
        Self(answer)
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T, ErrorCode>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_unpin(context).map(|answer| answer.unwrap_or(Err(ErrorCode::NOT_COORDINATOR)))
    }
}
