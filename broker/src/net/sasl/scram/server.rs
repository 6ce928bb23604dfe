//! The server's side: a claim gets a challenge, and the right answer to that gets the server's own proof.

use std::sync::Arc;

use base64::Engine;
use klamm_raft::metadata::{ScramCredential, ScramMechanism};

use super::keys::{are_equal, hash, sign, xor};
use super::{BASE64, attribute, unescape};
use crate::net::sasl::{Refusal, check_authorization_id};

const MALFORMED: Refusal = Refusal::Untold("its SCRAM message is malformed");

/// A client's first message.
pub(crate) struct Claim {
    pub user: String,
    authorization_id: String,
    nonce: String,
    is_token: bool,
    /// The part that both sides sign.
    bare: String,
}

pub(crate) struct Challenge {
    mechanism: ScramMechanism,
    credential: Arc<ScramCredential>,
    claim: Claim,
    /// The client's, and then the server's.
    nonce: String,
    pub message: String,
}

impl Claim {
    pub(in crate::net::sasl) fn parse(message: &[u8]) -> Result<Self, Refusal> {
        let parse = |text: &str| {
            let (wanted, bare) = text.strip_prefix("n,")?.split_once(',')?;
            let authorization_id =
                if wanted.is_empty() { String::new() } else { unescape(wanted.strip_prefix("a=")?)? };
            let mut attributes = bare.split(',');
            let user = unescape(attribute(&mut attributes, "n=")?)?;
            let nonce = attribute(&mut attributes, "r=")?.to_owned();
            let is_token = attributes.any(|extension| extension.eq_ignore_ascii_case("tokenauth=true"));
            let is_printable = !nonce.is_empty() && nonce.bytes().all(|byte| byte.is_ascii_graphic());
            is_printable.then(|| Self { user, authorization_id, nonce, is_token, bare: bare.into() })
        };
        str::from_utf8(message).ok().and_then(parse).ok_or(MALFORMED)
    }

    /// `credential` is the user's, if there is one.
    pub(in crate::net::sasl) fn challenge(
        self,
        mechanism: ScramMechanism,
        credential: Option<Arc<ScramCredential>>,
        own_nonce: &str,
    ) -> Result<Challenge, Refusal> {
        if self.is_token {
            return Err(Refusal::Untold("klamm has no delegation tokens"));
        }
        let credential = credential.ok_or(Refusal::Untold("the user has no credential for this mechanism"))?;
        check_authorization_id(&self.authorization_id, &self.user)?;
        let nonce = format!("{}{own_nonce}", self.nonce);
        let message = format!("r={nonce},s={},i={}", BASE64.encode(&credential.salt), credential.iterations);
        Ok(Challenge { mechanism, credential, claim: self, nonce, message })
    }
}

impl Challenge {
    /// Checks the client's last message, and gives the server's. librdkafka before 2.6.1 puts its own nonce in front
    /// of the whole once more, which `forgives_repeat` lets pass.
    pub(in crate::net::sasl) fn check(&self, answer: &[u8], forgives_repeat: bool) -> Result<String, Refusal> {
        let (unproved, proof) = str::from_utf8(answer).ok().and_then(|it| it.rsplit_once(",p=")).ok_or(MALFORMED)?;
        let proof = BASE64.decode(proof).map_err(|_| MALFORMED)?;
        let mut attributes = unproved.split(',');
        // As in Kafka, `c=` may hold anything: the header that it repeats can name no one but the user.
        let nonce = attribute(&mut attributes, "c=").and(attribute(&mut attributes, "r=")).ok_or(MALFORMED)?;
        let is_repeated = nonce.strip_prefix(&self.claim.nonce) == Some(&self.nonce);
        if is_repeated && !forgives_repeat {
            return Err(Refusal::Untold(
                "it repeats its nonce as librdkafka before 2.6.1 does, which --strict refuses",
            ));
        }
        if !is_repeated && nonce != self.nonce {
            return Err(Refusal::Untold("its nonce is not the one that it was sent"));
        }

        let ScramCredential { stored_key, server_key, .. } = &*self.credential;
        let transcript = format!("{},{},{unproved}", self.claim.bare, self.message);
        let client_key = xor(&proof, &sign(self.mechanism, stored_key, &transcript));
        if proof.len() != stored_key.len() || !are_equal(&hash(self.mechanism, &client_key), stored_key) {
            return Err(Refusal::Untold("the password is wrong"));
        }
        Ok(format!("v={}", BASE64.encode(sign(self.mechanism, server_key, &transcript))))
    }
}
