//! Who leads, through crashes, cuts, slow disks and clean stops. The times are simulated ones.

use std::time::Duration;

use klamm_protocol::ErrorCode;

use crate::cluster::{Cluster, topic};
use crate::seeds;

#[test]
fn a_killed_leader_is_replaced_and_fenced_within_a_second() {
    for seed in seeds(6) {
        let mut cluster = Cluster::formed(seed, 3, 1);
        for round in 0..3 {
            let leader = cluster.leader().unwrap();
            assert_eq!(cluster.create(4, topic(round, 3, 3)), Ok(()));
            cluster.kill(leader);
            let ms = cluster.until(|cluster| cluster.is_fenced(leader, 4));
            assert!(ms < 1000, "{ms} ms");
            assert!(cluster.image(4).topic(&format!("t{round}")).is_some());
            cluster.start_all();
        }
    }
}

#[test]
fn a_long_time_out_rides_out_a_stall_and_delays_a_successor_but_lets_no_leader_fence_the_majority() {
    let mut cluster = Cluster::new(0, 3, 0);
    (1..=3).for_each(|host| cluster.host(host).settings.leader_timeout = Duration::from_secs(10));
    cluster.start_all();
    assert_eq!(cluster.create(1, topic(0, 3, 3)), Ok(()));
    let image = cluster.image(1);
    // A new leader is given time in any case.
    cluster.run_ms(2000);
    cluster.stall(1, &[2, 3], 1300);
    assert_eq!((cluster.create(1, topic(2, 1, 1)), cluster.reigns.len()), (Ok(()), 1));

    cluster.isolate(1);
    cluster.run_ms(5000);
    cluster.heal();
    assert_eq!(cluster.create(2, topic(1, 1, 1)), Ok(()));
    cluster.converge();
    assert!(cluster.image(1).topic("t0") == image.topic("t0"));

    let leader = cluster.leader().unwrap();
    cluster.kill(leader);
    let ms = cluster.until(|cluster| cluster.leader().is_some_and(|successor| successor != leader));
    assert!((9800..11_000).contains(&ms), "{ms} ms");
}

#[test]
fn a_leader_that_is_cut_off_in_either_direction_gives_way() {
    for (seed, (out, back)) in
        seeds(2).flat_map(|seed| [(true, false), (false, true), (true, true)].map(|it| (seed, it)))
    {
        let mut cluster = Cluster::formed(seed, 3, 0);
        let [second, third] = cluster.followers();
        for follower in [second, third] {
            out.then(|| cluster.cut(1, follower));
            back.then(|| cluster.cut(follower, 1));
        }
        assert_eq!(cluster.create(1, topic(0, 1, 1)).unwrap_err().code, ErrorCode::REQUEST_TIMED_OUT);
        cluster.until(|cluster| cluster.leader().is_some_and(|leader| leader != 1));
        assert_eq!(cluster.quorum(1).unwrap().status().leader, None);
        assert_eq!(cluster.create(second, topic(1, 1, 1)), Ok(()));
        let reigns = cluster.reigns.len();
        cluster.heal();
        cluster.converge();
        assert_eq!(cluster.reigns.len(), reigns);
    }
}

#[test]
fn a_voter_that_loses_its_leader_or_everyone_unseats_no_one() {
    for seed in seeds(2) {
        let mut cluster = Cluster::formed(seed, 3, 0);
        cluster.cut(1, 3);
        cluster.run_ms(2000);
        cluster.isolate(3);
        cluster.run_ms(3000);
        cluster.heal();
        cluster.converge();
        cluster.start(3);
        cluster.converge();
        assert_eq!((cluster.create(3, topic(0, 1, 3)), cluster.reigns.len()), (Ok(()), 1));
    }
}

#[test]
fn without_a_majority_a_command_is_refused_in_bounded_time_and_nothing_changes() {
    let mut cluster = Cluster::formed(0, 3, 1);
    let image = cluster.image(4);
    [1, 2].into_iter().for_each(|host| cluster.kill(host));
    cluster.run_ms(10);
    assert_eq!(cluster.create(4, topic(0, 1, 1)).unwrap_err().message.unwrap(), "There is no active controller.");
    assert!(cluster.image(4) == image);
    cluster.start(2);
    assert_eq!(cluster.create(4, topic(0, 1, 1)), Ok(()));
}

#[test]
fn a_rolling_restart_hands_over_at_once_and_fails_no_command() {
    for (seed, voters) in seeds(3).flat_map(|seed| [(seed, 3), (seed, 5)]) {
        let mut cluster = Cluster::formed(seed, voters, 1);
        for round in 0..3 {
            let (leader, broker) = (cluster.leader().unwrap(), voters + 1);
            let mut created = cluster.begin(broker, move |quorum| async move {
                for number in 0..10 {
                    quorum.submit(topic(10 * round + number, 1, 1)).await?;
                }
                Ok::<_, klamm_protocol::ApiError>(())
            });
            cluster.run_ms(5 + u64::from(round));
            cluster.stop(leader);
            let ms = cluster.until(|cluster| cluster.leader().is_some());
            assert!(ms < 50, "{ms} ms");
            cluster.until(|_| !created.is_empty());
            assert_eq!(created.try_recv().unwrap(), Ok(()));
            cluster.start_all();
            cluster.run_ms(110);
        }
    }
}

#[test]
fn slow_disks_depose_and_fence_no_one_and_let_an_election_finish() {
    for seed in seeds(1) {
        let mut cluster = Cluster::formed(seed, 3, 1);
        let position = cluster.image(1).position();
        (1..=4).for_each(|host| cluster.host(host).slowness = Duration::from_millis(1500));
        assert_eq!(cluster.create(4, topic(0, 1, 1)), Ok(()));
        cluster.converge();
        assert_eq!((cluster.reigns.len(), cluster.image(1).position()), (1, position + 1));
        cluster.kill(1);
        cluster.until(|cluster| cluster.is_fenced(1, 4));
    }
}

#[test]
fn a_leader_whose_disk_hangs_gives_way() {
    let mut cluster = Cluster::formed(0, 3, 1);
    cluster.host(1).slowness = Duration::from_secs(600);
    assert_eq!(cluster.create(4, topic(0, 1, 1)).unwrap_err().code, ErrorCode::REQUEST_TIMED_OUT);
    assert_eq!(cluster.create(4, topic(0, 1, 1)), Ok(()));
    assert_ne!(cluster.leader(), Some(1));
}
