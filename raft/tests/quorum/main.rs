//! Whole quorums on a simulated network and fake disks. `KLAMM_SEEDS=100..600` runs other seeds than the quick set.

mod brokers;
mod chaos;
mod cluster;
mod disks;
mod elections;
mod forming;
mod host;

use std::ops::Range;

fn seeds(quick: u64) -> Range<u64> {
    let Ok(given) = std::env::var("KLAMM_SEEDS") else { return 0..quick };
    let (first, end) = given.split_once("..").expect("KLAMM_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}
