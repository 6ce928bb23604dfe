//! The transaction coordinator: which producer holds each transactional id, and how its transactions end.
//!
//! [`Transactions`] routes requests to the rules: a [`Shard`] for each partition of `__transaction_state`, with no I/O.
//! It also carries what coordinators and partitions' leaders ask of each other.

mod completion;
mod marking;
mod records;
mod refused;
mod remote;
mod shard;
#[cfg(test)]
mod tests;
mod transaction;
mod verification;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::messages::{describe_transactions, list_transactions};
use klamm_protocol::records::Producer;
use klamm_protocol::{ErrorCode, NodeId};
use klamm_raft::metadata::{Image, TRANSACTION_STATE};
use klamm_storage::DataDir;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use self::marking::Marking;
pub(crate) use self::marking::Outcomes;
use self::refused::Refused;
use self::remote::Remote;
pub(crate) use self::shard::{Addition, Markers};
use self::shard::{Rules, Shard, TransactionalId};
pub(crate) use self::transaction::{End, Init, Partitions};
pub(crate) use self::view::{Filter, is_status};
use super::Groups;
use super::driver::{Driver, LocalLog, Pending, Setup, View};
use super::machine::Step;
use super::memory::Memory;
use crate::config::{NodeConfig, keys};
use crate::env::Env;
use crate::net::Peers;
use crate::replica::Replicas;
use crate::stats::OpenTransaction;

const COMMIT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the answer to EndTxn waits for the markers.
const MARKER_PATIENCE: Duration = Duration::from_secs(1);
/// The client id under which a coordinator has markers written.
pub(crate) const MARKER_SENDER: &str = "txn-marker-sender";

pub(crate) struct Transactions {
    pub refused: Refused,
    env: Env,
    node: NodeId,
    driver: Driver<Shard>,
    marking: Marking,
    /// Apart, so that markers for a stalled partition hold up no write.
    to_leaders: Remote,
    to_coordinators: Remote,
    /// The ids that have a task for their markers, and whether it must look again.
    completing: Mutex<BTreeMap<TransactionalId, bool>>,
    awaits_markers: bool,
}

impl Transactions {
    /// Takes up the partitions that `replicas` leads. Those that hold records load in the background.
    pub(crate) fn start(
        env: &Env,
        config: &NodeConfig,
        replicas: Arc<Replicas>,
        groups: Arc<Groups>,
        dir: DataDir,
    ) -> Arc<Self> {
        let (settings, (prepared, to_complete)) = (&config.broker, mpsc::unbounded_channel());
        let millis = |key| Duration::from_millis(settings.get::<i32>(key) as u64);
        let rules = Arc::new(Rules {
            timeout_check_interval: millis(keys::TRANSACTION_ABORT_INTERVAL_MS),
            expiration_ms: settings.get(keys::TRANSACTIONAL_ID_EXPIRATION_MS).into(),
            expiry_check_interval: millis(keys::TRANSACTION_EXPIRY_INTERVAL_MS),
            memory: Memory::new(settings.get(keys::MAX_TRANSACTION_BYTES) as usize, keys::MAX_TRANSACTION_BYTES.name()),
            prepared,
        });
        let driver = Driver::new(Setup {
            node: config.node_id,
            topic: TRANSACTION_STATE,
            new_machine: Box::new(move |epoch| Shard::new(rules.clone(), epoch)),
            log: Arc::new(LocalLog { replicas: replicas.clone(), dir }),
            clock: env.clock.clone(),
            random: env.random.clone(),
            threads: env.threads.clone(),
            commit_timeout: COMMIT_TIMEOUT,
            waits_for_load: !settings.strict(),
        });
        let remote =
            |client_id| Remote { peers: Peers::new(replicas.dialers().clone(), client_id), replicas: replicas.clone() };
        let transactions = Arc::new(Self {
            refused: Refused::default(),
            env: env.clone(),
            node: config.node_id,
            driver,
            marking: Marking { replicas: replicas.clone(), groups, clock: env.clock.clone() },
            to_leaders: remote(MARKER_SENDER),
            to_coordinators: remote("txn-verifier"),
            completing: Mutex::default(),
            awaits_markers: !settings.strict(),
        });
        transactions.on_image(&replicas.view().image);
        env.spawn(transactions.clone().complete_all(to_complete));
        transactions
    }

    /// The replicas must have seen `image`. One thread at a time may call this.
    pub(crate) fn on_image(&self, image: &Arc<Image>) {
        // `klamm.max.partitions` bounds a record.
        self.driver.on_image(View { image: image.clone(), max_write_bytes: usize::MAX }, |_, _| {});
    }

    pub(crate) fn init(&self, id: &str, init: Init) -> Pending<Producer> {
        self.call(id, move |shard, id, step| shard.init(id, init, step))
    }

    /// Gives those of the partitions, which must exist, that are not in the transaction.
    pub(crate) fn add(&self, id: &str, addition: Addition) -> Pending<Partitions> {
        self.call(id, move |shard, id, step| shard.add(id, &addition, step))
    }

    /// Gives who the producer is from now on. Unless strict, the answer also waits for the markers: the records are
    /// then visible, and the producer's next transaction need not back off.
    pub(crate) fn end(&self, id: &str, end: End) -> impl Future<Output = Result<Producer, ErrorCode>> + use<> {
        let (ended, key) = (self.call(id, move |shard, id, step| shard.end(id, end, step)), id.to_owned());
        let marked = self
            .awaits_markers
            .then(|| self.driver.send(id, move |it, waiter, step| it.await_markers(&key, waiter, step)));
        let deadline = Instant::now() + MARKER_PATIENCE;
        async move {
            let producer = ended.await?;
            if let Some(marked) = marked {
                _ = timeout_at(deadline, marked).await;
            }
            Ok(producer)
        }
    }

    /// Appends to this node's partitions at once. The future only waits for the markers to commit.
    pub(crate) fn write_markers(&self, markers: &Markers) -> impl Future<Output = Outcomes> + use<> {
        self.marking.write(markers)
    }

    pub(crate) fn describe(&self, id: &str) -> Pending<describe_transactions::TransactionState> {
        self.call(id, |shard, id, _| shard.describe(id))
    }

    /// An answer from each shard.
    pub(crate) fn list(&self, filter: Filter) -> Vec<Pending<Vec<list_transactions::TransactionState>>> {
        let filter = Arc::new(filter);
        self.driver.call_all(move |shard, step| Ok(shard.list(&filter, step.wall)))
    }

    /// Those that this node coordinates.
    pub(crate) fn open(&self) -> Vec<OpenTransaction> {
        let (mut open, now) = (Vec::new(), self.env.clock.now());
        self.driver.inspect(|shard| open.extend(shard.open(now)));
        open
    }

    /// Does now what the next checks for time-outs and idle ids would, for a clock that has jumped.
    pub(crate) fn expire_now(&self) -> Vec<Pending<()>> {
        self.driver.call_all(|shard, step| {
            shard.expire_now(step);
            Ok(())
        })
    }

    /// Ends every open transaction as its time-out would.
    pub(crate) fn abort_all(&self) -> Vec<Pending<()>> {
        self.driver.call_all(Shard::abort_all)
    }

    /// Whether each shard has markers to write.
    pub(crate) fn any_ending(&self) -> Vec<Pending<bool>> {
        self.driver.call_all(|shard, _| Ok(shard.any_ending()))
    }

    fn call<T: Send + 'static>(
        &self,
        id: &str,
        request: impl FnOnce(&mut Shard, &str, &mut Step<'_>) -> Result<T, ErrorCode> + Send + 'static,
    ) -> Pending<T> {
        if id.is_empty() {
            return Pending::refusal(ErrorCode::INVALID_REQUEST);
        }
        let key = id.to_owned();
        self.driver.call(id, move |shard, step| request(shard, &key, step))
    }
}
