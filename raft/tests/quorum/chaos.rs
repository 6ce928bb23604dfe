//! Random faults under a stream of commands, and then a healed cluster that must have kept its word.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_raft::controller::CreateTopic;
use klamm_raft::metadata::Image;
use rand::Rng;

use crate::cluster::{Cluster, topic};
use crate::seeds;

fn strike(cluster: &mut Cluster, wiped: i32) {
    let hosts = cluster.ids().len() as i32;
    let [host, other] = [(); 2].map(|()| cluster.random.gen_range(1..=hosts));
    let host = cluster.leader().filter(|_| cluster.random.gen_bool(0.4)).unwrap_or(host);
    match cluster.random.gen_range(0..14) {
        0 => cluster.kill(host),
        1 => cluster.lose_power(host),
        2 if cluster.quorum(host).is_some() => cluster.stop(host),
        3 => cluster.isolate(host),
        4 => cluster.cut(host, other),
        5 => cluster.cut(other, host),
        6 => cluster.host(host).slowness = Duration::from_millis(1 << other),
        7 => cluster.wipe(wiped),
        8 => {
            let disk = &cluster.host(host).disk;
            disk.set_capacity((disk.used_bytes() > 0 && host != wiped).then(|| disk.used_bytes()));
        }
        9 | 10 => cluster.heal(),
        _ => {
            for host in cluster.ids() {
                if !cluster.host(host).is_on {
                    cluster.start(host);
                }
            }
        }
    }
}

/// Returns what tells one run from another.
fn survive(seed: u64) -> (Vec<(u64, i32, Duration)>, Arc<Image>) {
    let voters = if seed % 5 == 4 { 5 } else { 3 };
    let mut cluster = Cluster::formed(seed, voters, 1);
    let wiped = cluster.random.gen_range(1..=voters + 1);
    let (mut answers, mut images) = (Vec::new(), BTreeMap::new());
    for number in 0..120 {
        if number % 4 == 0 {
            strike(&mut cluster, wiped);
        }
        // Settings of some size, so that snapshots fall due and disks fill up.
        let configs = [("k".to_owned(), "x".repeat(cluster.random.gen_range(0..30_000)))].into();
        let (host, command) =
            (cluster.random.gen_range(1..=voters + 1), CreateTopic { configs, ..topic(number, 2, 1) });
        answers.push((number, cluster.begin(host, |quorum| async move { quorum.submit(command).await })));
        let longest_ms = if cluster.random.gen_bool(0.2) { 700 } else { 30 };
        let pause_ms = cluster.random.gen_range(0..longest_ms);
        cluster.run_ms(pause_ms);
        for host in cluster.ids() {
            assert_eq!(cluster.host(host).failure, None);
            let Some(image) = cluster.quorum(host).map(|quorum| quorum.image()) else { continue };
            assert!(*images.entry(image.position()).or_insert(image.clone()) == image, "host {host} has diverged");
        }
    }
    cluster.heal();
    cluster.ids().into_iter().for_each(|host| cluster.host(host).disk.set_capacity(None));
    cluster.start_all();
    assert!((200..203).any(|number| cluster.create(voters + 1, topic(number, 1, 1)).is_ok()));
    cluster.converge();
    let image = cluster.image(1);
    for (number, mut answer) in answers {
        assert!(answer.try_recv() != Ok(Ok(())) || image.topic(&format!("t{number}")).is_some(), "t{number} is lost");
    }
    (cluster.reigns.clone(), image)
}

#[test]
fn no_answered_command_is_lost_and_all_nodes_hold_equal_images() {
    seeds(5).for_each(|seed| drop(survive(seed)));
}

#[test]
fn one_seed_gives_one_run() {
    seeds(1).for_each(|seed| assert!(survive(seed) == survive(seed), "seed {seed}"));
}
