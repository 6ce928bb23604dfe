//! Runs each target on its seeds, on some mutations of them, and on the inputs in `findings/`, which once broke it.

use std::fs;
use std::path::Path;

use crate::{Target, batches, properties, quorum, requests, storage};

const MUTATIONS_PER_SEED: usize = 8;

fn smoke(name: &str, target: &Target) {
    let mut refused = 0;
    for (number, seed) in (target.seeds)().into_iter().enumerate() {
        assert!(target.takes(&seed), "seed {number} is refused");
        for step in 1..=MUTATIONS_PER_SEED {
            let mut mutated = seed.clone();
            mutated[(seed.len() - 1) * step / MUTATIONS_PER_SEED] ^= 0xff;
            refused += usize::from(!target.takes(&mutated));
        }
    }
    assert!(refused > 0, "no mutation reaches a check");
    let findings = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("findings")).unwrap();
    for finding in findings.map(Result::unwrap).filter(|it| it.file_name().to_string_lossy().starts_with(name)) {
        println!("{:?}", finding.file_name());
        target.check(&fs::read(finding.path()).unwrap());
    }
}

#[test]
fn requests() {
    smoke("requests", &requests::TARGET);
}

#[test]
fn batches() {
    smoke("batches", &batches::TARGET);
}

#[test]
fn storage() {
    smoke("storage", &storage::TARGET);
}

#[test]
fn quorum() {
    smoke("quorum", &quorum::TARGET);
}

#[test]
fn properties() {
    smoke("properties", &properties::TARGET);
}

#[test]
#[should_panic(expected = "3 bytes of input took 3000 of memory")]
fn a_target_that_allocates_too_much_fails() {
    let run = |input: &[u8]| input.repeat(1000).is_empty();
    Target { run, seeds: Vec::new, max_heap_bytes: |len| 999 * len }.check(b"abc");
}
