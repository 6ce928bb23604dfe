//! Starting the only voter of a quorum from its journal, which holds its identity, vote, snapshot and log.
//!
//! The input is a byte of flags, and the journal without the zeros at its end.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use klamm_protocol::wire::{Format, Reader, Writer};
use klamm_protocol::{NodeId, PartitionIndex, TopicId, Uuid};
use klamm_raft::controller::*;
use klamm_raft::env::{Lane, Random, Stream, Threads, Transport};
use klamm_raft::metadata::{ConfigResource, Configs, Endpoint, Image};
use klamm_raft::quorum::{Options, Quorum};
use klamm_storage::DataDir;
use klamm_storage::disk::{Disk, FakeDisk};
use tokio::time::timeout;

use crate::{Target, repair};

/// A decoder's arrays may take 16 MiB.
pub const TARGET: Target = Target { run, seeds, max_heap_bytes: |_| 32 << 20 };

const KEEPS_CRCS: u8 = 1;

const DIR: &str = "/data";
const JOURNAL: &str = "/data/metadata.journal";
const FORMAT: Format = Format { version: 0, flexible: true };
/// In time that passes only while every task waits.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_PARTITIONS: usize = 1000;

fn run(input: &[u8]) -> bool {
    let Some((flags, journal)) = input.split_first() else { return false };
    let mut journal = journal.to_vec();
    if flags & KEEPS_CRCS == 0 {
        repair::frames(&mut journal, |position, record| {
            record.iter_mut().zip((position as u64).to_be_bytes()).for_each(|(byte, right)| *byte = right);
        });
    }
    if asks_for_a_large_topic(&journal) {
        return false;
    }
    let disk = FakeDisk::new(0);
    disk.create_dir(Path::new(DIR)).unwrap();
    disk.create(Path::new(JOURNAL)).unwrap().write_at(&[&journal], 0).unwrap();
    with_quorum(&disk, async |quorum| {
        // These two visit every partition. A refusal is as good an answer as any.
        _ = quorum.submit(register(1, 9)).await;
        _ = quorum.submit(ElectLeaders { election: Election::Unclean, topics: None }).await;
        _ = quorum.submit(create(9, 2)).await;
        let mut writer = Writer::new();
        writer.set_format(FORMAT);
        writer.put(&*quorum.image());
        let mut reader = Reader::new(writer.as_bytes());
        reader.set_format(FORMAT);
        reader.get::<Image>().expect("the next snapshot can be read");
    })
}

/// A sound command of a few bytes can rightly take gigabytes, since the log holds intent.
fn asks_for_a_large_topic(journal: &[u8]) -> bool {
    (1..journal.len()).any(|position| {
        // The low bits of a command's length, plus one, lie one or two bytes before it.
        let mut reader = Reader::new(&journal[position..]);
        reader.set_format(FORMAT);
        let partitions = match matches!(journal[position], 2 | 4).then(|| reader.get()) {
            Some(Ok(AnyCommand::CreateTopic(command))) => command.layout.partition_count(),
            Some(Ok(AnyCommand::CreatePartitions(command))) => command.total.max(0) as usize,
            _ => return false,
        };
        let length = (journal.len() - position - reader.rest().len() + 1) as u8 & 0x7f;
        partitions > MAX_PARTITIONS
            && journal[position.saturating_sub(2)..position].iter().any(|it| it & 0x7f == length)
    })
}

/// Whether the quorum started.
fn with_quorum(disk: &FakeDisk, work: impl AsyncFnOnce(&Quorum)) -> bool {
    disk.kill();
    let world = Arc::new(World::default());
    let options = Options {
        node_id: NodeId(1),
        cluster_id: None,
        is_controller: true,
        controllers: Vec::new(),
        advertised: None,
        session_timeout: PATIENCE,
        leader_timeout: Duration::ZERO,
        defaults: SetDefaults { min_insync_replicas: 1, unclean_leader_election: false },
        balance_interval: None,
        max_connections: 1,
        max_incoming_bytes: 0,
        accepted: tokio::sync::mpsc::channel(1).1,
        dir: DataDir::open(Arc::new(disk.clone()), DIR).unwrap(),
        threads: world.clone(),
        random: world.clone(),
        transport: world,
    };
    let life = async {
        let Ok(quorum) = Quorum::start(options).await else { return false };
        tokio::select! {
            biased;
            _ = quorum.failed() => return false,
            () = work(&quorum) => quorum.stop().await,
        }
        true
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async { timeout(PATIENCE, life).await }).expect("the quorum neither works nor fails")
}

/// One thread, no chance and no network.
#[derive(Default)]
struct World {
    draws: AtomicU8,
}

impl Threads for World {
    fn spawn(&self, _: Lane, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }
}

impl Random for World {
    fn fill(&self, bytes: &mut [u8]) {
        bytes.fill(self.draws.fetch_add(1, Relaxed));
    }
}

impl Transport for World {
    fn connect<'a>(&'a self, _: &'a str, _: u16) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        ready(Err(ErrorKind::NetworkUnreachable.into())).boxed()
    }

    fn identify<'a>(&'a self, _: &'a Endpoint) -> BoxFuture<'a, io::Result<Uuid>> {
        ready(Err(ErrorKind::ConnectionRefused.into())).boxed()
    }
}

fn register(id: u8, run: u8) -> RegisterBroker {
    RegisterBroker {
        id: NodeId(id.into()),
        incarnation: Uuid([run; 16]),
        directory: Uuid([id; 16]),
        previous_epoch: None,
        rack: Some("east".into()),
        endpoints: vec![Endpoint { listener: "PLAINTEXT".into(), host: "localhost".into(), port: 9092 }],
    }
}

fn topic(number: u8) -> TopicId {
    TopicId(Uuid([number; 16]))
}

fn create(number: u8, partitions: i32) -> CreateTopic {
    CreateTopic {
        id: topic(number),
        name: format!("t{number}"),
        layout: Layout::Spread { partitions, replication_factor: 2 },
        configs: Configs::new(),
        max_cluster_partitions: u64::MAX,
    }
}

/// A journal with all in its log, and then one with all that in its snapshot.
fn seeds() -> Vec<Vec<u8>> {
    let (disk, mut seeds) = (FakeDisk::new(0), Vec::new());
    for number in 1..=2 {
        with_quorum(&disk, async |quorum| {
            if number == 2 {
                // This is work enough to bring a snapshot about.
                quorum.submit_all(vec![register(1, 8), register(2, 8)]).await;
                quorum.submit(create(8, 300_000)).await.unwrap();
                quorum.submit(DeleteTopic { id: topic(8) }).await.unwrap();
            }
            fill(quorum, number).await;
        });
        let journal = disk.open(Path::new(JOURNAL)).unwrap().read_all().unwrap();
        let end = journal.iter().rposition(|&byte| byte != 0).unwrap();
        seeds.push([&[0], &journal[..=end]].concat());
    }
    seeds
}

async fn fill(quorum: &Quorum, number: u8) {
    let registered = quorum.submit_all((1..=3).map(|id| register(id, number)).collect()).await;
    let epoch = |id: usize| registered[id - 1].as_ref().unwrap().epoch;
    let (topic, first) = (topic(number), PartitionIndex(0));
    let layout = Layout::Manual(vec![vec![NodeId(1), NodeId(2)]]);
    quorum.submit(CreateTopic { layout, ..create(number, 0) }).await.unwrap();
    quorum.submit(CreatePartitions { topic, total: 3, assignments: None, max_cluster_partitions: 99 }).await.unwrap();
    let wanted = Configs::from([("min.insync.replicas".into(), "2".into())]);
    _ = quorum
        .submit(ReplaceConfigs { resource: ConfigResource::Topic(topic), seen: Configs::new(), wanted })
        .await
        .unwrap();
    quorum.submit(AllocateProducerIds).await.unwrap();
    let moved = Reassignment { partition: first, target: Some(vec![NodeId(1), NodeId(3)]) };
    let topics = vec![(topic, vec![moved])];
    quorum.submit(ReassignPartitions { allow_replication_factor_change: true, topics }).await.unwrap();
    let topics = vec![(topic, vec![first])];
    quorum.submit(LeaveIsr { broker: NodeId(2), broker_epoch: epoch(2), topics }).await.unwrap();
    quorum.submit(FenceBroker { id: NodeId(3), epoch: epoch(3) }).await.unwrap();
    quorum.submit(ShutDownBroker { id: NodeId(1), epoch: epoch(1) }).await.unwrap();
}
