//! A topic's effective settings, and the overrides that are refused.

use klamm_protocol::{
    ErrorCode,
    records::{Compression, TimestampType},
};
use klamm_storage::{Compaction, LogConfig, StoreConfig};

use super::{broker, configs};
use crate::config::{TopicConfig, TopicSpec, validate_topic_overrides};

fn topic(broker_pairs: &str, overrides: &str) -> TopicConfig {
    TopicConfig::resolve(&broker(broker_pairs), &configs(overrides))
}

#[test]
fn overrides_lie_over_the_brokers_settings() {
    let config = topic(
        "message.max.bytes=5 compression.zstd.level=7",
        "message.timestamp.type=LogAppendTime cleanup.policy=compact compression.type=zstd",
    );
    assert_eq!(config.max_message_bytes, 5);
    assert_eq!((config.timestamp_type, config.compacted), (TimestampType::LogAppendTime, true));
    assert_eq!((config.compression, config.compression_level), (Some(Compression::Zstd), Some(7)));
}

#[test]
fn only_tombstones_that_last_under_a_minute_expire_before_write_back() {
    let overrides = [
        "cleanup.policy=compact delete.retention.ms=59999",
        "cleanup.policy=compact delete.retention.ms=60000",
        "delete.retention.ms=0",
    ];
    assert_eq!(overrides.map(|overrides| topic("", overrides).expires_before_write_back()), [true, false, false]);
}

#[test]
fn retention_takes_the_finest_unit_that_is_set() {
    let retention_ms = |broker_pairs, overrides| topic(broker_pairs, overrides).log.retention_ms;
    assert_eq!(retention_ms("", ""), Some(604_800_000));
    assert_eq!(retention_ms("log.retention.hours=1 log.retention.minutes=2", ""), Some(120_000));
    assert_eq!(retention_ms("log.retention.minutes=2 log.retention.ms=3", ""), Some(3));
    assert_eq!(retention_ms("log.retention.ms=3", "retention.ms=4"), Some(4));
    assert_eq!(retention_ms("log.retention.hours=-1", ""), None);
}

#[test]
fn storage_has_the_same_defaults_and_gets_every_override() {
    assert_eq!(*topic("", "").log, LogConfig::default());
    assert_eq!(topic("", "cleanup.policy=compact").log.compaction, Some(Compaction::default()));
    assert_eq!(broker("").store_config(), StoreConfig::default());
    let overrides = "internal.segment.bytes=1 segment.ms=2 segment.jitter.ms=3 segment.index.bytes=4 flush.ms=0
        index.interval.bytes=5 retention.ms=6 retention.bytes=7 flush.messages=8 cleanup.policy=compact
        delete.retention.ms=9 min.cleanable.dirty.ratio=0.25 min.compaction.lag.ms=10 max.compaction.lag.ms=11";
    let expected = LogConfig {
        segment_bytes: 1,
        segment_ms: 2,
        segment_jitter_ms: 3,
        segment_index_bytes: 4,
        index_interval_bytes: 5,
        retention_ms: Some(6),
        retention_bytes: Some(7),
        delete: false,
        compaction: Some(Compaction {
            delete_retention_ms: 9,
            min_dirty_ratio: 0.25,
            min_lag_ms: 10,
            max_lag_ms: 11,
            is_eager: false,
        }),
        flush_messages: Some(8),
        flush_ms: Some(0),
    };
    assert_eq!(*topic("", overrides).log, expected);
}

#[test]
fn bad_overrides_get_kafkas_messages() {
    for (pairs, ending) in [
        ("log.retention.ms=1", "Unknown topic config name: log.retention.ms"),
        ("retention.ms=x", "Invalid value x for configuration retention.ms: Not a number of type LONG"),
        ("segment.bytes=99999999999", "segment.bytes: Not a number of type INT"),
        ("segment.bytes=5", "Invalid value 5 for configuration segment.bytes: Value must be at least 1048576"),
        (
            "min.cleanable.dirty.ratio=2",
            "2.0 for configuration min.cleanable.dirty.ratio: Value must be no more than 1",
        ),
        ("cleanup.policy=delete,x", "value x for configuration cleanup.policy: String must be one of: compact, delete"),
        ("cleanup.policy=delete,", "Configuration 'cleanup.policy' values must not be empty."),
        ("preallocate=1", "Expected value to be either true or false"),
        ("compression.gzip.level=0", "Value must be between 1 and 9 or equal to -1"),
        ("leader.replication.throttled.replicas=1", "[partitionId]:[brokerId],..."),
        ("min.compaction.lag.ms=10 max.compaction.lag.ms=5", "min.compaction.lag.ms (10) > max.compaction.lag.ms (5)"),
        ("remote.storage.enable=true", "Topic cannot be configured with remote log storage."),
    ] {
        let error = validate_topic_overrides(&broker(""), &configs(pairs)).unwrap_err();
        assert_eq!(error.code, ErrorCode::INVALID_CONFIG);
        assert!(error.message.as_ref().unwrap().ends_with(ending), "{error}");
    }
}

#[test]
fn what_streams_and_reassignments_set_is_accepted() {
    let overrides = configs(
        "cleanup.policy=compact,delete retention.ms=-1 segment.bytes=52428800 min.compaction.lag.ms=86400000
         leader.replication.throttled.replicas=0:1,1:1 follower.replication.throttled.replicas=*",
    );
    assert_eq!(validate_topic_overrides(&broker(""), &overrides), Ok(()));
}

#[test]
fn the_offsets_topic_is_compacted_unless_its_creator_says_otherwise() {
    for (spec, policy) in [
        ("__consumer_offsets:1", Some("compact")),
        ("__consumer_offsets:1::cleanup.policy=delete", Some("delete")),
        ("orders", None),
    ] {
        let command = spec.parse::<TopicSpec>().unwrap().into_command(Default::default(), &broker(""));
        assert_eq!(command.configs.get("cleanup.policy").map(String::as_str), policy);
    }
}
