//! One run of a mechanism on the server, against the users of a listener.

use super::{Backing, Realm, Refusal, plain, scram};
use crate::config::Mechanism;
use crate::net::Principal;

/// Of a name that is yet to be proved, in the log.
const MAX_SHOWN_BYTES: usize = 255;

pub(super) struct Exchange {
    pub mechanism: Mechanism,
    user: Option<String>,
    challenge: Option<scram::Challenge>,
}

pub(super) struct Progress {
    /// For the client.
    pub message: String,
    /// Once the exchange is over.
    pub proved: Option<Principal>,
}

impl Exchange {
    pub(super) fn new(mechanism: Mechanism) -> Self {
        Self { mechanism, user: None, challenge: None }
    }

    /// Who the client says that it is.
    pub(super) fn claimed(&self) -> Option<Principal> {
        self.user.as_ref().map(|user| Principal::user(&user[..user.floor_char_boundary(MAX_SHOWN_BYTES)]))
    }

    pub(super) async fn receive(
        &mut self,
        message: &[u8],
        realm: &Realm,
        backing: Option<&dyn Backing>,
    ) -> Result<Progress, Refusal> {
        let message = match (self.mechanism, self.challenge.take()) {
            (Mechanism::Plain, _) => {
                let claim = plain::Claim::parse(message)?;
                claim.check(realm.config.password(Mechanism::Plain, self.user.insert(claim.user.clone())))?;
                String::new()
            }
            (Mechanism::Scram(mechanism), None) => {
                let claim = scram::Claim::parse(message)?;
                let credential = realm.credential(self.user.insert(claim.user.clone()), mechanism, backing).await;
                let challenge = self.challenge.insert(claim.challenge(mechanism, credential, &realm.nonce())?);
                return Ok(Progress { message: challenge.message.clone(), proved: None });
            }
            (Mechanism::Scram(_), Some(challenge)) => challenge.check(message, realm.config.forgives_repeated_nonce)?,
        };
        Ok(Progress { message, proved: self.user.as_ref().map(|user| realm.principal(user)) })
    }
}
