//! Who is asking, and whether they may. The port is as closed as the listeners are, and obeys the same ACLs.

mod needs;
mod passwords;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use axum::extract::{MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use klamm_raft::metadata::Image;
use klamm_raft::metadata::acl::{Operation, Resource};
use serde::Deserialize;
use tracing::warn;

use self::needs::{Need, need};
use self::passwords::Passwords;
use super::json::{JsonError, Params};
use super::routes::starting;
use crate::access::{Authorizer, Rights};
use crate::cluster::Observer;
use crate::config::{ConfigError, NodeConfig, keys};
use crate::net::Principal;

const CHALLENGE: &str = r#"Basic realm="klamm", charset="UTF-8""#;
/// Of a client's text in the log.
const MAX_SHOWN_BYTES: usize = 256;

/// Set once the cluster has started.
pub(super) type Policed = Arc<OnceLock<Policy>>;

pub(super) struct Policy {
    pub needs_credentials: bool,
    passwords: Passwords,
    authorizer: Option<Arc<Authorizer>>,
    has_open_metrics: bool,
    has_https: bool,
    observer: Observer,
}

/// The connection that a request came on.
#[derive(Clone)]
pub(super) struct Visitor {
    pub remote: SocketAddr,
    pub has_tls: bool,
    /// By its certificate, or else anonymous.
    pub principal: Principal,
}

#[derive(Deserialize)]
struct Named {
    topic: Option<String>,
    name: Option<String>,
}

/// A middleware. A request that passes carries the caller's [`Rights`].
pub(super) async fn admit(State(policed): State<Policed>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let need = need(&parts.method, parts.extensions.get::<MatchedPath>().map(MatchedPath::as_str));
    let rights = match policed.get() {
        Some(policy) => policy.judge(need, &parts).await,
        // Neither has anything to tell yet.
        None if matches!(need, Need::Page | Need::Metrics) => Ok(Rights::default()),
        None => Err(starting()),
    };
    let mut response = match rights {
        Ok(rights) => {
            parts.extensions.insert(rights);
            next.run(Request::from_parts(parts, body)).await
        }
        Err(refusal) => refusal.into_response(),
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static(CHALLENGE));
    }
    response
}

/// Logs a refusal.
pub(super) fn demand(rights: &Rights, operation: Operation, resource: Resource<'_>) -> Result<(), JsonError> {
    let Some(caller) = rights.limited().filter(|_| !rights.has(operation, resource)) else { return Ok(()) };
    caller.log_refusal(operation, resource, " over HTTP");
    let ((principal, _), Resource { resource_type, name }) = (caller.identity(), resource);
    Err(JsonError::new(
        StatusCode::FORBIDDEN,
        format!("{principal} is denied {operation:?} on {resource_type:?} {name:?}"),
    ))
}

impl Policy {
    pub(super) fn new(node: &NodeConfig, observer: Observer) -> Result<Self, ConfigError> {
        let secured = node.https()?.and_then(|(_, security)| security.listener);
        Ok(Self {
            needs_credentials: node.needs_authentication()?,
            passwords: Passwords::new(node.sasl_listeners(None)?, node.sasl_listeners(secured.as_deref())?),
            authorizer: node.authorizer.clone(),
            has_open_metrics: node.broker.get(keys::HTTP_OPEN_METRICS),
            has_https: node.broker.get(keys::HTTPS_PORT).is_some(),
            observer,
        })
    }

    /// On the plain port.
    pub(super) fn takes_passwords(&self) -> bool {
        self.passwords.are_taken(false)
    }

    async fn judge(&self, need: Need, parts: &Parts) -> Result<Rights, JsonError> {
        if !self.needs_credentials && self.authorizer.is_none() || need == Need::Metrics && self.has_open_metrics {
            return Ok(Rights::default());
        }
        let (visitor, image) = parts.extensions.get::<Visitor>().zip(self.observer.image()).ok_or_else(starting)?;
        let principal = self.identify(visitor, parts, &image).await.inspect_err(|refusal| {
            let (method, path) = (shortened(parts.method.as_str()), shortened(parts.uri.path()));
            warn!("refusing HTTP {method} {path:?} from {}: {refusal}", visitor.remote);
        })?;
        let caller = self.authorizer.as_ref().and_then(|it| it.caller(principal.as_str(), visitor.remote.ip()));
        let rights = Rights::of(caller.as_ref(), image.acls());
        let named = |parameter: &str, pick: fn(Named) -> Option<String>| {
            let missing = || JsonError::new(StatusCode::BAD_REQUEST, format!("the parameter {parameter} is missing"));
            pick(Params::of(&parts.uri)?.0).ok_or_else(missing)
        };
        match need {
            Need::Page | Need::Listing => {}
            Need::Metrics => demand(&rights, Operation::Describe, Resource::CLUSTER)?,
            Need::Cluster(operation) => demand(&rights, operation, Resource::CLUSTER)?,
            Need::Topic(operation) => demand(&rights, operation, Resource::topic(&named("topic", |it| it.topic)?))?,
            Need::Group(operation) => demand(&rights, operation, Resource::group(&named("name", |it| it.name)?))?,
        }
        Ok(rights)
    }

    /// A password counts before a certificate.
    async fn identify(&self, visitor: &Visitor, parts: &Parts, image: &Arc<Image>) -> Result<Principal, JsonError> {
        let is_exposed = !visitor.has_tls && !visitor.remote.ip().to_canonical().is_loopback();
        let (authorization, https_port) = (parts.headers.get(header::AUTHORIZATION), keys::HTTPS_PORT.name());
        let unknown = |reason: &str| JsonError::new(StatusCode::UNAUTHORIZED, reason);
        // Without a challenge, so that no browser asks for a password that it should not send.
        let forbidden = |reason: String| Err(JsonError::new(StatusCode::FORBIDDEN, reason));
        match (self.passwords.are_taken(visitor.has_tls), authorization) {
            _ if self.needs_credentials && self.has_https && is_exposed => {
                forbidden(format!("klamm takes credentials from other machines only by HTTPS, on {https_port}"))
            }
            (true, Some(authorization)) => {
                let basic = basic_credentials(authorization);
                let (user, password) = basic.ok_or_else(|| unknown("the Authorization header is not HTTP Basic"))?;
                let wrong = || unknown(&format!("wrong name or password for {}", Principal::user(shortened(&user))));
                self.passwords.check(image, visitor.has_tls, &user, &password).await?.ok_or_else(wrong)
            }
            _ if !self.needs_credentials || visitor.principal != Principal::anonymous() => {
                Ok(visitor.principal.clone())
            }
            (true, None) => Err(unknown("klamm needs the name and password of a SASL user, by HTTP Basic")),
            (false, _) => forbidden(format!(
                "a listener needs authentication, and none for clients takes a password alone: \
                 show a client certificate on {https_port}, or start klamm with --user"
            )),
        }
    }
}

fn basic_credentials(authorization: &HeaderValue) -> Option<(String, String)> {
    let (scheme, encoded) = authorization.to_str().ok()?.split_once(' ')?;
    let decoded = BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    str::from_utf8(&decoded).ok()?.split_once(':').map(|(user, password)| (user.into(), password.into()))
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)]
}
