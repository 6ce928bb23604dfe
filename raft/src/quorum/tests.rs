//! One voter on a fake disk, through restarts, crashes, damage and a full disk.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::future::{BoxFuture, join};
use klamm_protocol::{ClusterId, ErrorCode, LeaderEpoch, NodeId, PartitionIndex, ProducerId, Timestamp};
use klamm_storage::disk::{Disk, FakeDisk};
use klamm_storage::{DataDir, Store, StoreConfig};

use super::*;
use crate::controller::{AllocateProducerIds, CreateTopic, DeleteTopic, SetDefaults};
use crate::env::{Stream, Transport};
use crate::metadata::Endpoint;
use crate::testing::{Inline, Seeded, configs, create, id_of, register};

const JOURNAL: &str = "/data/metadata.journal";

/// A node on its own has no one to call.
struct Unplugged;

impl Transport for Unplugged {
    fn connect<'a>(&'a self, host: &'a str, _: u16) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        panic!("it called {host}")
    }

    fn identify<'a>(&'a self, endpoint: &'a Endpoint) -> BoxFuture<'a, io::Result<Uuid>> {
        panic!("it called {endpoint:?}")
    }
}

/// `None` if the disk fails before the directory is open.
fn options(disk: &FakeDisk) -> Option<Options> {
    let dir = DataDir::open(Arc::new(disk.clone()), "/data").ok()?;
    let random = Arc::new(Seeded::new(disk.syncs()));
    Some(Options {
        node_id: NodeId(1),
        cluster_id: None,
        is_controller: true,
        controllers: Vec::new(),
        advertised: None,
        session_timeout: Duration::from_secs(3),
        leader_timeout: Duration::from_millis(300),
        defaults: SetDefaults { min_insync_replicas: 1, unclean_leader_election: false },
        balance_interval: Some(Duration::from_secs(300)),
        max_connections: 1024,
        max_incoming_bytes: 1 << 30,
        accepted: tokio::sync::mpsc::channel(1).1,
        dir,
        threads: Arc::new(Inline),
        random,
        transport: Arc::new(Unplugged),
    })
}

async fn try_start(disk: &FakeDisk) -> Result<Quorum, QuorumError> {
    Quorum::start(options(disk).unwrap()).await
}

async fn start(disk: &FakeDisk) -> Quorum {
    let quorum = try_start(disk).await.unwrap();
    quorum.submit(register(1)).await.unwrap();
    quorum
}

fn journal(disk: &FakeDisk) -> bytes::Bytes {
    disk.open(Path::new(JOURNAL)).unwrap().read_all().unwrap()
}

fn names(quorum: &Quorum) -> BTreeSet<String> {
    quorum.image().topics().map(|topic| topic.name.to_string()).collect()
}

/// A topic whose command takes about so many times 30 KB.
fn bulky(name: &str, settings: usize) -> CreateTopic {
    CreateTopic {
        configs: (0..settings).map(|key| (key.to_string(), "x".repeat(30_000))).collect(),
        ..create(name, 1, 1)
    }
}

/// Makes enough work to replay that a snapshot falls due.
async fn churn(quorum: &Quorum) -> Result<(), ApiError> {
    quorum.submit(bulky("churn", 17)).await?;
    quorum.submit(DeleteTopic { id: id_of("churn") }).await?;
    quorum.submit(AllocateProducerIds).await.map(drop)
}

#[tokio::test]
async fn forming_takes_two_syncs_and_commands_that_wait_together_share_one() {
    let disk = FakeDisk::new(0);
    let options = options(&disk).unwrap();
    let before = disk.syncs();
    let quorum = Quorum::start(options).await.unwrap();
    assert_eq!(disk.syncs() - before, 2);
    let topics = (0..100).map(|number| create(&format!("t{number}"), 1, 1)).collect();
    let (registered, created) = join(quorum.submit(register(1)), quorum.submit_all(topics)).await;
    assert_eq!(registered.unwrap().producer_ids.next(), Some(ProducerId(0)));
    assert_eq!(created, vec![Ok(()); 100]);
    assert_eq!((disk.syncs() - before, quorum.image().position(), names(&quorum).len()), (3, 1, 100));
}

#[tokio::test]
async fn of_racing_creations_one_wins_and_a_plain_refusal_costs_no_sync() {
    let disk = FakeDisk::new(0);
    let quorum = start(&disk).await;
    let answers = quorum.submit_all(vec![create("t", 1, 1), CreateTopic { id: id_of("u"), ..create("t", 1, 1) }]).await;
    assert_eq!(answers[0], Ok(()));
    assert_eq!(answers[1].as_ref().unwrap_err().code, ErrorCode::TOPIC_ALREADY_EXISTS);
    let syncs = disk.syncs();
    assert_eq!(quorum.submit(create("t", 1, 1)).await.unwrap_err().code, ErrorCode::TOPIC_ALREADY_EXISTS);
    assert_eq!(disk.syncs(), syncs);
}

#[tokio::test]
async fn a_restart_finds_the_same_cluster_and_moves_leaders_to_a_new_epoch() {
    let disk = FakeDisk::new(0);
    let quorum = start(&disk).await;
    quorum.submit(CreateTopic { configs: configs(&[("k", "v")]), ..create("t", 3, 1) }).await.unwrap();
    quorum.stop().await;
    assert_eq!(quorum.submit(AllocateProducerIds).await.unwrap_err().code, ErrorCode::REQUEST_TIMED_OUT);

    let restarted = try_start(&disk).await.unwrap();
    let mut expected = Image::clone(&quorum.image());
    expected.position += 1;
    assert_eq!(*restarted.image(), expected);
    assert_eq!(restarted.submit(register(1)).await.unwrap().producer_ids.next(), Some(ProducerId(1000)));
    let epoch = restarted.image().topic("t").unwrap().partitions.get(PartitionIndex(2)).unwrap().leader_epoch;
    assert_eq!(epoch, LeaderEpoch(1));
}

#[tokio::test]
async fn the_directory_of_another_node_or_cluster_is_refused_untouched() {
    let disk = FakeDisk::new(0);
    let named = |id: &str| Options { cluster_id: Some(ClusterId(id.into())), ..options(&disk).unwrap() };
    Quorum::start(named("ours")).await.unwrap().stop().await;
    let written = journal(&disk);
    let error = Quorum::start(named("theirs")).await.err().unwrap().to_string();
    assert!(error.contains(r#"belongs to cluster "ours", but the cluster id is set to "theirs""#), "{error}");
    let error = Quorum::start(Options { node_id: NodeId(2), ..named("ours") }).await.err().unwrap().to_string();
    assert!(error.contains("belongs to node 1, but node.id is 2"), "{error}");
    assert_eq!(journal(&disk), written);
    assert_eq!(try_start(&disk).await.unwrap().image().cluster_id().0, "ours");
}

#[tokio::test]
async fn no_cluster_forms_over_the_logs_of_one_whose_journal_is_lost() {
    let disk = FakeDisk::new(0);
    start(&disk).await.stop().await;
    drop(Store::open(options(&disk).unwrap().dir, StoreConfig::default(), Timestamp(0), || {}).unwrap());
    disk.kill();
    disk.remove(Path::new(JOURNAL)).unwrap();
    let error = try_start(&disk).await.err().unwrap().to_string();
    assert!(error.contains("missing, though the directory holds partition logs"), "{error}");
    assert!(disk.open(Path::new(JOURNAL)).is_err());
}

#[tokio::test]
async fn snapshots_keep_the_journal_small_and_lose_nothing() {
    let disk = FakeDisk::new(0);
    let quorum = start(&disk).await;
    for round in 0..10 {
        quorum.submit(create(&format!("t{round}"), 5, 1)).await.unwrap();
        churn(&quorum).await.unwrap();
    }
    assert!(journal(&disk).len() < 1_200_000, "{} bytes", journal(&disk).len());
    quorum.stop().await;
    disk.lose_power();
    let mut expected = Image::clone(&quorum.image());
    expected.position += 1;
    assert_eq!(*try_start(&disk).await.unwrap().image(), expected);
}

/// What a cluster has told its users, and so must never take back.
#[derive(Default)]
struct Promises {
    formation: Option<klamm_protocol::Uuid>,
    topics: BTreeSet<String>,
    producer_id: Option<ProducerId>,
}

impl Promises {
    /// Starts a node, holds it to these promises and has it make more, for as long as its disk works.
    async fn live(&mut self, disk: &FakeDisk, life: &str, with_snapshot: bool) {
        let Some(options) = options(disk) else { return assert!(disk.is_halted()) };
        match Quorum::start(options).await {
            Ok(quorum) => {
                let served = self.serve(&quorum, life, with_snapshot).await;
                assert!(served.is_ok() || disk.is_halted(), "{served:?}");
                quorum.stop().await;
            }
            Err(error) => assert!(disk.is_halted(), "{error}"),
        }
    }

    async fn serve(&mut self, quorum: &Quorum, life: &str, with_snapshot: bool) -> Result<(), ApiError> {
        let formation = quorum.image().formation_id();
        assert_eq!(*self.formation.get_or_insert(formation), formation);
        assert!(names(quorum).is_superset(&self.topics), "{:?} lacks some of {:?}", names(quorum), self.topics);
        self.topics = names(quorum);
        let producer_id = quorum.submit(register(1)).await?.producer_ids.next();
        assert!(producer_id > self.producer_id);
        self.producer_id = producer_id;
        for step in 0..2 {
            let name = format!("{life}{step}");
            quorum.submit(CreateTopic { configs: configs(&[("k", &"v".repeat(200))]), ..create(&name, 2, 1) }).await?;
            self.topics.insert(name);
            if with_snapshot && step == 0 {
                churn(quorum).await?;
            }
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_crash_at_any_step_and_another_during_recovery_take_back_no_answer() {
    for seed in 0..24 {
        for step in 0.. {
            let (disk, mut promises) = (FakeDisk::new(seed * 1000 + step), Promises::default());
            disk.halt_after(step);
            promises.live(&disk, "first", seed < 2).await;
            let was_cut_short = disk.is_halted();
            if seed % 2 == 0 {
                disk.lose_power()
            } else {
                disk.kill()
            }
            disk.halt_after((seed / 2 + step) % 20);
            promises.live(&disk, "second", false).await;
            disk.lose_power();
            promises.live(&disk, "third", false).await;
            assert!(promises.topics.contains("third1"));
            if !was_cut_short {
                break;
            }
        }
    }
}

#[tokio::test]
async fn damage_to_any_byte_of_any_frame_is_refused_and_left_as_it_is() {
    let disk = FakeDisk::new(0);
    let quorum = start(&disk).await;
    quorum.submit(create("t", 1, 1)).await.unwrap();
    quorum.stop().await;
    let seal = journal(&disk).iter().rposition(|&byte| byte != 0).unwrap() - 15;
    for position in 0..seal as u64 {
        disk.flip(Path::new(JOURNAL), position).unwrap();
        let damaged = journal(&disk);
        let error =
            try_start(&disk).await.err().unwrap_or_else(|| panic!("byte {position} went unnoticed")).to_string();
        assert!(error.contains(JOURNAL) && error.contains("damaged"), "{error}");
        assert_eq!(journal(&disk), damaged);
        disk.flip(Path::new(JOURNAL), position).unwrap();
    }
    assert!(names(&try_start(&disk).await.unwrap()).contains("t"));
}

#[tokio::test]
async fn a_full_disk_refuses_new_topics_but_allows_deleting_and_restarting() {
    let disk = FakeDisk::new(0);
    let quorum = start(&disk).await;
    disk.set_capacity(Some(disk.used_bytes()));
    let mut created = 0;
    let error = loop {
        match quorum.submit(create(&format!("t{created}"), 1, 1)).await {
            Ok(()) => created += 1,
            Err(error) => break error,
        }
    };
    assert_eq!(error.code, ErrorCode::KAFKA_STORAGE_ERROR);
    quorum.submit(DeleteTopic { id: id_of("t0") }).await.unwrap();
    quorum.stop().await;

    let quorum = start(&disk).await;
    assert_eq!(names(&quorum).len(), created - 1);
    assert_eq!(quorum.submit(create("later", 1, 1)).await.unwrap_err().code, ErrorCode::KAFKA_STORAGE_ERROR);
    disk.set_capacity(None);
    assert_eq!(quorum.submit(create("later", 1, 1)).await, Ok(()));
}

#[tokio::test]
async fn a_snapshot_that_finds_the_disk_full_is_put_off() {
    let disk = FakeDisk::new(0);
    let quorum = start(&disk).await;
    disk.set_capacity(Some(700_000));
    quorum.submit(bulky("kept", 17)).await.unwrap();
    quorum.submit(create("after", 1, 1)).await.unwrap();
    quorum.stop().await;
    assert!(names(&start(&disk).await).iter().eq(["after", "kept"]));
}

#[tokio::test]
async fn a_failed_sync_ends_the_controller_and_the_next_start_trusts_no_cached_byte() {
    let disk = FakeDisk::new(0);
    let quorum = start(&disk).await;
    disk.set_failing_syncs(true);
    assert_eq!(quorum.submit(create("t", 1, 1)).await.unwrap_err().code, ErrorCode::REQUEST_TIMED_OUT);
    assert!(matches!(quorum.failed().await, QuorumError::Failed(cause) if cause.contains("os error")));
    assert!(names(&quorum).is_empty());

    disk.set_failing_syncs(false);
    let quorum = start(&disk).await;
    quorum.stop().await;
    disk.lose_power();
    assert_eq!(names(&start(&disk).await), names(&quorum));
}
