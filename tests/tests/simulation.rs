//! A whole node in the simulator.

use klamm_tests::sim::Scenario;

fn check(scenario: Scenario) {
    scenario.run().unwrap_or_else(|failure| panic!("{scenario:?}: {failure}"));
}

#[test]
fn kills_restarts_and_full_disks_lose_nothing() {
    (0..6).for_each(|seed| check(Scenario { seed, flushes: false, loses_power: false }));
}

#[test]
fn power_loss_loses_nothing_when_every_batch_is_flushed() {
    (0..6).for_each(|seed| check(Scenario { seed, flushes: true, loses_power: true }));
}

#[test]
fn power_loss_without_flushes_is_caught_losing_records() {
    let failure = Scenario { seed: 0, flushes: false, loses_power: true }.run().unwrap_err().to_string();
    assert!(failure.contains("in place of") || failure.contains("went back"), "{failure}");
}

#[test]
fn one_seed_gives_one_trace() {
    let trace = |seed| Scenario { seed, flushes: true, loses_power: true }.run().unwrap();
    let first = trace(7);
    assert_eq!(first, trace(7));
    assert_ne!(first, trace(8));
}
