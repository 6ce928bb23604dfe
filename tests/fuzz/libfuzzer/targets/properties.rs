#![no_main]

use klamm_fuzz::properties::TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.sow(), |input: &[u8]| TARGET.check(input));
