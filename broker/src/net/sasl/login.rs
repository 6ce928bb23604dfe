//! The client's side of a connection, for nodes and commands alike.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::ErrorCode;
use klamm_protocol::frame::{read_response, write_request};
use klamm_protocol::messages::Request;
use klamm_protocol::messages::sasl_authenticate::*;
use klamm_protocol::messages::sasl_handshake::*;
use klamm_protocol::wire::{Reader, Writer};
use klamm_raft::env::Random;
use klamm_raft::metadata::ScramMechanism;
use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::warn;

use super::scram::{self, Attempt, SaltedPassword};
use super::{frames, plain};
use crate::config::{Login, Mechanism};
use crate::env::Socket;

/// Of both requests. Kafka has had it since 2.2.
const VERSION: i16 = 1;
const MAX_REPLY_BYTES: u32 = 64 << 10;
/// Each node that takes a password from its settings salts it in its own way.
const MAX_SALTS: usize = 128;

pub(crate) struct Credentials {
    login: Login,
    random: Arc<dyn Random>,
    /// Salting takes milliseconds, and a node opens many connections.
    salted: Mutex<Vec<SaltedPassword>>,
    /// A node tries again and again, and says once that it is refused.
    has_complained: AtomicBool,
}

/// Of a session that runs out (KIP-368).
pub(crate) struct Renewal {
    pub credentials: Arc<Credentials>,
    pub due: Instant,
}

/// A connection on which no reply is outstanding.
pub(crate) trait Conversation: Send {
    fn call_at<'a, R: Request + Sync>(
        &'a mut self,
        version: i16,
        request: &'a R,
    ) -> BoxFuture<'a, io::Result<R::Response>>;
}

impl Credentials {
    pub(crate) fn new(login: Login, random: Arc<dyn Random>) -> Arc<Self> {
        Arc::new(Self { login, random, salted: Mutex::default(), has_complained: false.into() })
    }

    /// A refusal is an error of the kind `PermissionDenied`.
    pub(crate) fn prove<'a>(
        self: &'a Arc<Self>,
        server: &'a mut impl Conversation,
    ) -> BoxFuture<'a, io::Result<Option<Renewal>>> {
        self.converse(server).boxed()
    }

    async fn converse(self: &Arc<Self>, server: &mut impl Conversation) -> io::Result<Option<Renewal>> {
        let (Login { mechanism, user, password }, began) = (&self.login, Instant::now());
        let offer = server.call_at(VERSION, &SaslHandshakeRequest { mechanism: mechanism.name().into() }).await?;
        match offer.error_code {
            ErrorCode::NONE => {}
            ErrorCode::ILLEGAL_SASL_STATE => return Err(self.refused("the listener does not use SASL")),
            _ => return Err(self.refused(&format!("the listener has the mechanisms {:?}", offer.mechanisms))),
        }
        let last = match *mechanism {
            Mechanism::Plain => self.send(server, plain::message(user, password)).await?,
            Mechanism::Scram(mechanism) => {
                let attempt = Attempt::new(user, scram::nonce(&*self.random));
                let challenge = self.send(server, attempt.claim().into()).await?.auth_bytes;
                let answer = attempt.answer(&challenge, |salt, iterations| self.salted(mechanism, salt, iterations));
                let answer = answer.map_err(|reason| self.refused(reason))?;
                let verdict = self.send(server, answer.message.clone().into()).await?;
                answer.check(&verdict.auth_bytes).map_err(|reason| self.refused(reason))?;
                verdict
            }
        };
        self.has_complained.store(false, Ordering::Relaxed);
        let lifetime = u64::try_from(last.session_lifetime_ms).ok().filter(|&ms| ms > 0).map(Duration::from_millis);
        let due = lifetime.and_then(|lifetime| began.checked_add(lifetime / 5 * 4));
        Ok(due.map(|due| Renewal { credentials: self.clone(), due }))
    }

    async fn send(&self, server: &mut impl Conversation, message: Vec<u8>) -> io::Result<SaslAuthenticateResponse> {
        let response = server.call_at(VERSION, &SaslAuthenticateRequest { auth_bytes: message.into() }).await?;
        if response.error_code == ErrorCode::NONE {
            return Ok(response);
        }
        let message = response.error_message.unwrap_or_else(|| response.error_code.to_string());
        Err(self.refused(&message.replace(char::is_control, " ")))
    }

    fn salted(&self, mechanism: ScramMechanism, salt: Bytes, iterations: u32) -> SaltedPassword {
        let mut known = self.salted.lock();
        if let Some(found) = known.iter().find(|it| it.salt == salt && it.iterations == iterations) {
            return found.clone();
        }
        let salted = SaltedPassword::derive(mechanism, &self.login.password, salt, iterations);
        known.insert(0, salted.clone());
        known.truncate(MAX_SALTS);
        salted
    }

    fn refused(&self, reason: &str) -> io::Error {
        let Login { mechanism, user, .. } = &self.login;
        let message = format!("{user:?} cannot log in with {mechanism}: {reason}");
        if !self.has_complained.swap(true, Ordering::Relaxed) {
            warn!("another node refuses this one: {message}");
        }
        io::Error::new(io::ErrorKind::PermissionDenied, message)
    }
}

/// A new connection, before its owner has any say.
impl Conversation for Box<dyn Socket> {
    fn call_at<'a, R: Request + Sync>(
        &'a mut self,
        version: i16,
        request: &'a R,
    ) -> BoxFuture<'a, io::Result<R::Response>> {
        let mut writer = Writer::new();
        write_request(version, 0, "klamm", request, &mut writer);
        let (socket, frame) = (&mut **self, writer.into_bytes());
        async move {
            frames::write(socket, &frame).await?;
            let size = frames::read_size(socket).await?;
            if size > MAX_REPLY_BYTES {
                return Err(io::Error::other("what answers there is no listener of this security protocol"));
            }
            let frame = frames::read_body(socket, size).await?;
            Ok(read_response::<R>(version, &mut Reader::new(&frame)).map_err(io::Error::other)?.1)
        }
        .boxed()
    }
}
