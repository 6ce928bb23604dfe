//! Brokers that do not vote: their commands, their fencing, and what the active controller does for them.

use std::time::Duration;

use klamm_protocol::{ErrorCode, NodeId, PartitionIndex};
use klamm_raft::controller::{AllocateProducerIds, ChangeIsr, IsrChange, UnregisterBroker};
use klamm_raft::quorum::Role;

use crate::cluster::{Cluster, topic};
use crate::seeds;

#[test]
fn commands_are_forwarded_in_order_and_answered_with_their_outcomes() {
    let mut cluster = Cluster::formed(0, 3, 1);
    let (created, blocks, topics) = cluster.on(4, |quorum| async move {
        let created = quorum.submit_all((0..5000).chain([0]).map(|number| topic(number, 1, 1)).collect()).await;
        let topics = quorum.image().topics().len();
        (created, quorum.submit_all(vec![AllocateProducerIds; 2]).await, topics)
    });
    assert!(created[..5000].iter().all(Result::is_ok) && topics == 5000);
    assert_eq!(created[5000].as_ref().unwrap_err().code, ErrorCode::TOPIC_ALREADY_EXISTS);
    let firsts: Vec<_> = blocks.into_iter().map(|block| block.unwrap().next().unwrap()).collect();
    assert!(firsts[0] < firsts[1]);
}

#[test]
fn a_killed_broker_is_fenced_at_once() {
    for (seed, host) in seeds(3).flat_map(|seed| [(seed, 3), (seed, 4)]) {
        let mut cluster = Cluster::formed(seed, 3, 1);
        cluster.run_ms(20);
        cluster.kill(host);
        let ms = cluster.until(|cluster| cluster.is_fenced(host, 2));
        assert!(ms < 50, "{ms} ms");
    }
}

#[test]
fn a_silent_broker_is_fenced_after_its_session_and_unfenced_when_it_returns() {
    for seed in seeds(2) {
        let mut cluster = Cluster::formed(seed, 3, 1);
        let broker = cluster.image(1).broker(NodeId(4)).cloned();
        cluster.isolate(4);
        let ms = cluster.until(|cluster| cluster.is_fenced(4, 1));
        assert!((2800..3300).contains(&ms), "{ms} ms");
        cluster.heal();
        cluster.converge();
        assert_eq!(cluster.image(4).broker(NodeId(4)).cloned(), broker);
    }
}

#[test]
fn a_broker_stops_once_its_id_is_taken_or_unregistered() {
    let mut cluster = Cluster::new(0, 3, 2);
    (1..=4).for_each(|host| cluster.start(host));
    cluster.converge();
    cluster.isolate(4);
    cluster.host(5).settings.node_id = 4;
    cluster.start(5);
    cluster.until(|cluster| cluster.quorum(5).is_some());
    cluster.heal();
    assert!(cluster.failure(4).contains("another process has registered as broker 4"));
    cluster.on(1, |quorum| async move { quorum.submit(UnregisterBroker { id: NodeId(4) }).await }).unwrap();
    assert!(cluster.failure(5).contains("broker 4 was unregistered"));
}

#[test]
fn a_broker_that_lists_one_controller_outlives_it_and_keeps_its_directory_id() {
    let mut cluster = Cluster::new(1, 3, 1);
    cluster.host(4).settings.controllers.truncate(1);
    cluster.start_all();
    let directory = cluster.quorum(4).unwrap().directory();
    cluster.lose_power(4);
    cluster.start_all();
    assert_eq!(cluster.quorum(4).unwrap().directory(), directory);
    cluster.kill(1);
    cluster.run_ms(10);
    assert_eq!(cluster.create(4, topic(0, 1, 1)), Ok(()));
}

#[test]
fn awaiting_the_brokers_waits_for_a_slow_one_but_not_for_ever() {
    let mut cluster = Cluster::formed(0, 3, 1);
    cluster.host(4).slowness = Duration::from_millis(200);
    for (number, arrives) in [(0, true), (1, false)] {
        cluster.create(2, topic(number, 1, 1)).unwrap();
        cluster.on(2, |quorum| async move { quorum.await_brokers().await });
        assert_eq!(cluster.image(4).topic(&format!("t{number}")).is_some(), arrives);
        cluster.isolate(4);
    }
}

#[test]
fn any_node_describes_the_quorum() {
    let mut cluster = Cluster::formed(1, 3, 1);
    cluster.run_ms(300);
    let described = cluster.on(4, |quorum| async move { quorum.describe().await.unwrap() });
    let end = cluster.image(1).position() + 1;
    assert_eq!((described.leader, described.epoch, described.high_watermark), (NodeId(1), 1, end));
    let members = described.voters.iter().chain(&described.observers);
    let members: Vec<_> = members.map(|it| (it.id.0, it.address.is_some(), it.progress.unwrap().log_end)).collect();
    assert_eq!(members, [(1, true, end), (2, true, end), (3, true, end), (4, false, end)]);
    let roles = [1, 2, 4].map(|host| cluster.quorum(host).unwrap().status().role);
    assert_eq!(roles, [Role::Leader, Role::Follower, Role::Observer]);
}

#[test]
fn the_active_controllers_defaults_are_in_force() {
    let mut cluster = Cluster::new(0, 3, 0);
    (2..=3).for_each(|host| cluster.host(host).settings.min_insync_replicas = 2);
    cluster.start_all();
    cluster.create(1, topic(0, 1, 3)).unwrap();
    cluster.converge();
    let min_isr = |cluster: &Cluster| cluster.image(2).min_isr(cluster.image(2).topic("t0").unwrap());
    assert_eq!(min_isr(&cluster), 1);
    cluster.stop(1);
    cluster.until(|cluster| min_isr(cluster) == 2);
}

#[test]
fn leadership_returns_to_the_preferred_replica() {
    let mut cluster = Cluster::new(0, 1, 2);
    cluster.host(1).settings.is_broker = false;
    cluster.host(1).settings.balance_interval = Some(Duration::from_secs(1));
    cluster.start_all();
    cluster.create(1, topic(0, 1, 2)).unwrap();
    let first = |cluster: &Cluster| cluster.image(1).topic("t0").unwrap().partitions.iter().next().unwrap().1.clone();
    let preferred = first(&cluster).leader.unwrap();
    cluster.start(preferred.0);
    cluster.converge();

    let (partition, image) = (first(&cluster), cluster.image(1));
    let (leader, epoch_of) = (partition.leader.unwrap(), |id| image.broker(id).unwrap().epoch);
    assert_ne!(leader, preferred);
    let change = IsrChange {
        partition: PartitionIndex(0),
        leader_epoch: partition.leader_epoch,
        partition_epoch: partition.partition_epoch,
        isr: vec![leader, preferred],
    };
    let rejoin = ChangeIsr {
        leader,
        broker_epoch: epoch_of(leader),
        follower_epochs: vec![(preferred, epoch_of(preferred))],
        topics: vec![(topic(0, 1, 2).id, vec![change])],
    };
    assert_eq!(cluster.on(leader.0, |quorum| async move { quorum.submit(rejoin).await }), Ok(vec![Ok(())]));
    cluster.until(|cluster| first(cluster).leader == Some(preferred));
}
