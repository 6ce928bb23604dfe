#![no_main]

use klamm_fuzz::requests::TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.sow(), |input: &[u8]| TARGET.check(input));
