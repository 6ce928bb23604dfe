//! Files, variables and flags, and what a start refuses.

use std::path::Path;

use klamm_protocol::{ClusterId, NodeId};

use super::{broker, check_refused, configs, from_file, node, settings};
use crate::config::{Settings, TopicSpec, keys, variables::setting_name};

#[test]
fn later_layers_win_and_leave_other_settings_alone() {
    let config = from_file("num.partitions=2\ngroup.max.size=2\nfetch.max.bytes=2000\n")
        .unwrap()
        .variables(configs("KAFKA_NUM_PARTITIONS=3 KAFKA_GROUP_MAX_SIZE=3"))
        .set("num.partitions", "4")
        .resolve()
        .unwrap()
        .broker;
    assert_eq!(config.get(keys::NUM_PARTITIONS), 4);
    assert_eq!(config.get(keys::GROUP_MAX_SIZE), 3);
    assert_eq!(config.get(keys::FETCH_MAX_BYTES), 2000);
    assert_eq!(config.get(keys::OFFSETS_TOPIC_REPLICATION_FACTOR), 1);
}

#[test]
fn files_follow_javas_rules() {
    for text in [
        "broker.rack=a b",
        "broker.rack=a b\\",
        "broker.rack : a b  \n",
        "  broker.rack a b\n",
        "! note\n# note \\\nbroker.rack=a \\\n    b\n",
        "broker\\.rack=\\u0061\\ b",
        "\u{feff}broker.rack=a \\\r\n b\r\n",
        "broker.rack=x\rbroker.rack=a b\r",
    ] {
        assert_eq!(from_file(text).unwrap().resolve().unwrap().rack.as_deref(), Some("a b"), "{text:?}");
    }
}

#[test]
fn files_are_utf8_with_or_without_a_byte_order_mark() {
    for bytes in ["broker.rack=é".as_bytes(), "\u{feff}broker.rack=é".as_bytes(), b"# \xe9\nbroker.rack=\\u00e9"] {
        assert_eq!(from_file(bytes).unwrap().resolve().unwrap().rack.as_deref(), Some("é"));
    }
    let error = from_file(b"broker.rack=\xe9").unwrap_err().to_string();
    assert!(error.contains(r#""broker.rack" is not UTF-8"#), "{error}");
}

#[test]
fn an_unreadable_file_is_named() {
    let error = Settings::default().file("/nowhere/server.properties").unwrap_err().to_string();
    assert!(error.starts_with("cannot read \"/nowhere/server.properties\""), "{error}");
    let error = from_file("a=1\nb=\\u12").unwrap_err().to_string();
    assert!(error.contains("line_number = 2"), "{error}");
}

#[test]
fn a_backslash_too_few_or_too_many_shows_no_secret() {
    for rest in ["hunter2", "hunter2==", "hunter2.x", "\"hunter2\";", "hunter2 x", "ssl-hunter2", "hunter2.x!=y"] {
        let read = from_file(format!("ssl.key.password=\n  {rest}\nrest.port=1\nbroker.rack=")).unwrap();
        assert_eq!(Vec::from_iter(read.given.keys()), ["broker.rack", "rest.port", "ssl.key.password"]);
    }
    for next in [
        "ssl.keystore.password=hunter2",
        "sasl.oauthbearer.client.credentials.client.secret=hunter2",
        "listener.name.a.plain.sasl.jaas.config : hunter2",
    ] {
        let error = from_file(format!("\nssl.keystore.location=a.p12 \\\n{next}")).unwrap_err().to_string();
        assert!(error.contains("line 2 runs on into") && !error.contains("hunter2"), "{error}");
    }
    assert!(from_file("ssl.keystore.location=/etc/ssl.keystore.key").is_ok());
}

#[test]
fn variables_are_named_as_in_kafkas_images() {
    assert_eq!(setting_name("KAFKA_A_B__C___D").as_deref(), Some("a.b_c-d"));
    assert_eq!(setting_name("KAFKA_CFG_LOG_DIRS").as_deref(), Some("log.dirs"));
    for foreign in ["PATH", "KAFKA_VERSION", "KAFKA_HEAP_OPTS", "KAFKA_LOG4J_ROOT_LOGLEVEL", "KAFKA_PORT_9092_TCP"] {
        assert_eq!(setting_name(foreign), None, "{foreign}");
    }
    let variables = configs("CLUSTER_ID=mine KAFKA_CFG_NODE_ID=7 KAFKA_NODE_ID=8");
    let config = Settings::default().variables(variables).resolve().unwrap();
    assert_eq!((config.cluster_id, config.node_id), (Some(ClusterId("mine".into())), NodeId(7)));
}

#[test]
fn a_bad_value_is_named_with_its_origin() {
    check_refused(from_file("\nnum.partitions=many").unwrap(), &["num.partitions=\"many\"", "line 2", "INT"]);
    let variables = Settings::default().variables(configs("KAFKA_NUM_IO_THREADS=x"));
    check_refused(variables, &["num.io.threads=\"x\"", "KAFKA_NUM_IO_THREADS"]);
    check_refused(settings("num.partitions=0"), &["--set", "at least 1"]);
    check_refused(Settings::default().set("num.partitions", "1\n2"), &["\"1\\n2\""]);
    check_refused(Settings::default().set("broker.rack", "r".repeat(40_000)), &["broker.rack", "32767"]);
}

#[test]
fn what_klamm_cannot_honour_stops_the_start() {
    for (pairs, expected) in [
        ("zookeeper.connect=zk:2181", "process.roles"),
        ("authorizer.class.name=Mine", "only authorizer"),
        ("create.topic.policy.class.name=Mine", "Java classes"),
        ("alter.config.policy.class.name=Mine", "Java classes"),
        ("super.users=a authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "lacks a type"),
        ("process.roles=", "broker, controller or both"),
        ("process.roles=controller", "serves no clients"),
        ("process.roles=broker listeners=PLAINTEXT://:1,C://:2 controller.listener.names=C", "lacks controller"),
        ("controller.quorum.voters=1@a:1,2@b:1", "need a listener here"),
        ("controller.quorum.voters=a:1", "ID@HOST:PORT"),
        ("controller.quorum.bootstrap.servers=a", "no port"),
        ("offsets.topic.replication.factor=3", "set it to 1"),
        ("node.id=1 broker.id=2", "differs from node.id"),
        ("group.max.session.timeout.ms=1", "must not be above"),
        ("queued.max.request.bytes=1000", "socket.request.max.bytes"),
        ("log.cleaner.min.compaction.lag.ms=2 log.cleaner.max.compaction.lag.ms=1", "is above"),
        ("log.dirs=", "log.dirs"),
    ] {
        check_refused(settings(pairs), &[expected]);
    }
}

#[test]
fn a_password_in_an_address_is_refused_and_not_shown() {
    for pair in [
        "listeners=PLAINTEXT://a:hunter2@localhost:1",
        "listeners=a:hunter2@localhost:1",
        "advertised.listeners=PLAINTEXT://a:hunter,2@localhost:1",
        "controller.quorum.voters=a:hunter2@localhost:1",
        "controller.quorum.voters=1@localhost:1,2@a:hunter2@localhost:2",
        "controller.quorum.bootstrap.servers=a:hunter2@localhost:1",
        "klamm.http.host=a:hunter2@localhost",
        "klamm.http.allowed.hosts=a:hunter2@localhost",
    ] {
        let error = settings(pair).resolve().unwrap_err().to_string();
        assert!(error.contains("no place for a user") && !error.contains("hunter"), "{error}");
    }
}

#[test]
fn empty_and_unknown_settings_do_not_stop_the_start() {
    let config = node("zookeeper.connect= authorizer.class.name= broker.rack= rest.port=x broker.id=5");
    assert_eq!((config.rack, config.node_id), (None, NodeId(5)));
}

#[test]
fn strict_brings_back_kafkas_defaults() {
    let delay_ms = |settings: Settings| settings.resolve().unwrap().broker.get(keys::GROUP_INITIAL_REBALANCE_DELAY_MS);
    assert_eq!(delay_ms(settings("")), 0);
    assert_eq!(delay_ms(settings("").strict(true)), 3000);
    assert_eq!(delay_ms(settings("group.initial.rebalance.delay.ms=5").strict(true)), 5);
}

#[test]
fn the_data_directory_is_the_flag_then_log_dirs_then_log_dir() {
    assert_eq!(node("").data_dir, std::env::current_dir().unwrap().join("klamm-data"));
    assert_eq!(node("log.dir=/a").data_dir, Path::new("/a"));
    assert_eq!(node("log.dir=/a log.dirs=/b,/c").data_dir, Path::new("/b"));
    assert_eq!(settings("log.dirs=/b").data_dir("/d,e").resolve().unwrap().data_dir, Path::new("/d,e"));
}

#[test]
fn dynamic_settings_lie_over_static_ones_until_removed() {
    let started = broker("max.connections=1");
    let changed = started.with_dynamic(&configs("max.connections=2"), &configs("max.connections=3"));
    assert_eq!(changed.get(keys::MAX_CONNECTIONS), 3);
    assert_eq!(changed.with_dynamic(&configs("max.connections=2"), &configs("")).get(keys::MAX_CONNECTIONS), 2);
    assert_ne!(changed, started);
    assert_eq!(changed.with_dynamic(&configs(""), &configs("")), started);
}

#[test]
fn start_up_topics_are_parsed_and_checked() {
    let spec = |text: &str| text.parse::<TopicSpec>();
    let overrides = configs("cleanup.policy=compact,delete retention.ms=5");
    assert_eq!(
        spec("a:3::cleanup.policy=compact,delete:retention.ms=5"),
        Ok(TopicSpec { name: "a".into(), partitions: Some(3), replicas: None, overrides })
    );
    for bad in ["a:0", "a:x", "a:1:40000", "a:1:1:compact", "a:retention.ms=5"] {
        assert!(spec(bad).is_err(), "{bad}");
    }
    let with = |texts: &[&str]| texts.iter().fold(settings(""), |settings, text| settings.topic(spec(text).unwrap()));
    assert_eq!(with(&["a:2", "a:2"]).resolve().unwrap().topics.len(), 1);
    check_refused(with(&["a:2", "a:3"]), &["twice"]);
    check_refused(with(&["a\nb"]), &["name is invalid"]);
    check_refused(with(&["a:::nope=1"]), &["--topic", "Unknown topic config name: nope"]);
}
