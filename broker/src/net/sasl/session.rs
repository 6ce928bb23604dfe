//! The server's side of one connection: Kafka's requests around a mechanism's messages, at first and to renew (KIP-368).

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use klamm_protocol::frame::{RequestHeader, read_request, write_response};
use klamm_protocol::identify::{IdentifyRequest, IdentifyResponse};
use klamm_protocol::messages::api_versions::{ApiVersionsRequest, ApiVersionsResponse};
use klamm_protocol::messages::sasl_authenticate::*;
use klamm_protocol::messages::sasl_handshake::*;
use klamm_protocol::messages::{Message, Request};
use klamm_protocol::wire::{Reader, Writer};
use klamm_protocol::{ErrorCode, Uuid};
use klamm_raft::metadata::Image;
use tokio::time::{Instant, sleep};

use super::exchange::{Exchange, Progress};
use super::{Realm, Refusal, frames};
use crate::config::{Mechanism, keys};
use crate::env::Socket;
use crate::net::Principal;

/// Kafka answers a handshake that comes sooner after the last renewal as one that is out of place.
const MIN_RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
/// The first byte of a TLS handshake, and the major version.
const TLS_HELLO: u32 = 0x1603;

/// What a client listener has behind it. The controller listener has none: the log depends on it.
pub(crate) trait Backing: Sync {
    /// The answer, and its version.
    fn api_versions(&self, version: i16, request: Option<ApiVersionsRequest>) -> (i16, ApiVersionsResponse);
    fn incarnation(&self) -> Uuid;
    /// Waits for the node to have one.
    fn image(&self) -> BoxFuture<'_, Arc<Image>>;
}

pub(crate) struct Session {
    realm: Arc<Realm>,
    state: State,
    /// What the last exchange established, and no later one may change.
    proved: Option<(Mechanism, Principal)>,
    expires: Option<Instant>,
    renewed: Option<Instant>,
}

enum State {
    Greeting {
        has_versions: bool,
    },
    /// After a handshake of version 0, messages travel bare.
    Exchanging {
        exchange: Box<Exchange>,
        is_bare: bool,
    },
    /// The next frame closes the connection.
    Doomed(String),
    Authenticated,
}

/// What comes of a frame.
pub(crate) struct Step {
    /// With its size in front. Empty where there is none.
    pub reply: Vec<u8>,
    /// If the connection must close after the reply, why.
    pub failure: Option<String>,
}

impl Session {
    /// Authenticates a new connection, and gives its session too if that will have to be renewed.
    pub(crate) async fn open(
        realm: &Arc<Realm>,
        socket: &mut dyn Socket,
        backing: Option<&dyn Backing>,
    ) -> io::Result<(Principal, Option<Box<Self>>)> {
        let state = State::Greeting { has_versions: false };
        let mut session = Self { realm: realm.clone(), state, proved: None, expires: None, renewed: None };
        loop {
            if let Some((_, principal)) = &session.proved {
                return Ok((principal.clone(), session.expires.is_some().then(|| Box::new(session))));
            }
            let size = frames::read_size(socket).await?;
            session.check_size(size).map_err(io::Error::other)?;
            let Step { reply, failure } = session.receive(&frames::read_body(socket, size).await?, backing).await;
            let written = frames::write(socket, &reply).await;
            failure.map_or(written, |reason| Err(io::Error::other(reason)))?;
        }
    }

    /// Whether a frame on an open connection is for [`Self::receive`], and not a request to serve.
    pub(crate) fn claims(&self, frame: &[u8]) -> bool {
        let may_renew = || self.renewed.is_none_or(|renewed| renewed.elapsed() >= MIN_RENEWAL_INTERVAL);
        !matches!(self.state, State::Authenticated)
            || frame.starts_with(&SaslHandshakeRequest::KEY.0.to_be_bytes()) && may_renew()
            || self.expires.is_some_and(|expires| Instant::now() > expires)
    }

    pub(crate) async fn receive(&mut self, frame: &[u8], backing: Option<&dyn Backing>) -> Step {
        let step = self.step(frame, backing).await.unwrap_or_else(|reason| Step::from(Vec::new()).failing(reason));
        if let Some(reason) = &step.failure {
            self.state = State::Doomed(reason.clone());
            sleep(self.realm.config.failure_delay).await;
        }
        step
    }

    fn check_size(&self, size: u32) -> Result<(), String> {
        let (name, max) = (keys::SASL_SERVER_MAX_RECEIVE_SIZE.name(), self.realm.config.max_frame_bytes);
        match size {
            _ if size <= max => Ok(()),
            _ if size >> 16 == TLS_HELLO => Err(format!("it speaks TLS; {}", self.advice())),
            _ => Err(format!(
                "a frame before SASL is done claims {size} bytes, and {name} allows {max}; {}",
                self.advice()
            )),
        }
    }

    fn advice(&self) -> String {
        format!("this listener needs security.protocol={}", self.realm.config.protocol)
    }

    async fn step(&mut self, frame: &[u8], backing: Option<&dyn Backing>) -> Result<Step, String> {
        self.check_size(frame.len() as u32)?;
        let mut reader = Reader::new(frame);
        let header = RequestHeader::read(&mut reader).ok();
        let key = header.as_ref().map(|header| header.key);
        match (&self.state, &header, backing) {
            (State::Doomed(reason), ..) => Err(reason.clone()),
            (State::Exchanging { is_bare: true, .. }, ..) => Ok(self.exchange(frame, None, backing).await),
            (State::Exchanging { .. }, Some(header), _) if key == Some(SaslAuthenticateRequest::KEY) => {
                let request: SaslAuthenticateRequest = read(header, &mut reader)?;
                Ok(self.exchange(&request.auth_bytes, Some(header), backing).await)
            }
            (State::Exchanging { .. }, ..) => {
                let reply = header.and_then(|header| out_of_place(&header)).unwrap_or_default();
                Ok(Step::from(reply).failing("it sent another request where SaslAuthenticate was due".into()))
            }
            (_, Some(header), _) if key == Some(SaslHandshakeRequest::KEY) => self.shake_hands(header, &mut reader),
            (State::Authenticated, ..) => {
                let principal = self.proved.as_ref().map_or_else(Principal::anonymous, |(_, it)| it.clone());
                Err(format!("the session of {principal} is past {}", keys::CONNECTIONS_MAX_REAUTH_MS.name()))
            }
            (State::Greeting { has_versions: false }, Some(header), Some(backing))
                if key == Some(ApiVersionsRequest::KEY) =>
            {
                let (version, response) = backing.api_versions(header.version, read(header, &mut reader).ok());
                self.state = State::Greeting { has_versions: response.error_code == ErrorCode::NONE };
                Ok(reply::<ApiVersionsRequest>(&RequestHeader { version, ..header.clone() }, &response).into())
            }
            // A controller needs no credentials for brokers, and learns only whether this one has restarted.
            (State::Greeting { .. }, Some(header), Some(backing)) if key == Some(IdentifyRequest::KEY) => {
                let response = IdentifyResponse { incarnation: backing.incarnation() };
                Ok(reply::<IdentifyRequest>(&RequestHeader { version: 0, ..header.clone() }, &response).into())
            }
            (State::Greeting { .. }, ..) => Err(format!("it does not use SASL; {}", self.advice())),
        }
    }

    fn shake_hands(&mut self, header: &RequestHeader, reader: &mut Reader<'_>) -> Result<Step, String> {
        let asked = read::<SaslHandshakeRequest>(header, reader)?.mechanism;
        let offered: Vec<_> = self.realm.config.offers.iter().map(|offer| offer.mechanism.name().to_owned()).collect();
        let answer = |error_code| {
            let response = SaslHandshakeResponse { error_code, mechanisms: offered.clone() };
            Step::from(reply::<SaslHandshakeRequest>(header, &response))
        };
        let Some(mechanism) = Mechanism::named(&asked).ok().filter(|_| offered.contains(&asked)) else {
            let asked = &asked[..asked.floor_char_boundary(32)];
            let reason = format!("it asks for the SASL mechanism {asked:?}, and there is only {}", offered.join(", "));
            return Ok(answer(ErrorCode::UNSUPPORTED_SASL_MECHANISM).failing(reason));
        };
        self.renewed = self.proved.as_ref().map(|_| Instant::now());
        self.state = match &self.proved {
            Some((earlier, principal)) if *earlier != mechanism => {
                State::Doomed(format!("{principal} renews a session of {earlier} with {mechanism}"))
            }
            _ => State::Exchanging { exchange: Box::new(Exchange::new(mechanism)), is_bare: header.version == 0 },
        };
        Ok(answer(ErrorCode::NONE))
    }

    /// `header` is that of the request in which the message came, if it did not come bare.
    async fn exchange(
        &mut self,
        message: &[u8],
        header: Option<&RequestHeader>,
        backing: Option<&dyn Backing>,
    ) -> Step {
        let State::Exchanging { exchange, .. } = &mut self.state else { unreachable!("the caller has seen the state") };
        let (mechanism, progress) = (exchange.mechanism, exchange.receive(message, &self.realm, backing).await);
        let who = exchange.claimed().map_or_else(|| "it".into(), |principal| principal.to_string());
        let mut response = SaslAuthenticateResponse::default();
        let outcome = progress.and_then(|Progress { message, proved }| {
            let lifetime = proved.map(|principal| self.establish(mechanism, principal)).transpose()?.flatten();
            response.session_lifetime_ms = lifetime.map_or(0, |lifetime| lifetime.as_millis() as i64);
            response.auth_bytes = message.into();
            Ok(())
        });
        let failure = outcome.err().map(|refusal| {
            let phase = if self.proved.is_some() { "re-authentication" } else { "authentication" };
            let vague = || {
                format!(
                    "Authentication failed during {phase} due to invalid credentials with SASL mechanism {mechanism}"
                )
            };
            let (told, logged) = match refusal {
                Refusal::Told(message) => (message.clone(), message.escape_debug().to_string()),
                Refusal::Untold(reason) => (vague(), reason.into()),
            };
            (response.error_code, response.error_message) = (ErrorCode::SASL_AUTHENTICATION_FAILED, Some(told));
            format!("{who} fails {phase} with {mechanism}: {}", logged.trim_start_matches(super::FAILED))
        });
        let reply = match header {
            Some(header) => reply::<SaslAuthenticateRequest>(header, &response),
            None if failure.is_some() => Vec::new(),
            None => [&(response.auth_bytes.len() as u32).to_be_bytes(), &*response.auth_bytes].concat(),
        };
        Step { reply, failure }
    }

    /// Gives the session's lifetime, if it has one.
    fn establish(&mut self, mechanism: Mechanism, principal: Principal) -> Result<Option<Duration>, Refusal> {
        if let Some((_, earlier)) = self.proved.as_ref().filter(|(_, earlier)| *earlier != principal) {
            let (from, to) = (earlier.name(), principal.name());
            return Err(Refusal::Told(format!(
                "Cannot change principals during re-authentication from User.{from}: User.{to}"
            )));
        }
        // The nodes' own password lives as long as the process, so proving it again would show nothing new.
        let lifetime = self.realm.config.offer(mechanism).and_then(|it| it.lifetime).filter(|_| !principal.is_node());
        self.expires = lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime));
        (self.state, self.proved) = (State::Authenticated, Some((mechanism, principal)));
        Ok(lifetime)
    }
}

impl Step {
    fn failing(self, reason: String) -> Self {
        Self { failure: Some(reason), ..self }
    }
}

impl From<Vec<u8>> for Step {
    fn from(reply: Vec<u8>) -> Self {
        Self { reply, failure: None }
    }
}

fn read<R: Request>(header: &RequestHeader, reader: &mut Reader<'_>) -> Result<R, String> {
    let (name, version) = (R::NAME, header.version);
    if !R::VERSIONS.contains(&version) {
        return Err(format!("it sent {name} version {version}, which is not supported"));
    }
    read_request(version, reader)
        .map_err(|cause| format!("it sent {name} version {version}, which is malformed: {cause}"))
}

fn reply<R: Request>(header: &RequestHeader, response: &R::Response) -> Vec<u8> {
    let mut writer = Writer::new();
    write_response::<R>(header.version, header.correlation_id, response, &mut writer);
    writer.into_bytes()
}

/// The error for a request that belongs before the exchange, and comes in the middle of it.
fn out_of_place(header: &RequestHeader) -> Option<Vec<u8>> {
    let (key, version, error_code) = (header.key, &header.version, ErrorCode::ILLEGAL_SASL_STATE);
    if key == SaslHandshakeRequest::KEY && SaslHandshakeRequest::VERSIONS.contains(version) {
        return Some(reply::<SaslHandshakeRequest>(
            header,
            &SaslHandshakeResponse { error_code, mechanisms: Vec::new() },
        ));
    }
    (key == ApiVersionsRequest::KEY && ApiVersionsRequest::VERSIONS.contains(version))
        .then(|| reply::<ApiVersionsRequest>(header, &ApiVersionsResponse { error_code, ..Default::default() }))
}
