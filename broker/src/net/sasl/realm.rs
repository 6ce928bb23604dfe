//! The users of one listener, and where their credentials are found.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use klamm_raft::metadata::{Image, ScramCredential, ScramMechanism};
use parking_lot::Mutex;

use super::Backing;
use super::scram::{self, ITERATIONS, SaltedPassword};
use crate::config::{Mechanism, Password, SaslConfig};
use crate::env::Env;
use crate::net::Principal;

type Derived = Arc<OnceLock<Arc<ScramCredential>>>;

pub(crate) struct Realm {
    pub(super) config: SaslConfig,
    env: Env,
    /// For the users that the settings name, each made when it is first asked for.
    derived: Mutex<BTreeMap<(String, ScramMechanism), Derived>>,
}

impl Realm {
    pub(crate) fn new(config: SaslConfig, env: Env) -> Arc<Self> {
        Arc::new(Self { config, env, derived: Mutex::default() })
    }

    pub(super) fn nonce(&self) -> String {
        scram::nonce(&*self.env.random)
    }

    pub(super) fn principal(&self, user: &str) -> Principal {
        if self.config.is_node(user) { Principal::node() } else { Principal::user(user) }
    }

    /// One in the metadata log comes before a password in the settings.
    pub(super) async fn credential(
        &self,
        user: &str,
        mechanism: ScramMechanism,
        backing: Option<&dyn Backing>,
    ) -> Option<Arc<ScramCredential>> {
        if let Some(backing) = backing.filter(|_| !self.config.is_node(user))
            && let Some(stored) = backing.image().await.scram_credentials().get(user, mechanism)
        {
            return Some(stored.clone());
        }
        let password = self.config.password(Mechanism::Scram(mechanism), user)?.clone();
        let derived = self.derived.lock().entry((user.into(), mechanism)).or_default().clone();
        if let Some(credential) = derived.get() {
            return Some(credential.clone());
        }
        let salt = self.nonce().into();
        let derive =
            move || SaltedPassword::derive(mechanism, &password, salt, *ITERATIONS.start()).credential().into();
        Some(self.env.threads.run(move || derived.get_or_init(derive).clone()).await)
    }
}

/// Who has this name and password, if one of these listeners would let them in by any mechanism. A credential in
/// `image` takes milliseconds of CPU to check, so this is no work for a thread that serves requests.
pub(crate) fn check_password(
    listeners: &[SaslConfig],
    image: Option<&Image>,
    user: &str,
    password: &str,
) -> Option<Principal> {
    let password = Password::from(password);
    let admits = |mechanism: Mechanism| {
        let mut offering = listeners.iter().filter(|listener| listener.offer(mechanism).is_some()).peekable();
        if let Mechanism::Scram(mechanism) = mechanism
            && offering.peek().is_some()
            && let Some(stored) = image.and_then(|image| image.scram_credentials().get(user, mechanism))
        {
            return scram::is_password_of(stored, mechanism, &password);
        }
        offering.any(|listener| !listener.is_node(user) && listener.password(mechanism, user) == Some(&password))
    };
    (!password.reveal().is_empty() && Mechanism::ALL.into_iter().rev().any(admits)).then(|| Principal::user(user))
}
