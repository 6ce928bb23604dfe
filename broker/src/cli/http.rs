//! Asking a running klamm through its HTTP port, in JSON.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use clap::Args;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use hyper::header::{CONTENT_TYPE, HOST};
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

use super::process::block_on;
use crate::client::{Address, Unreachable, within};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The reply to a fault comes once it holds, which can take an election or a restart.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 256 << 20;

/// Its calls block. A reply with no body reads as `null`.
#[derive(Debug, Args)]
pub(super) struct Http {
    /// klamm's HTTP port, as its ready line gives it
    #[arg(long, global = true, value_name = "HOST:PORT", default_value = "localhost:9404", value_parser = address)]
    http: Address,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
}

/// Also takes what a browser shows for the console.
fn address(text: &str) -> Result<Address, String> {
    text.trim_start_matches("http://").trim_end_matches('/').parse()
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
        let (address, asked) = (&self.http, format!("{method} http://{}{path}", self.http));
        let request = Request::builder().method(method).uri(path).header(HOST, address.to_string());
        let request = request.header(CONTENT_TYPE, "application/json").body(Full::from(body))?;
        let socket = within(CONNECT_TIMEOUT, TcpStream::connect((&*address.host, address.port))).await;
        let socket = socket.map_err(|cause| Unreachable(format!("no klamm answers at http://{address}: {cause}")))?;
        let (status, body) = within(REPLY_TIMEOUT, exchange(socket, request))
            .await
            .with_context(|| format!("{asked} failed; is that klamm's HTTP port?"))?;
        if status.is_success() {
            let json = if body.is_empty() { b"null" } else { &body[..] };
            return serde_json::from_slice(json).with_context(|| format!("the reply to {asked} is not klamm's"));
        }
        let Refusal { error } = serde_json::from_slice(&body).map_err(|_| anyhow!("{asked} gives {status}"))?;
        bail!(error)
    }
}

async fn exchange(socket: TcpStream, request: Request<Full<Bytes>>) -> io::Result<(StatusCode, Bytes)> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await.map_err(io::Error::other)?.into_parts();
    let body = Limited::new(body, MAX_REPLY_BYTES).collect().await.map_err(io::Error::other)?;
    Ok((head.status, body.to_bytes()))
}
