//! Asking a running klamm through its HTTP port, in JSON.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use clap::Args;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::access::Credentials;
use super::process::block_on;
use crate::client::{Address, Unreachable, within};
use crate::env::Socket;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The reply to a fault comes once it holds, which can take an election or a restart.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 256 << 20;

/// Its calls block. A reply with no body reads as `null`.
#[derive(Debug, Args)]
pub(super) struct Http {
    /// klamm's HTTP port, as its ready line gives it; https:// before it means TLS
    #[arg(long, global = true, value_name = "HOST:PORT", default_value = "localhost:9404", value_parser = target)]
    http: Target,
    #[command(flatten)]
    credentials: Credentials,
}

#[derive(Clone, Debug)]
struct Target {
    address: Address,
    has_tls: bool,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
}

/// Also takes what a browser shows for the console.
fn target(text: &str) -> Result<Target, String> {
    let address = text.trim_start_matches("http://").trim_start_matches("https://").trim_end_matches('/').parse()?;
    Ok(Target { address, has_tls: text.starts_with("https://") })
}

impl Http {
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        block_on(self.ask(Method::GET, path, Vec::new()))
    }

    pub(super) fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        block_on(self.ask(Method::POST, path, serde_json::to_vec(body)?))
    }

    pub(super) fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        block_on(self.ask(Method::DELETE, path, Vec::new()))
    }

    async fn ask<T: DeserializeOwned>(&self, method: Method, path: &str, body: Vec<u8>) -> Result<T> {
        let (address, has_tls) = (&self.http.address, self.http.has_tls || self.credentials.has_ca_file());
        let (dialer, user) = self.credentials.for_http(has_tls)?;
        let url = format!("{}://{address}", if has_tls { "https" } else { "http" });
        let asked = format!("{method} {url}{path}");
        let mut request = Request::builder().method(method).uri(path).header(HOST, address.to_string());
        if let Some(user) = &user {
            request = request.header(AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(user)));
        }
        let request = request.header(CONTENT_TYPE, "application/json").body(Full::from(body))?;
        let socket = within(CONNECT_TIMEOUT, dialer.dial(&address.host, address.port)).await;
        let socket = socket.map_err(|cause| match cause.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::PermissionDenied => anyhow!("cannot connect to {url}: {cause}"),
            _ => Unreachable(format!("no klamm answers at {url}: {cause}")).into(),
        })?;
        let (status, body) = within(REPLY_TIMEOUT, exchange(socket, request))
            .await
            .with_context(|| format!("{asked} failed; is that klamm's HTTP port? With TLS it takes https://"))?;
        if status.is_success() {
            let json = if body.is_empty() { b"null" } else { &body[..] };
            return serde_json::from_slice(json).with_context(|| format!("the reply to {asked} is not klamm's"));
        }
        let Refusal { error } = serde_json::from_slice(&body).map_err(|_| anyhow!("{asked} gives {status}"))?;
        if status == StatusCode::UNAUTHORIZED && user.is_none() {
            bail!("{error}; give --user NAME:PASSWORD or --command-config");
        }
        bail!(error)
    }
}

async fn exchange(socket: Box<dyn Socket>, request: Request<Full<Bytes>>) -> io::Result<(StatusCode, Bytes)> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await.map_err(io::Error::other)?.into_parts();
    let body = Limited::new(body, MAX_REPLY_BYTES).collect().await.map_err(io::Error::other)?;
    Ok((head.status, body.to_bytes()))
}
