//! SCRAM (RFC 5802) as Kafka has it: with SHA-256 or SHA-512, no channel binding and no SASLprep.

mod client;
mod keys;
mod server;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use klamm_raft::env::Random;

pub(super) use client::Attempt;
pub(crate) use keys::SaltedPassword;
pub(super) use keys::is_password_of;
pub(super) use server::{Challenge, Claim};

/// What Kafka takes. Fewer make guessing cheap, and more make logging in slow.
pub(crate) const ITERATIONS: RangeInclusive<u32> = 4096..=16_384;

/// Also serves as a salt.
pub(super) fn nonce(random: &dyn Random) -> String {
    let mut bytes = [0; 18];
    random.fill(&mut bytes);
    BASE64.encode(bytes)
}

/// Takes the next of a message's attributes, which must have this prefix.
fn attribute<'a>(attributes: &mut impl Iterator<Item = &'a str>, prefix: &str) -> Option<&'a str> {
    attributes.next()?.strip_prefix(prefix)
}

fn escape(name: &str) -> String {
    name.replace('=', "=3D").replace(',', "=2C")
}

fn unescape(escaped: &str) -> Option<String> {
    let name = escaped.replace("=2C", ",").replace("=3D", "=");
    (!name.is_empty() && escape(&name) == escaped).then_some(name)
}
