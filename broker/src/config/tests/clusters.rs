//! The settings of a node among others.

use super::{check_refused, node, settings};

const COMBINED: &str = "listeners=PLAINTEXT://:1,C://:2 controller.listener.names=C";
const ONLY_BROKER: &str = "process.roles=broker controller.quorum.bootstrap.servers=a:2";

#[test]
fn the_internal_topics_fit_the_cluster_unless_they_are_set() {
    let voters = format!("{COMBINED} controller.quorum.voters=1@a:2,2@b:2");
    for (topic, setting) in [("__consumer_offsets", "offsets.topic"), ("__transaction_state", "transaction.state.log")]
    {
        let replicas = |text: &str, brokers| node(text).internal_topic(topic, brokers).unwrap().replicas.unwrap();
        assert_eq!(replicas("", 1), 1);
        assert_eq!(replicas(&voters, 1), 2);
        assert_eq!(replicas(&format!("{voters},3@c:2,4@d:2"), 1), 3);
        assert_eq!([2, 5].map(|brokers| replicas(ONLY_BROKER, brokers)), [2, 3]);
        assert_eq!(replicas(&format!("{ONLY_BROKER} {setting}.replication.factor=4"), 2), 4);
    }
}

#[test]
fn a_node_on_every_interface_goes_by_its_name_among_the_voters() {
    let host = |voters| node(&format!("{COMBINED} controller.quorum.voters={voters}")).endpoints().remove(0).host;
    assert_eq!(host("1@a:2,2@b:2"), "a");
    assert_eq!(host("1@localhost:2,2@127.0.0.1:3"), "127.0.0.1");
}

#[test]
fn only_a_lone_controller_can_take_a_free_port() {
    let with = |servers| settings(&format!("{COMBINED} controller.quorum.bootstrap.servers={servers}")).port(0);
    assert_eq!(with("a:2").resolve().unwrap().quorum.controllers, []);
    check_refused(with("a:2,b:2"), &["--port 0"]);
}

#[test]
fn a_count_of_brokers_that_cannot_work_is_refused() {
    for (settings, expected) in [
        (settings("").brokers(0), "between 1 and 64"),
        (settings("").brokers(65), "between 1 and 64"),
        (settings("").brokers(3).port(65534), "would pass 65535"),
        (settings(ONLY_BROKER).brokers(3), "a cluster of its own"),
        (settings("offsets.topic.replication.factor=3").brokers(2), "set it to 2"),
    ] {
        let error = settings.resolve_nodes().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
