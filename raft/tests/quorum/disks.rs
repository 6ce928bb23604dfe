//! Voters that are far behind, wiped, or out of room.

use klamm_protocol::ErrorCode;
use klamm_raft::controller::{CreateTopic, DeleteTopic};

use crate::cluster::{Cluster, topic};
use crate::seeds;

/// Has the leader write snapshots, and drop the entries that it has now.
fn outrun_the_log(cluster: &mut Cluster) {
    let leader = cluster.leader().unwrap();
    for number in 1000..1045 {
        let configs = (0..2).map(|key| (key.to_string(), "x".repeat(15_000))).collect();
        let (bulky, id) = (CreateTopic { configs, ..topic(number, 1, 1) }, topic(number, 1, 1).id);
        assert_eq!(cluster.create(leader, bulky), Ok(()));
        assert_eq!(cluster.on(leader, move |quorum| async move { quorum.submit(DeleteTopic { id }).await }), Ok(()));
    }
    assert!(cluster.journal(leader).len() < 700_000);
}

#[test]
fn a_voter_and_a_broker_that_are_far_behind_catch_up_from_a_snapshot() {
    for seed in seeds(2) {
        let mut cluster = Cluster::formed(seed, 3, 1);
        [3, 4].into_iter().for_each(|host| cluster.isolate(host));
        assert_eq!(cluster.create(1, topic(0, 5000, 3)), Ok(()));
        outrun_the_log(&mut cluster);
        cluster.heal();
        cluster.converge();
        assert_eq!(cluster.create(4, topic(1, 1, 1)), Ok(()));
        cluster.converge();
        (1..=4).for_each(|host| cluster.lose_power(host));
        [2, 3].into_iter().for_each(|host| cluster.start(host));
        cluster.converge();
        assert_eq!(cluster.image(3).partition_count(), 5001);
    }
}

#[test]
fn a_million_partitions_reach_a_wiped_voter() {
    let mut cluster = Cluster::new(0, 3, 3);
    (1..=3).for_each(|host| cluster.host(host).settings.is_broker = false);
    cluster.start_all();
    (4..=6).for_each(|host| cluster.isolate(host));
    assert_eq!(cluster.create(1, topic(0, 1_000_000, 3)), Ok(()));
    cluster.wipe(3);
    cluster.start(3);
    cluster.until(|cluster| cluster.quorum(3).is_some());
    assert_eq!(cluster.image(3).partition_count(), 1_000_000);
}

#[test]
fn every_voter_in_turn_can_be_wiped_and_gets_its_vote_back() {
    for seed in seeds(4) {
        let mut cluster = Cluster::formed(seed, 3, 0);
        let formation = cluster.image(1).formation_id();
        for host in 1..=3 {
            assert_eq!(cluster.create(host, topic(host as u32, 1, 1)), Ok(()));
            cluster.wipe(host);
            cluster.start(host);
            cluster.await_vote(host);
        }
        cluster.kill(cluster.leader().unwrap());
        cluster.converge();
        let image = cluster.image(cluster.leader().unwrap());
        assert_eq!((image.formation_id(), image.topics().len()), (formation, 3));
    }
}

#[test]
fn a_wiped_voter_cannot_help_elect_one_that_lacks_committed_entries() {
    for seed in seeds(2) {
        let mut cluster = Cluster::formed(seed, 3, 0);
        cluster.kill(3);
        assert_eq!(cluster.create(1, topic(0, 1, 1)), Ok(()));
        cluster.kill(1);
        cluster.wipe(2);
        [2, 3].into_iter().for_each(|host| cluster.start(host));
        cluster.run_ms(3000);
        assert!(cluster.quorum(2).is_none() && cluster.quorum(3).is_none());
        cluster.start_all();
        assert!(cluster.image(2).topic("t0").is_some());
    }
}

#[test]
fn a_wiped_majority_forms_nothing_and_brokers_refuse_a_cluster_formed_anew() {
    for seed in seeds(2) {
        let mut cluster = Cluster::new(seed, 3, 1);
        cluster.host(1).settings.cluster_id = Some("same");
        cluster.start_all();
        assert_eq!(cluster.create(4, topic(0, 1, 1)), Ok(()));
        for host in [1, 2] {
            cluster.wipe(host);
            cluster.start(host);
        }
        cluster.run_ms(4000);
        assert!(cluster.leader().is_none() && cluster.quorum(1).is_none() && cluster.quorum(2).is_none());

        let broker = cluster.quorum(4).unwrap();
        cluster.wipe(3);
        cluster.start(3);
        let failure = cluster.failure(4);
        assert!(failure.contains(r#"formed cluster "same" anew"#), "{failure}");
        assert!(broker.image().topic("t0").is_some());
    }
}

fn fill(cluster: &Cluster, host: i32) {
    let disk = &cluster.host(host).disk;
    disk.set_capacity(Some(disk.used_bytes()));
}

#[test]
fn a_voter_with_a_full_disk_stays_up_to_date_and_holds_up_no_one() {
    for (seed, full) in seeds(2).flat_map(|seed| [(seed, 1), (seed, 2)]) {
        let mut cluster = Cluster::formed(seed, 3, 0);
        fill(&cluster, full);
        for number in 0..4 {
            let configs = [("k".to_owned(), "x".repeat(20_000))].into();
            assert_eq!(cluster.create(full, CreateTopic { configs, ..topic(number, 1, 1) }), Ok(()));
        }
        assert_ne!(cluster.leader(), Some(full));
        outrun_the_log(&mut cluster);
        cluster.start(full);
        cluster.converge();

        cluster.host(full).disk.set_capacity(None);
        let [first, second] = cluster.followers();
        cluster.kill(first + second - full);
        assert_eq!(cluster.create(full, topic(9, 1, 1)), Ok(()));
    }
}

#[test]
fn with_every_disk_full_topics_are_refused_but_can_be_deleted() {
    let mut cluster = Cluster::formed(0, 3, 0);
    (1..=3).for_each(|host| fill(&cluster, host));
    let refusal = (0..).find_map(|number| {
        let configs = [("k".to_owned(), "x".repeat(3000))].into();
        cluster.create(2, CreateTopic { configs, ..topic(number, 1, 1) }).err()
    });
    assert_eq!(refusal.unwrap().code, ErrorCode::KAFKA_STORAGE_ERROR);
    let id = topic(0, 1, 1).id;
    assert_eq!(cluster.on(3, move |quorum| async move { quorum.submit(DeleteTopic { id }).await }), Ok(()));
}
