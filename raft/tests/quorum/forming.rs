//! How a cluster forms, and the settings and directories that it refuses.

use std::sync::atomic::Ordering;

use klamm_protocol::NodeId;
use rand::Rng;
use rand::seq::SliceRandom;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use turmoil::net::TcpStream;

use crate::cluster::{Cluster, topic};
use crate::host::{CONTROLLER_PORT, listed, name};
use crate::seeds;

#[test]
fn nodes_that_start_together_form_at_once() {
    for seed in seeds(6) {
        let mut cluster = Cluster::new(seed, 3, 0);
        (1..=3).for_each(|host| cluster.start(host));
        let ms = cluster.converge();
        assert!(ms < 150, "{ms} ms");
        assert_eq!((cluster.image(1).brokers().len(), cluster.leader(), cluster.reigns.len()), (3, Some(1), 1));
    }
}

#[test]
fn a_cluster_forms_in_any_order_but_only_once_all_its_controllers_are_there() {
    for seed in seeds(6) {
        let mut cluster = Cluster::new(seed, 3, 1);
        cluster.host(2).settings.cluster_id = Some("given");
        let mut order = cluster.ids();
        order.shuffle(&mut cluster.random);
        for host in order {
            if host <= 3 {
                assert!(cluster.ids().iter().all(|&host| cluster.quorum(host).is_none()));
            }
            cluster.start(host);
            let pause_ms = cluster.random.gen_range(0..700);
            cluster.run_ms(pause_ms);
        }
        cluster.converge();
        assert_eq!((cluster.image(4).cluster_id().0.as_str(), cluster.image(4).brokers().len()), ("given", 4));
    }
}

#[test]
fn losing_power_at_any_moment_of_forming_leaves_one_cluster() {
    for seed in seeds(24) {
        let mut cluster = Cluster::new(seed, 3, 0);
        (1..=3).for_each(|host| cluster.start(host));
        let (ms, victims) = (cluster.random.gen_range(0..50), cluster.random.gen_range(1..8));
        cluster.run_ms(ms);
        (1..=3).filter(|host| victims >> (host - 1) & 1 == 1).for_each(|host| cluster.lose_power(host));
        cluster.start_all();
        assert_eq!(cluster.create(3, topic(0, 1, 1)), Ok(()));
    }
}

#[test]
fn controllers_and_brokers_can_be_apart() {
    for (seed, voters) in [(0, 1), (1, 1), (2, 3), (3, 5)] {
        let mut cluster = Cluster::new(seed, voters, 2);
        (1..=voters).for_each(|host| cluster.host(host).settings.is_broker = false);
        cluster.start_all();
        assert_eq!(cluster.create(voters + 1, topic(0, 2, 2)), Ok(()));
        assert!(cluster.image(1).brokers().map(|broker| broker.id.0).eq([voters + 1, voters + 2]));
    }
}

#[test]
fn an_impossible_list_of_voters_is_refused_with_what_to_change() {
    let cases = [
        (1, vec![(1, Some(1)), (2, Some(2)), (3, Some(2))], "voters lists node 2 twice"),
        (1, vec![(1, None), (2, None), (2, None)], "servers lists host-2:9093 twice"),
        (1, vec![(2, Some(2)), (3, Some(3))], "does not list node 1: add it"),
        (1, vec![(1, Some(1)), (2, Some(3)), (3, Some(2))], "but that is node"),
        (1, vec![(1, None), (2, None)], "lists fewer controllers than node 2"),
        (4, vec![(1, Some(1)), (2, Some(4))], "lists node 4: change node.id"),
        (4, vec![], "is empty"),
    ];
    for (host, list, expected) in cases {
        let mut cluster = Cluster::new(1, 3, 1);
        cluster.host(host).settings.controllers = list.into_iter().map(|(host, id)| listed(host, id)).collect();
        [2, 3, host].into_iter().for_each(|host| cluster.start(host));
        let failure = cluster.failure(host);
        assert!(failure.contains(expected), "{failure}");
    }
}

#[test]
fn a_controller_that_is_not_listed_or_lists_other_voters_than_it_formed_with_is_refused() {
    let mut cluster = Cluster::formed(1, 3, 1);
    cluster.wipe(4);
    cluster.host(4).settings.is_controller = true;
    cluster.start(4);
    let failure = cluster.failure(4);
    assert!(failure.contains("does not reach this controller"), "{failure}");

    cluster.kill(3);
    let journal = cluster.journal(3);
    cluster.host(3).settings.controllers.clear();
    cluster.start(3);
    let failure = cluster.failure(3);
    assert!(failure.contains("formed with, which are: 1, 2, 3"), "{failure}");
    assert_eq!(cluster.journal(3), journal);
}

#[test]
fn a_node_with_the_directory_of_another_cluster_stops_and_harms_nothing() {
    for (host, same_id) in [(3, false), (3, true), (4, false), (4, true)] {
        let [mut ours, mut theirs] = [0, 2].map(|seed| Cluster::new(seed, 3, 1));
        for cluster in [&mut ours, &mut theirs] {
            cluster.host(1).settings.cluster_id = same_id.then_some("same");
            cluster.start_all();
            cluster.kill(host);
        }
        ours.host(host).disk = theirs.host(host).disk.clone();
        let journal = ours.journal(host);
        ours.start(host);
        let failure = ours.failure(host);
        assert!(failure.contains(if same_id { "anew" } else { "are those of cluster" }), "{failure}");
        assert_eq!(ours.journal(host), journal);
        assert_eq!((ours.create(2, topic(0, 1, 1)), ours.reigns.len()), (Ok(()), 1));
    }
}

#[test]
fn an_empty_node_that_is_set_to_another_cluster_id_stops() {
    let mut cluster = Cluster::formed(0, 3, 1);
    cluster.wipe(4);
    cluster.host(4).settings.cluster_id = Some("other");
    cluster.start(4);
    let failure = cluster.failure(4);
    assert!(failure.contains(r#"this node's cluster id is "other""#), "{failure}");
}

#[test]
fn a_second_node_with_a_running_nodes_id_stops() {
    for (seed, id, is_controller, slow_ms) in
        [(0, 4, false, 0), (0, 2, true, 0), (1, 2, true, 0), (1, 2, false, 0), (0, 4, false, 2500), (0, 2, true, 2500)]
    {
        let mut cluster = Cluster::new(seed, 3, 2);
        (1..=4).for_each(|host| cluster.start(host));
        cluster.converge();
        let image = cluster.image(1);
        cluster.host(5).settings.node_id = id;
        cluster.host(5).settings.is_controller = is_controller;
        cluster.start(5);
        cluster.stall(5, &[id], slow_ms);
        let failure = cluster.failure(5);
        assert!(failure.contains(&format!("node {id} is already running at host-{id}")), "{failure}");
        cluster.converge();
        assert_eq!(cluster.image(1).broker(NodeId(id)), image.broker(NodeId(id)));
    }
}

#[test]
fn a_node_on_its_own_sleeps_while_it_is_idle() {
    let mut cluster = Cluster::formed(0, 1, 0);
    cluster.host(1).settings.balance_interval = Some(std::time::Duration::from_secs(1));
    cluster.start(1);
    assert!(cluster.converge() < 10);
    cluster.run_ms(100);
    let wakes = cluster.host(1).wakes.load(Ordering::Relaxed);
    cluster.run_ms(6000);
    assert_eq!(cluster.host(1).wakes.load(Ordering::Relaxed), wakes);
}

#[test]
fn a_controller_hangs_up_on_what_is_not_its_protocol_and_goes_on() {
    let mut cluster = Cluster::formed(0, 3, 1);
    let kafka_request = b"\0\0\0\x0a\0\x12\0\0\0\0\0\x01\xff\xff";
    for bytes in [kafka_request.as_slice(), b"klq1\xff\xff\xff\xff", b"klq1\0\0\0\x02ab", b"klq1\0\0\0\x09cut"] {
        let read = cluster.on(4, move |_| async move {
            let mut stream = TcpStream::connect((name(1), CONTROLLER_PORT)).await.unwrap();
            stream.write_all(bytes).await.unwrap();
            stream.read(&mut [0]).await.unwrap_or(0)
        });
        assert_eq!(read, 0);
    }
    assert_eq!((cluster.create(4, topic(0, 1, 1)), cluster.reigns.len()), (Ok(()), 1));
}
