//! What the fuzzers run, apart from libFuzzer, so that ordinary builds compile, lint and test it. Whatever the input,
//! a target gives data or an error, and never a panic, a hang or a huge allocation.

pub mod batches;
#[cfg(feature = "properties")]
pub mod properties;
pub mod quorum;
mod repair;
pub mod requests;
pub mod storage;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::{env, fs};

pub struct Target {
    /// Whether klamm took the input as sound.
    run: fn(&[u8]) -> bool,
    /// Sound inputs to start from.
    seeds: fn() -> Vec<Vec<u8>>,
    /// The most that an input of this length may hold at once on the heap.
    max_heap_bytes: fn(usize) -> usize,
}

impl Target {
    /// Panics on a finding.
    pub fn check(&self, input: &[u8]) {
        self.takes(input);
    }

    /// Writes the seeds into the directory that `KLAMM_FUZZ_SEEDS` names.
    pub fn sow(&self) {
        let Some(corpus) = env::var_os("KLAMM_FUZZ_SEEDS").map(PathBuf::from) else { return };
        for (number, seed) in (self.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).expect("the corpus is writable");
        }
    }

    fn takes(&self, input: &[u8]) -> bool {
        let mut is_taken = false;
        let peak = allocation_counter::measure(|| is_taken = (self.run)(input)).bytes_max as usize;
        assert!(peak <= (self.max_heap_bytes)(input.len()), "{} bytes of input took {peak} of memory", input.len());
        is_taken
    }
}
