#![no_main]

use klamm_fuzz::batches::TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.sow(), |input: &[u8]| TARGET.check(input));
