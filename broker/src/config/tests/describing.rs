//! Values, sources and synonyms, as DescribeConfigs gives them.

use super::{broker, configs};
use crate::config::{ConfigEntry, broker::Source, describe_broker, describe_cluster_defaults, describe_topic};

fn find<'a>(entries: &'a [ConfigEntry], name: &str) -> &'a ConfigEntry {
    entries.iter().find(|entry| entry.name == name).unwrap()
}

#[track_caller]
fn check(entries: &[ConfigEntry], name: &str, value: Option<&str>, source: Source, synonyms: &str) {
    let entry = find(entries, name);
    let shown = entry
        .synonyms
        .iter()
        .map(|synonym| format!("{:?}:{}={}", synonym.source, synonym.name, synonym.value.as_deref().unwrap_or("?")));
    let shown = shown.collect::<Vec<_>>().join(" ");
    assert_eq!((entry.value.as_deref(), entry.source, shown.as_str()), (value, source, synonyms));
}

#[test]
fn a_topic_setting_lists_every_value_behind_it() {
    let config =
        broker("message.max.bytes=4").with_dynamic(&configs("message.max.bytes=3"), &configs("message.max.bytes=2"));
    let synonyms = "Topic:max.message.bytes=1 DynamicBroker:message.max.bytes=2 DynamicCluster:message.max.bytes=3 \
                    Static:message.max.bytes=4 Default:message.max.bytes=1048588";
    let entries = describe_topic(&config, &configs("max.message.bytes=1"));
    check(&entries, "max.message.bytes", Some("1"), Source::Topic, synonyms);
    assert_eq!(entries.len(), 37);
}

#[test]
fn stand_ins_are_listed_only_behind_the_settings_own_name() {
    let hours = broker("log.retention.hours=1");
    check(&describe_topic(&hours, &configs("")), "retention.ms", Some("3600000"), Source::Default, "");
    check(&describe_broker(&hours), "log.retention.ms", None, Source::Default, "");
    let both = describe_topic(&broker("log.retention.hours=1 log.retention.ms=5"), &configs(""));
    let synonyms = "Static:log.retention.ms=5 Static:log.retention.hours=1 Default:log.retention.hours=168";
    check(&both, "retention.ms", Some("5"), Source::Static, synonyms);
}

#[test]
fn values_are_shown_as_kafka_prints_them() {
    let overrides = configs("preallocate=TRUE min.cleanable.dirty.ratio=.0001 retention.ms=+5");
    let entries = describe_topic(&broker(""), &overrides);
    let values: Vec<_> = overrides.keys().map(|name| find(&entries, name).value.as_deref().unwrap()).collect();
    assert_eq!(values, ["1.0E-4", "true", "5"]);
}

#[test]
fn a_broker_shows_inert_settings_and_hides_secrets() {
    let entries =
        describe_broker(&broker("ssl.key.password=a listener.name.x.plain.sasl.jaas.config=b plugin.token=c"));
    check(&entries, "num.io.threads", Some("8"), Source::Default, "Default:num.io.threads=8");
    for name in ["ssl.key.password", "listener.name.x.plain.sasl.jaas.config", "plugin.token"] {
        check(&entries, name, None, Source::Static, &format!("Static:{name}=?"));
    }
    assert!(find(&entries, "node.id").read_only && !find(&entries, "log.retention.ms").read_only);
    assert!(entries.iter().all(|entry| entry.name != "unstable.api.versions.enable"));
}

#[test]
fn the_cluster_default_shows_only_what_was_set_there() {
    let cluster = configs("max.connections=2");
    let entries =
        describe_cluster_defaults(&broker("").with_dynamic(&cluster, &configs("max.connections=3")), &cluster);
    let shown: Vec<_> =
        entries.iter().map(|entry| (entry.name.as_str(), entry.value.as_deref(), entry.source)).collect();
    assert_eq!(shown, [("max.connections", Some("2"), Source::DynamicCluster)]);
}

#[test]
fn every_name_is_unique_and_every_default_valid() {
    let rows: Vec<_> = crate::config::broker::all().collect();
    for row in &rows {
        assert_eq!(rows.iter().filter(|other| other.name == row.name).count(), 1, "{}", row.name);
        for text in row.default.into_iter().chain(row.friendly) {
            assert!(row.parse(row.name, text).is_ok(), "{}", row.name);
        }
    }
}
