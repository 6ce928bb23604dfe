//! A topic's effective settings, in the form that the path of a record reads, and the rules for its overrides.

use std::sync::Arc;

use klamm_protocol::{
    ApiError, ErrorCode,
    records::{Compression, TimestampType},
};
use klamm_raft::metadata::Configs;
use klamm_storage::{Compaction, LogConfig};

use super::{
    BrokerConfig, keys,
    setting::{Key, Setting},
    value::{Typed, Value},
};

/// Twice the time for which Linux keeps written data in memory only.
const WRITE_BACK_MS: i64 = 60_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TopicConfig {
    pub log: Arc<LogConfig>,
    pub max_message_bytes: usize,
    pub max_decompressed_bytes: usize,
    pub timestamp_type: TimestampType,
    /// How far a create time may lie behind the clock.
    pub timestamp_before_max_ms: i64,
    /// How far a create time may lie ahead of the clock.
    pub timestamp_after_max_ms: i64,
    /// Whether `cleanup.policy` has `compact`.
    pub compacted: bool,
    /// The codec to store batches in. `None` keeps the producer's.
    pub compression: Option<Compression>,
    /// The level for that codec, if it has levels.
    pub compression_level: Option<i32>,
}

impl TopicConfig {
    pub(crate) fn resolve(broker: &BrokerConfig, overrides: &Configs) -> Self {
        let topic = TopicView { broker, overrides };
        let policy = topic.get(keys::CLEANUP_POLICY);
        let [deletes, compacted] = ["delete", "compact"].map(|word| policy.iter().any(|policy| policy == word));
        let (compression, compression_level) = topic.compression();
        Self {
            log: Arc::new(topic.log_config(deletes, compacted)),
            max_message_bytes: topic.get(keys::MAX_MESSAGE_BYTES) as usize,
            max_decompressed_bytes: topic.get(keys::MAX_DECOMPRESSED_MESSAGE_BYTES) as usize,
            timestamp_type: match topic.get(keys::MESSAGE_TIMESTAMP_TYPE).as_str() {
                "LogAppendTime" => TimestampType::LogAppendTime,
                _ => TimestampType::CreateTime,
            },
            timestamp_before_max_ms: topic.get(keys::MESSAGE_TIMESTAMP_BEFORE_MAX_MS),
            timestamp_after_max_ms: topic.get(keys::MESSAGE_TIMESTAMP_AFTER_MAX_MS),
            compacted,
            compression,
            compression_level,
        }
    }

    /// For a topic whose size a restart pays for: its logs wait neither for a full segment nor for the cleaner's turn.
    pub(crate) fn compacted_eagerly(mut self) -> Self {
        if let Some(compaction) = &mut Arc::make_mut(&mut self.log).compaction {
            compaction.is_eager = true;
        }
        self
    }

    /// Whether a replica could still lose a tombstone or a marker in a power loss after the others have let it expire.
    pub(crate) fn expires_before_write_back(&self) -> bool {
        self.log.compaction.as_ref().is_some_and(|compaction| compaction.delete_retention_ms < WRITE_BACK_MS)
    }

    pub(crate) fn flushing_every_batch(mut self) -> Self {
        Arc::make_mut(&mut self.log).flush_messages = Some(1);
        self
    }
}

/// Checks the whole set of overrides that a topic would have, with Kafka's code and messages.
pub(crate) fn validate_topic_overrides(broker: &BrokerConfig, overrides: &Configs) -> Result<(), ApiError> {
    let invalid = |message: String| ErrorCode::INVALID_CONFIG.because(message);
    for (name, text) in overrides {
        let setting = keys::topic_row(name).ok_or_else(|| invalid(format!("Unknown topic config name: {name}")))?;
        setting.parse(name, text).map_err(|bad| invalid(bad.message))?;
    }
    let topic = TopicView { broker, overrides };
    let (min, max) = (topic.get(keys::MIN_COMPACTION_LAG_MS), topic.get(keys::MAX_COMPACTION_LAG_MS));
    if min > max {
        return Err(invalid(format!(
            "conflict topic config setting min.compaction.lag.ms ({min}) > max.compaction.lag.ms ({max})"
        )));
    }
    if topic.get(keys::REMOTE_STORAGE_ENABLE) {
        return Err(invalid(
            "Tiered Storage functionality is disabled in the broker. Topic cannot be configured with remote log storage."
                .into(),
        ));
    }
    Ok(())
}

/// The topic's own value for a setting, if it has one.
pub(super) fn overridden(setting: &Setting, overrides: &Configs) -> Option<Value> {
    let name = setting.topic_name?;
    setting.parse(name, overrides.get(name)?).ok()
}

struct TopicView<'a> {
    broker: &'a BrokerConfig,
    overrides: &'a Configs,
}

impl TopicView<'_> {
    fn get<T: Typed>(&self, key: Key<T>) -> T {
        match overridden(&key.setting, self.overrides) {
            Some(value) => key.read(&value),
            None => self.broker.get(key),
        }
    }

    fn log_config(&self, delete: bool, compact: bool) -> LogConfig {
        let limit = |key| Some(self.get(key)).filter(|limit| (0..i64::MAX).contains(limit));
        LogConfig {
            segment_bytes: self.get(keys::INTERNAL_SEGMENT_BYTES).unwrap_or(self.get(keys::SEGMENT_BYTES)) as u32,
            segment_ms: self.get(keys::SEGMENT_MS),
            segment_jitter_ms: self.get(keys::SEGMENT_JITTER_MS),
            segment_index_bytes: self.get(keys::SEGMENT_INDEX_BYTES) as u32,
            index_interval_bytes: self.get(keys::INDEX_INTERVAL_BYTES) as u32,
            retention_ms: limit(keys::RETENTION_MS),
            retention_bytes: limit(keys::RETENTION_BYTES).map(i64::unsigned_abs),
            delete,
            compaction: compact.then(|| Compaction {
                delete_retention_ms: self.get(keys::DELETE_RETENTION_MS),
                min_dirty_ratio: self.get(keys::MIN_CLEANABLE_DIRTY_RATIO),
                min_lag_ms: self.get(keys::MIN_COMPACTION_LAG_MS),
                max_lag_ms: self.get(keys::MAX_COMPACTION_LAG_MS),
                is_eager: false,
            }),
            flush_messages: limit(keys::FLUSH_MESSAGES),
            flush_ms: limit(keys::FLUSH_MS),
        }
    }

    fn compression(&self) -> (Option<Compression>, Option<i32>) {
        match self.get(keys::COMPRESSION_TYPE).as_str() {
            "uncompressed" => (Some(Compression::None), None),
            "gzip" => (Some(Compression::Gzip), Some(self.get(keys::COMPRESSION_GZIP_LEVEL))),
            "snappy" => (Some(Compression::Snappy), None),
            "lz4" => (Some(Compression::Lz4), Some(self.get(keys::COMPRESSION_LZ4_LEVEL))),
            "zstd" => (Some(Compression::Zstd), Some(self.get(keys::COMPRESSION_ZSTD_LEVEL))),
            _ => (None, None),
        }
    }
}
