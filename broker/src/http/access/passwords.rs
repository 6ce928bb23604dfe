//! Checks passwords off the HTTP thread, and within a fifth of one core.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use klamm_raft::env::Random;
use klamm_raft::metadata::Image;
use parking_lot::Mutex;
use ring::hmac;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::config::SaslConfig;
use crate::env::System;
use crate::http::json::JsonError;
use crate::net::Principal;
use crate::net::sasl::check_password;

/// After a check, no other starts for so many times as long as it took.
const REST_FACTOR: u32 = 4;
/// The same after a wrong password that was quick to check, which bounds the rate of guesses.
const REST_AFTER_FAILURE: Duration = Duration::from_millis(20);
const TURN_PATIENCE: Duration = Duration::from_secs(10);
const MAX_REMEMBERED: usize = 256;

pub(super) struct Passwords {
    /// For the plain port, and for HTTPS.
    listeners: [Arc<[SaslConfig]>; 2],
    turn: Arc<Semaphore>,
    key: hmac::Key,
    remembered: Mutex<Remembered>,
}

/// A browser sends its password with every request. Those that were right stay so until the metadata changes.
#[derive(Default)]
struct Remembered {
    position: u64,
    by_digest: BTreeMap<Vec<u8>, Principal>,
}

impl Passwords {
    pub(super) fn new(for_plain: Vec<SaslConfig>, for_https: Vec<SaslConfig>) -> Self {
        let mut secret = [0; 32];
        System.fill(&mut secret);
        let (key, turn) = (hmac::Key::new(hmac::HMAC_SHA256, &secret), Arc::new(Semaphore::new(1)));
        Self { listeners: [for_plain.into(), for_https.into()], turn, key, remembered: Mutex::default() }
    }

    pub(super) fn are_taken(&self, has_tls: bool) -> bool {
        !self.listeners[usize::from(has_tls)].is_empty()
    }

    /// `None` for a wrong one.
    pub(super) async fn check(
        &self,
        image: &Arc<Image>,
        has_tls: bool,
        user: &str,
        password: &str,
    ) -> Result<Option<Principal>, JsonError> {
        let digest = hmac::sign(&self.key, format!("{has_tls}:{user}:{password}").as_bytes()).as_ref().to_vec();
        let recall = || self.remembered.lock().at(image).get(&digest).cloned();
        if let Some(principal) = recall() {
            return Ok(Some(principal));
        }
        let busy = || JsonError::new(StatusCode::TOO_MANY_REQUESTS, "too many passwords are waiting to be checked");
        let turn = timeout(TURN_PATIENCE, self.turn.clone().acquire_owned()).await.map_err(|_| busy())?;
        if let Some(principal) = recall() {
            return Ok(Some(principal));
        }
        let listeners = self.listeners[usize::from(has_tls)].clone();
        let (for_check, (done, outcome)) = (image.clone(), oneshot::channel());
        let (user, password) = (user.to_owned(), password.to_owned());
        // The thread holds the turn, so a caller that hangs up does not cut the rest short.
        spawn_blocking(move || {
            let (_turn, started) = (turn, Instant::now());
            let principal = check_password(&listeners, Some(&for_check), &user, &password);
            let least_rest = if principal.is_some() { Duration::ZERO } else { REST_AFTER_FAILURE };
            let rest = least_rest.max(started.elapsed() * REST_FACTOR);
            _ = done.send(principal);
            sleep(rest);
        });
        let principal = outcome.await.map_err(|cause| JsonError::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
        Ok(principal.inspect(|principal| _ = self.remembered.lock().at(image).insert(digest, principal.clone())))
    }
}

impl Remembered {
    fn at(&mut self, image: &Image) -> &mut BTreeMap<Vec<u8>, Principal> {
        if self.position != image.position() || self.by_digest.len() > MAX_REMEMBERED {
            *self = Self { position: image.position(), by_digest: BTreeMap::new() };
        }
        &mut self.by_digest
    }
}
