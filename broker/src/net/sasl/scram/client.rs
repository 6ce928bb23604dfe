//! The client's side, which also makes the server prove that it holds the user's credential.

use base64::Engine;
use bytes::Bytes;

use super::keys::{are_equal, sign, xor};
use super::{BASE64, ITERATIONS, SaltedPassword, attribute, escape};

/// It says that there is no channel binding, and no one else to act for.
const HEADER: &str = "n,,";

pub(crate) struct Attempt {
    nonce: String,
    /// The part of the first message that both sides sign.
    bare: String,
}

pub(crate) struct Answer {
    pub message: String,
    server_signature: Vec<u8>,
}

impl Attempt {
    pub(crate) fn new(user: &str, nonce: String) -> Self {
        Self { bare: format!("n={},r={nonce}", escape(user)), nonce }
    }

    pub(crate) fn claim(&self) -> String {
        format!("{HEADER}{}", self.bare)
    }

    /// `salted` is given the server's salt and iterations.
    pub(crate) fn answer(
        &self,
        challenge: &[u8],
        salted: impl FnOnce(Bytes, u32) -> SaltedPassword,
    ) -> Result<Answer, &'static str> {
        let parse = |text| {
            let mut attributes = str::split(text, ',');
            let nonce = attribute(&mut attributes, "r=")?;
            let salt = BASE64.decode(attribute(&mut attributes, "s=")?).ok()?;
            Some((text, nonce, salt, attribute(&mut attributes, "i=")?.parse::<u32>().ok()?))
        };
        let (challenge, nonce, salt, iterations) =
            str::from_utf8(challenge).ok().and_then(parse).ok_or("its SCRAM challenge is malformed")?;
        if nonce.strip_prefix(&self.nonce).is_none_or(str::is_empty) {
            return Err("its SCRAM challenge is for another nonce");
        }
        if !ITERATIONS.contains(&iterations) {
            return Err("it asks for fewer than 4096 iterations, or more than 16384");
        }

        let salted = salted(salt.into(), iterations);
        let (mechanism, credential) = (salted.mechanism, salted.credential());
        let unproved = format!("c={},r={nonce}", BASE64.encode(HEADER));
        let transcript = format!("{},{challenge},{unproved}", self.bare);
        let proof = xor(&salted.client_key(), &sign(mechanism, &credential.stored_key, &transcript));
        Ok(Answer {
            message: format!("{unproved},p={}", BASE64.encode(proof)),
            server_signature: sign(mechanism, &credential.server_key, &transcript),
        })
    }
}

impl Answer {
    /// Checks the server's last message.
    pub(crate) fn check(&self, verdict: &[u8]) -> Result<(), &'static str> {
        let signature = str::from_utf8(verdict).ok().and_then(|text| attribute(&mut text.split(','), "v="));
        match signature.and_then(|signature| BASE64.decode(signature).ok()) {
            Some(signature) if are_equal(&signature, &self.server_signature) => Ok(()),
            _ => Err("it cannot prove that it holds the user's credential"),
        }
    }
}
