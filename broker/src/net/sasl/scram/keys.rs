//! The keys that follow from a password, and the signatures that they make.

use std::num::NonZeroU32;

use bytes::Bytes;
use klamm_raft::metadata::{ScramCredential, ScramMechanism};
use ring::{digest, hmac, pbkdf2};
use subtle::ConstantTimeEq;

use crate::config::Password;

/// As good as the password for logging in, so it is never stored.
#[derive(Clone)]
pub(crate) struct SaltedPassword {
    pub mechanism: ScramMechanism,
    pub salt: Bytes,
    pub iterations: u32,
    pub bytes: Bytes,
}

impl SaltedPassword {
    /// It takes milliseconds, by design.
    pub(crate) fn derive(mechanism: ScramMechanism, password: &Password, salt: Bytes, iterations: u32) -> Self {
        let algorithm = match mechanism {
            ScramMechanism::Sha256 => pbkdf2::PBKDF2_HMAC_SHA256,
            ScramMechanism::Sha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        };
        let mut bytes = vec![0; hmac_of(mechanism).digest_algorithm().output_len()];
        let rounds = NonZeroU32::new(iterations).unwrap_or(NonZeroU32::MIN);
        pbkdf2::derive(algorithm, rounds, &salt, password.reveal().as_bytes(), &mut bytes);
        Self { mechanism, salt, iterations, bytes: bytes.into() }
    }

    pub(crate) fn credential(&self) -> ScramCredential {
        ScramCredential {
            salt: self.salt.clone(),
            stored_key: hash(self.mechanism, &self.client_key()).into(),
            server_key: sign(self.mechanism, &self.bytes, "Server Key").into(),
            iterations: self.iterations,
        }
    }

    pub(super) fn client_key(&self) -> Vec<u8> {
        sign(self.mechanism, &self.bytes, "Client Key")
    }
}

/// It takes milliseconds too.
pub(crate) fn is_password_of(credential: &ScramCredential, mechanism: ScramMechanism, password: &Password) -> bool {
    let salted = SaltedPassword::derive(mechanism, password, credential.salt.clone(), credential.iterations);
    are_equal(&salted.credential().stored_key, &credential.stored_key)
}

pub(super) fn sign(mechanism: ScramMechanism, key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac_of(mechanism), key), text.as_bytes()).as_ref().into()
}

pub(super) fn hash(mechanism: ScramMechanism, bytes: &[u8]) -> Vec<u8> {
    digest::digest(hmac_of(mechanism).digest_algorithm(), bytes).as_ref().into()
}

pub(super) fn xor(left: &[u8], right: &[u8]) -> Vec<u8> {
    left.iter().zip(right).map(|(left, right)| left ^ right).collect()
}

/// In a time that does not tell where they differ.
pub(super) fn are_equal(left: &[u8], right: &[u8]) -> bool {
    left.ct_eq(right).into()
}

fn hmac_of(mechanism: ScramMechanism) -> hmac::Algorithm {
    match mechanism {
        ScramMechanism::Sha256 => hmac::HMAC_SHA256,
        ScramMechanism::Sha512 => hmac::HMAC_SHA512,
    }
}
