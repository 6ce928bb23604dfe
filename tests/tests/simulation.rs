//! A quick, fixed set of the simulator's seeds, and an outage at the start, which its faults leave alone.

use std::process::Command;
use std::time::Duration;

use anyhow::ensure;
use klamm::Settings;
use klamm_protocol::PartitionIndex;
use klamm_tests::client::{Client, eventually};
use klamm_tests::sim::{Cluster, Layout};
use tokio::time::sleep;

/// Gives the trace, or the failure.
fn simulate(seed: u64, flags: &[&str]) -> Result<String, String> {
    let mut simulator = Command::new(env!("CARGO_BIN_EXE_klamm-simulator"));
    // Clients meet errors by the thousand, and a backtrace for each would take most of the time.
    let output = simulator.env("RUST_LIB_BACKTRACE", "0").arg(seed.to_string()).args(flags).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn check(seeds: impl IntoIterator<Item = u64>) {
    let failures: String = seeds.into_iter().filter_map(|seed| simulate(seed, &[]).err()).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn a_single_node_survives_its_faults() {
    check([0, 1, 16, 17]);
}

#[test]
fn separate_controllers_and_brokers_survive_their_faults() {
    check(2..6);
}

#[test]
fn combined_nodes_survive_their_faults() {
    check(6..14);
}

#[test]
fn a_follower_hears_the_high_watermark_again_after_dropping_a_reply() {
    simulate(15, &["--plain"]).unwrap();
}

#[test]
fn a_follower_whose_disk_fills_in_the_middle_of_a_reply_syncs_what_it_took() {
    simulate(725, &["--plain"]).unwrap();
}

#[test]
fn markers_that_a_full_disk_refuses_are_written_once_it_has_room() {
    check([368]);
}

#[test]
fn a_power_loss_takes_no_marker_that_the_other_replicas_have_let_expire() {
    check([390]);
}

#[test]
fn too_much_power_loss_without_flushes_is_caught_losing_records() {
    let failure = (0..64).step_by(2).find_map(|seed| simulate(seed, &["--reckless", "--plain"]).err()).unwrap();
    assert!(
        failure.contains("lacks the committed offsets") || failure.contains("below the high watermark"),
        "{failure}"
    );
}

#[test]
fn one_seed_gives_one_trace() {
    let [first, again, other] = [7, 7, 9].map(|seed| simulate(seed, &["--trace"]).unwrap());
    assert_eq!(first.lines().zip(again.lines()).find(|(first, again)| first != again), None);
    assert!(first == again && first != other);
}

/// The only simulation in this process.
#[test]
fn a_cluster_starts_with_its_topics_whenever_its_first_controller_is_cut_off() -> turmoil::Result {
    let settings = Settings::default().topic("t:1:3".parse()?);
    (0..400).step_by(20).try_for_each(|after_ms| {
        Cluster::simulate(0, Layout::Combined, &settings, async move |cluster| {
            sleep(Duration::from_millis(after_ms)).await;
            let cut = cluster.isolate(&cluster.machines[0]);
            sleep(Duration::from_secs(2)).await;
            drop(cut);
            eventually(async || {
                ensure!(cluster.machines.iter().all(|machine| machine.has_been_ready()), "a node is not ready");
                Client::new(&cluster.bootstrap()).leader("t", PartitionIndex(0)).await.map(drop)
            })
            .await
        })
    })
}
