//! A small store with every kind of file and of journal record, as a kill leaves it and as a clean stop does.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use klamm_protocol::records::{Batch, BatchBuilder, Compression, Marker, Producer, Verdict};
use klamm_protocol::{LeaderEpoch, Offset, PartitionIndex, ProducerEpoch, ProducerId, Timestamp, TopicId, Uuid};
use klamm_storage::disk::{Disk, FakeDisk};
use klamm_storage::{Cleaner, Compaction, DataDir, Generation, Log, LogConfig, LogId, Store, StoreConfig};

pub(super) const NOW: Timestamp = Timestamp(1_700_000_000_000);
pub(super) const LATER: Timestamp = Timestamp(NOW.0 + 1000);
const DIRS: [&str; 2] = ["/data", "/data/segments"];

/// The partitions. The compacted ones are odd.
const SHARED: i32 = 0;
const SHARED_COMPACTED: i32 = 1;
const OWN: i32 = 2;
const OWN_COMPACTED: i32 = 3;
const DELETED: i32 = 4;
const MOVED_LAST: i32 = 6;
/// They are written once, and a checkpoint is a delta only if some logs have not changed.
const IDLE: [i32; 2] = [8, 10];

pub(super) type Files = Vec<(PathBuf, Bytes)>;

pub(super) static SCENES: LazyLock<[Files; 2]> = LazyLock::new(|| {
    let disk = FakeDisk::new(0);
    // The first stop writes a base, and the second a delta.
    for round in 0..2 {
        write_round(&disk, round).close().unwrap();
    }
    let store = write_round(&disk, 2);
    let killed = files(&disk);
    store.close().unwrap();
    [killed, files(&disk)]
});

pub(super) fn disk_with<'a>(files: impl Iterator<Item = (&'a Path, &'a [u8])>) -> FakeDisk {
    let disk = FakeDisk::new(0);
    DIRS.iter().for_each(|dir| disk.create_dir(Path::new(dir)).unwrap());
    files.for_each(|(path, bytes)| disk.create(path).unwrap().write_at(&[bytes], 0).unwrap());
    // A write far past a file's end leaves a hole on a real disk, and would take memory on this one.
    disk.set_capacity(Some(1 << 20));
    disk
}

/// Opens the store, and gives its logs their settings.
pub(super) fn open(disk: &FakeDisk) -> Result<(Store, Vec<Log>), Box<dyn Error>> {
    disk.kill();
    let dir = DataDir::open(Arc::new(disk.clone()), DIRS[0])?;
    let config = StoreConfig { shared_bytes: 1500, shared_file_bytes: 2048, reserve_bytes: 1, ..Default::default() };
    let (store, logs) = Store::open(dir, config, NOW, || {})?;
    logs.iter().for_each(|log| log.set_config(log_config(log.id().partition.0)));
    Ok((store, logs))
}

pub(super) fn compact(store: &Store) {
    store.compact(&Cleaner { clock: &|| LATER, map_bytes: 1 << 16, is_replicated: &|_| true });
}

/// A value of `None` is a tombstone.
pub(super) fn batch(mut builder: BatchBuilder, key: u8, value: Option<&[u8]>) -> Batch {
    builder.push(NOW - i64::from(key), Some(&[key]), value);
    builder.build(Compression::None)
}

fn log_config(partition: i32) -> Arc<LogConfig> {
    let compaction = (partition % 2 == 1).then(|| Compaction { max_lag_ms: 1, ..Compaction::default() });
    let (segment_bytes, retention_bytes, delete) = (5000, Some(20_000), compaction.is_none());
    Arc::new(LogConfig {
        segment_bytes,
        index_interval_bytes: 0,
        retention_bytes,
        delete,
        compaction,
        ..LogConfig::default()
    })
}

fn write_round(disk: &FakeDisk, round: i32) -> Store {
    let (store, logs) = open(disk).unwrap();
    let log = |partition| {
        let id =
            LogId { topic: TopicId(Uuid([7; 16])), partition: PartitionIndex(partition), generation: Generation(0) };
        logs.iter().find(|log| log.id() == id).cloned().unwrap_or_else(|| store.create(id, log_config(partition)))
    };
    let commit =
        |log: &Log, batch| log.advance_high_watermark(log.append(batch, LeaderEpoch(round), NOW).unwrap().end_offset);
    let fill = |log: &Log, count: u8, value_bytes| {
        let value = vec![b'v'; value_bytes];
        for number in 0..count {
            commit(log, batch(BatchBuilder::new(), number % 3, (number != 4).then_some(&value)));
        }
    };
    let transact = |log: &Log, id: i32, verdict: Option<Verdict>| {
        let producer = Producer { id: ProducerId((10 * round + id).into()), epoch: ProducerEpoch(0) };
        commit(log, batch(BatchBuilder::new().producer(producer.id, producer.epoch, 0).transactional(), 9, Some(b"t")));
        if let Some(verdict) = verdict {
            commit(log, Marker { producer, verdict, coordinator_epoch: LeaderEpoch(1) }.to_batch(NOW));
        }
    };

    let [shared, shared_compacted, own, own_compacted, deleted] =
        [SHARED, SHARED_COMPACTED, OWN, OWN_COMPACTED, DELETED].map(log);
    IDLE.into_iter().filter(|_| round == 0).for_each(|partition| fill(&log(partition), 1, 1));
    fill(&shared, 1, 1);
    transact(&shared, 1, (round < 2).then_some(Verdict::Abort));
    shared.advance_start(Offset(round.into())).unwrap();
    fill(&shared_compacted, 5, 1);
    for log in [&own, &own_compacted] {
        transact(log, 1, Some(Verdict::Abort));
        transact(log, 2, Some(Verdict::Commit));
    }
    fill(&own_compacted, 6, 300);
    // An index file takes 64 batches in one segment.
    fill(&own, if round == 1 { 70 } else { 5 }, if round == 1 { 1 } else { 300 });
    own.truncate(own.offsets().end - 1).unwrap();
    own.advance_start(Offset(round.into())).unwrap();
    transact(&own, 3, (round < 2).then_some(Verdict::Abort));
    fill(&deleted, 1, 1);
    store.delete([deleted]);
    compact(&store);
    fill(&log(MOVED_LAST), 2, if round < 2 { 1 } else { 600 });
    store
}

fn files(disk: &FakeDisk) -> Files {
    let paths = DIRS.iter().flat_map(|dir| {
        let dir = Path::new(dir);
        disk.list(dir).unwrap().into_iter().map(move |name| dir.join(name))
    });
    paths.filter_map(|path| Some((path.clone(), disk.open(&path).ok()?.read_all().unwrap()))).collect()
}
