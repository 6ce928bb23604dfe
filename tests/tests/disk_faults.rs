//! What a client and an operator see of a disk that is full or hangs, and of damage in the middle of a log.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bytes::Bytes;
use klamm::Settings;
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::messages::metadata::MetadataRequest;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::{Batch, BatchBuilder, Compression};
use klamm_protocol::{ErrorCode, Offset, PartitionIndex, Timestamp};
use klamm_storage::disk::{Disk, FakeDisk};
use klamm_tests::client::{Client, eventually};
use klamm_tests::klamm;
use klamm_tests::process::Process;
use klamm_tests::sim::{Cluster, Crash, Layout, create_topic};
use klamm_tests::workload::{fetch_request, produce_request, read_all};
use rustix::process::Signal;
use tempfile::TempDir;

const PARTITION: PartitionIndex = PartitionIndex(0);
const RECORDS: usize = 20;
/// Sizes of values, with which a log of [`RECORDS`] stays in the shared files or gets its own.
const SHARED: usize = 100;
const OWN: usize = 20_000;

fn batch_of(value: &[u8]) -> Batch {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(value));
    builder.build(Compression::None)
}

/// A topic, and what was acknowledged of it.
struct Topic {
    name: &'static str,
    value_bytes: usize,
    values: Vec<Bytes>,
}

impl Topic {
    fn new(name: &'static str, value_bytes: usize) -> Self {
        Self { name, value_bytes, values: Vec::new() }
    }

    /// Sends one record, once.
    async fn send(&mut self, client: &mut Client) -> Result<ErrorCode> {
        let (offset, value_bytes) = (self.values.len(), self.value_bytes);
        let value = Bytes::from(format!("{}:{offset:.<value_bytes$}", self.name));
        let request = produce_request(self.name, PARTITION, &batch_of(&value));
        let answer = client.call_any(12, &request).await?.responses.remove(0).partition_responses.remove(0);
        if answer.error_code == ErrorCode::NONE {
            assert_eq!(answer.base_offset, Offset(offset as i64));
            self.values.push(value);
        }
        Ok(answer.error_code)
    }

    async fn send_until_stored(&mut self, client: &mut Client) -> Result<()> {
        eventually(async || Ok(self.send(client).await?.into_result()?)).await
    }

    async fn send_until_refused(&mut self, client: &mut Client) -> Result<ErrorCode> {
        loop {
            ensure!(self.values.len() < 1000, "the disk does not fill");
            if let Err(code) = self.send(client).await?.into_result() {
                return Ok(code);
            }
        }
    }

    async fn verify(&self, client: &mut Client) -> Result<()> {
        let stored = eventually(async || read_all(client, self.name, PARTITION).await).await?;
        ensure!(stored == self.values, "{} holds {} records of {}", self.name, stored.len(), self.values.len());
        Ok(())
    }
}

/// Fills a simulated node's disk and has `make_room` end that. Writes must resume, and a kill then find nothing to cut.
fn outlast_a_full_disk(make_room: impl AsyncFnOnce(&FakeDisk, &mut Client) -> Result<()> + 'static) -> turmoil::Result {
    let topics = ["small:1", "large:1", "filler:1"].map(|topic| topic.parse().unwrap());
    // Logs that have moved out of the shared files would leave room to reclaim there.
    let settings = Settings::default().set("klamm.log.shared.bytes", OWN.to_string());
    Cluster::simulate(1, Layout::Single, &topics.into_iter().fold(settings, Settings::topic), async |cluster| {
        let (machine, client) = (&cluster.machines[0], &mut Client::new(&cluster.bootstrap()));
        let (disk, mut topics) = (machine.disk(), [Topic::new("small", SHARED), Topic::new("large", OWN)]);
        disk.set_capacity(Some(1 << 20));
        for _ in 0..5 {
            for topic in &mut topics {
                topic.send_until_stored(client).await?;
            }
        }
        assert_eq!(Topic::new("filler", OWN).send_until_refused(client).await?, ErrorCode::KAFKA_STORAGE_ERROR);
        for topic in &mut topics {
            assert_eq!(topic.send(client).await?, ErrorCode::KAFKA_STORAGE_ERROR);
            topic.verify(client).await?;
        }
        make_room(&disk, client).await?;
        for topic in &mut topics {
            topic.send_until_stored(client).await?;
        }

        machine.crash(Crash::Kill).await;
        machine.start();
        for topic in topics {
            topic.verify(client).await?;
        }
        assert!(!disk.list(Path::new("/data"))?.contains(&"damaged".into()));
        Ok(())
    })
}

#[test]
fn a_full_disk_refuses_records_damages_nothing_and_takes_them_again_once_it_has_grown() -> turmoil::Result {
    outlast_a_full_disk(async |disk, _| {
        disk.set_capacity(Some(2 << 20));
        Ok(())
    })
}

#[test]
fn deleting_a_topic_is_a_way_out_of_a_full_disk() -> turmoil::Result {
    outlast_a_full_disk(async |_, client| {
        let request =
            DeleteTopicsRequest { topic_names: vec!["filler".into()], timeout_ms: 5000, ..Default::default() };
        Ok(client.call_any(5, &request).await?.responses[0].error_code.into_result()?)
    })
}

#[test]
fn a_leader_whose_disk_hangs_hands_over_though_it_is_alive() -> turmoil::Result {
    let settings = Settings::default().set("log.flush.interval.messages", "1").set("replica.lag.time.max.ms", "1000");
    Cluster::simulate(1, Layout::Separate, &settings, async |cluster| {
        create_topic(cluster, "slow", 1).await?;
        let client = &mut Client::new(&cluster.bootstrap());
        let (address, partition) = eventually(async || client.leader("slow", PARTITION).await).await?;
        let stalled = cluster.machines.iter().find(|machine| machine.id == partition.leader_id).unwrap();
        stalled.stall_disk(100_000_000);
        let request = ProduceRequest { acks: 1, ..produce_request("slow", PARTITION, &batch_of(b"value")) };
        ensure!(client.call(&address, 12, &request).await.is_err(), "a write was answered before its sync");
        eventually(async || {
            let (_, partition) = client.leader("slow", PARTITION).await?;
            ensure!(partition.leader_id != stalled.id, "it still leads");
            Ok(())
        })
        .await?;
        assert_eq!(client.call_any(12, &MetadataRequest::default()).await?.brokers.len(), 4);
        Ok(())
    })
}

/// The directory of a stopped broker, in which one byte of the middle record of `hurt` has gone bad.
struct Damaged {
    directory: TempDir,
    spared: Topic,
    hurt: Topic,
    path: PathBuf,
    bytes: Vec<u8>,
}

fn start(directory: &TempDir) -> (Process, Client) {
    let arguments = ["--port", "0", "--http-port", "0", "--topic", "spared:1", "--topic", "hurt:1", "--data-dir"];
    let process = Process::start(klamm!().args(arguments).arg(directory.path()));
    let client = Client::new(&process.bootstrap);
    (process, client)
}

/// The one file of `dir` whose name and bytes hold these texts, and where in it the second is.
fn find(dir: &Path, name: &str, text: &[u8]) -> (PathBuf, Vec<u8>, usize) {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.filter(|path| file_name(path).contains(name)).filter_map(|path| {
        let bytes = fs::read(&path).unwrap();
        let position = bytes.windows(text.len()).position(|window| window == text)?;
        Some((path, bytes, position))
    });
    let Ok([found]) = <[_; 1]>::try_from(found.collect::<Vec<_>>()) else { panic!("no single {name} in {dir:?}") };
    found
}

fn file_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

impl Damaged {
    async fn after(signal: Signal, value_bytes: usize) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let (mut process, mut client) = start(&directory);
        let (mut spared, mut hurt) = (Topic::new("spared", SHARED), Topic::new("hurt", value_bytes));
        spared.send_until_stored(&mut client).await?;
        for _ in 0..RECORDS {
            hurt.send_until_stored(&mut client).await?;
        }
        process.end(signal);

        let (dir, name) = if value_bytes == SHARED { ("", "shared-") } else { ("segments", ".log") };
        let (path, mut bytes, position) = find(&directory.path().join(dir), name, &hurt.values[RECORDS / 2][..10]);
        bytes[position + 50] ^= 1;
        fs::write(&path, &bytes)?;
        Ok(Self { directory, spared, hurt, path, bytes })
    }
}

#[tokio::test]
async fn damage_after_a_clean_stop_takes_one_partition_offline_and_names_its_file() -> Result<()> {
    for value_bytes in [SHARED, OWN] {
        let Damaged { directory, mut spared, mut hurt, path, bytes } =
            Damaged::after(Signal::TERM, value_bytes).await?;
        let (mut process, mut client) = start(&directory);
        spared.verify(&mut client).await?;
        let request = fetch_request(hurt.name, PARTITION, Offset(0));
        let data = client.call_any(12, &request).await?.responses.remove(0).partitions.remove(0);
        assert_eq!(data.error_code, ErrorCode::KAFKA_STORAGE_ERROR, "values of {value_bytes} bytes");
        assert_eq!(hurt.send(&mut client).await?, ErrorCode::KAFKA_STORAGE_ERROR);
        assert_eq!(spared.send(&mut client).await?, ErrorCode::NONE);

        assert!(process.end(Signal::TERM).success());
        assert!(process.log().contains(file_name(&path)), "{}", process.log());
        assert!(fs::read(&path)?.starts_with(&bytes));
    }
    Ok(())
}

#[tokio::test]
async fn damage_after_a_kill_is_cut_away_kept_and_logged() -> Result<()> {
    for value_bytes in [SHARED, OWN] {
        let Damaged { directory, spared, mut hurt, path, bytes } = Damaged::after(Signal::KILL, value_bytes).await?;
        let (process, mut client) = start(&directory);
        let (kept_path, kept, _) = find(&directory.path().join("damaged"), file_name(&path), b"hurt:");
        assert!([fs::read(&path)?, kept].concat() == bytes, "what stays and what is kept make up the file");
        assert!(process.log().contains(file_name(&kept_path)), "{}", process.log());

        hurt.values.truncate(RECORDS / 2);
        hurt.send_until_stored(&mut client).await?;
        hurt.verify(&mut client).await?;
        spared.verify(&mut client).await?;
    }
    Ok(())
}
