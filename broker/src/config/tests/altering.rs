//! Changes made while running.

use klamm_protocol::ErrorCode;

use super::{broker, configs};
use crate::config::{Alteration, Edit, Owner};

#[track_caller]
fn check(owner: Owner, current: &str, name: &str, edit: Edit, expected: Result<&str, ErrorCode>) {
    let alteration = Alteration { replaces_all: false, edits: vec![(name.into(), edit)] };
    let outcome = alteration.apply(owner, &configs(current), &broker(""));
    assert_eq!(outcome.map_err(|error| error.code), expected.map(configs));
}

#[test]
fn lists_are_edited_from_their_value_or_their_default() {
    let policy = |current, edit, expected| check(Owner::Topic, current, "cleanup.policy", edit, expected);
    policy("", Edit::Append("compact".into()), Ok("cleanup.policy=delete,compact"));
    policy("cleanup.policy=compact", Edit::Append("delete,compact".into()), Ok("cleanup.policy=compact,delete"));
    policy("cleanup.policy=", Edit::Append("compact".into()), Ok("cleanup.policy=compact"));
    policy("", Edit::Subtract("delete".into()), Ok("cleanup.policy="));
    policy("", Edit::Append("shred".into()), Err(ErrorCode::INVALID_CONFIG));
    check(Owner::Topic, "", "retention.ms", Edit::Append("1".into()), Err(ErrorCode::INVALID_CONFIG));
    check(
        Owner::Broker,
        "",
        "log.cleanup.policy",
        Edit::Append("compact".into()),
        Ok("log.cleanup.policy=delete,compact"),
    );
}

#[test]
fn an_edit_is_judged_with_the_settings_that_stay() {
    let edit = Edit::Set("10".into());
    check(Owner::Topic, "max.compaction.lag.ms=5", "min.compaction.lag.ms", edit, Err(ErrorCode::INVALID_CONFIG));
    check(Owner::Topic, "flush.ms=1 retention.ms=1", "flush.ms", Edit::Delete, Ok("retention.ms=1"));
    check(Owner::Topic, "flush.ms=1", "unknown", Edit::Delete, Ok("flush.ms=1"));
}

#[test]
fn replacing_removes_what_is_not_named() {
    let alteration = Alteration { replaces_all: true, edits: vec![("flush.ms".into(), Edit::Set("1".into()))] };
    assert_eq!(alteration.apply(Owner::Topic, &configs("retention.ms=1"), &broker("")), Ok(configs("flush.ms=1")));
}

#[test]
fn a_broker_takes_dynamic_and_unknown_settings_only() {
    let set = |owner, name, value: &str, expected| check(owner, "", name, Edit::Set(value.into()), expected);
    set(Owner::Broker, "log.retention.ms", "5", Ok("log.retention.ms=5"));
    set(Owner::Broker, "plugin.option", "5", Ok("plugin.option=5"));
    set(Owner::Broker, "listener.name.a.ssl.key.password", "5", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "listener.name.a.ssl.keystore.type", "PEM", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "ssl.clientauth", "required", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "principal.builder.class", "my.Builder", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "listener.name.a.num.network.threads", "5", Ok("listener.name.a.num.network.threads=5"));
    set(Owner::Cluster, "listener.name.a.socket.listen.option", "5", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "ssl.key.password", "5", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "log.retention.hours", "5", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "log.segment.bytes", "5", Err(ErrorCode::INVALID_REQUEST));
    set(Owner::Broker, "leader.replication.throttled.rate", "x", Err(ErrorCode::INVALID_REQUEST));
}

#[test]
fn min_insync_replicas_has_one_value_for_the_cluster() {
    let name = "min.insync.replicas";
    check(Owner::Cluster, "", name, Edit::Set("2".into()), Ok("min.insync.replicas=2"));
    check(Owner::Cluster, "min.insync.replicas=2", name, Edit::Delete, Err(ErrorCode::INVALID_CONFIG));
    check(Owner::Broker, "", name, Edit::Set("2".into()), Err(ErrorCode::INVALID_CONFIG));
}

#[test]
fn unknown_broker_settings_cannot_pile_up() {
    let current: String = (0..4096).map(|index| format!("plugin.{index}=1 ")).collect();
    check(Owner::Broker, &current, "one.more", Edit::Set("1".into()), Err(ErrorCode::POLICY_VIOLATION));
}
