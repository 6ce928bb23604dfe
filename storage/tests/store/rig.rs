//! A store on a fake disk, and the batches to fill it with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use klamm_protocol::records::{Batch, BatchBuilder, Batches, Compression};
use klamm_protocol::{LeaderEpoch, Offset, PartitionIndex, ProducerEpoch, ProducerId, Timestamp, TopicId, Uuid};
use klamm_storage::disk::{Disk, FakeDisk};
use klamm_storage::{DataDir, Generation, Log, LogConfig, LogId, Read, ReadError, Store, StoreConfig, Wait};

pub(crate) const DIR: &str = "/data";
pub(crate) const NOW: Timestamp = Timestamp(1_700_000_000_000);

pub(crate) fn id(partition: i32) -> LogId {
    LogId { topic: TopicId(Uuid([7; 16])), partition: PartitionIndex(partition), generation: Generation(0) }
}

pub(crate) fn try_open(disk: &FakeDisk, config: &StoreConfig, now: Timestamp) -> Result<(Store, Vec<Log>), String> {
    let dir = DataDir::open(Arc::new(disk.clone()), DIR).map_err(|error| error.to_string())?;
    Store::open(dir, config.clone(), now, || {}).map_err(|error| error.to_string())
}

/// A record of `value` for each timestamp, from the producer (id, epoch, sequence) if there is one.
pub(crate) fn batch_of(timestamps: &[Timestamp], value: &[u8], producer: Option<(i64, i16, i32)>) -> Batch {
    let mut builder = BatchBuilder::new();
    if let Some((id, epoch, sequence)) = producer {
        builder = builder.producer(ProducerId(id), ProducerEpoch(epoch), sequence);
    }
    timestamps.iter().for_each(|timestamp| builder.push(*timestamp, None, Some(value)));
    builder.build(Compression::None)
}

pub(crate) fn read_all(log: &Log) -> Result<Vec<Batch>, ReadError> {
    let (mut offset, mut batches) = (log.offsets().start, Vec::new());
    loop {
        let excerpt =
            log.read(Read { offset, limit: Offset(i64::MAX), max_bytes: 1 << 20, at_least_one: true }, Wait::Allowed)?;
        batches.extend(Batches(excerpt.batches.into_bytes().unwrap()).map(Result::unwrap));
        if excerpt.reached_limit {
            return Ok(batches);
        }
        offset = excerpt.next_offset;
    }
}

/// Runs maintenance until it has nothing left to do, as if time passed, and returns the time.
pub(crate) fn settle(store: &Store, mut now: Timestamp) -> Timestamp {
    for _ in 0..1000 {
        match store.maintain(now).unwrap() {
            Some(next) => now = next,
            None => return now,
        }
    }
    panic!("maintenance does not come to rest");
}

/// The files of a directory within the data directory whose names contain `part`.
pub(crate) fn files(disk: &FakeDisk, dir: &str, part: &str) -> Vec<PathBuf> {
    let dir = Path::new(DIR).join(dir);
    disk.list(&dir).unwrap_or_default().iter().filter(|name| name.contains(part)).map(|name| dir.join(name)).collect()
}

/// A store with its disk, which a test can restart.
pub(crate) struct Rig {
    pub(crate) disk: FakeDisk,
    pub(crate) config: StoreConfig,
    pub(crate) store: Store,
}

impl Rig {
    pub(crate) fn new(config: StoreConfig) -> Self {
        Self::seeded(1, config)
    }

    pub(crate) fn seeded(seed: u64, config: StoreConfig) -> Self {
        let disk = FakeDisk::new(seed);
        let (store, _) = try_open(&disk, &config, NOW).unwrap();
        Self { disk, config, store }
    }

    /// Small logs are shared.
    pub(crate) fn sharing() -> Self {
        Self::new(StoreConfig::default())
    }

    /// Every log has files of its own.
    pub(crate) fn unshared() -> Self {
        Self::new(StoreConfig { shared_bytes: 0, ..StoreConfig::default() })
    }

    pub(crate) fn both() -> [Self; 2] {
        [Self::sharing(), Self::unshared()]
    }

    pub(crate) fn log(&self, partition: i32) -> Log {
        self.log_with(partition, LogConfig::default())
    }

    pub(crate) fn log_with(&self, partition: i32, config: LogConfig) -> Log {
        self.store.create(id(partition), Arc::new(config))
    }

    pub(crate) fn restart(&mut self, stop: impl FnOnce(&FakeDisk)) -> Vec<Log> {
        stop(&self.disk);
        let (store, logs) = try_open(&self.disk, &self.config, NOW).unwrap();
        self.store = store;
        logs
    }

    /// The one file whose name contains `part`.
    pub(crate) fn file(&self, dir: &str, part: &str) -> PathBuf {
        let [file] = files(&self.disk, dir, part).try_into().unwrap();
        file
    }

    pub(crate) fn size(&self, path: &Path) -> u64 {
        self.disk.open(path).unwrap().size().unwrap()
    }
}

pub(crate) fn batch(value_bytes: usize) -> Batch {
    batch_of(&[NOW], &vec![b'v'; value_bytes], None)
}

/// Appends and commits `count` batches of one record.
pub(crate) fn fill(log: &Log, count: usize, value_bytes: usize) {
    for _ in 0..count {
        let appended = log.append(batch(value_bytes), LeaderEpoch(0), NOW).unwrap();
        log.advance_high_watermark(appended.end_offset);
    }
}

/// Every file of a directory within the data directory, with its bytes.
pub(crate) fn contents(disk: &FakeDisk, dir: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let read = |path: PathBuf| Some((path.clone(), disk.open(&path).ok()?.read_all().unwrap().into()));
    files(disk, dir, "").into_iter().filter_map(read).collect()
}
