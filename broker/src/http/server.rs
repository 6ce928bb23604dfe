//! Opens the HTTP port and serves its connections, within bounds on their number and their time.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::faults::Controlled;
use super::routes::{self, Observed};
use crate::cluster::Cluster;
use crate::config::HttpConfig;
use crate::env::{Listener, Socket, Tcp};
use crate::net::{BindError, bind};

const MAX_CONNECTIONS: usize = 64;
const MAX_BUFFER_BYTES: usize = 64 << 10;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(300);
const ACCEPT_RETRY: Duration = Duration::from_secs(1);
const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\r\ntoo many connections\n";

#[derive(Debug, thiserror::Error)]
#[error("cannot serve HTTP, which --http-port and --host move: {0}")]
pub(crate) struct HttpError(BindError);

/// Serves for as long as the runtime that started it runs.
pub(crate) struct HttpServer {
    address: SocketAddr,
    port_given_up: Option<u16>,
    observed: Observed,
    controlled: Controlled,
}

impl HttpServer {
    pub(crate) async fn start(config: &HttpConfig) -> Result<Self, HttpError> {
        let (bound, port_given_up) = match bind(&Tcp, &config.addresses, config.port).await {
            Err(error) if !config.port_chosen && error.is_port_taken() => {
                (bind(&Tcp, &config.addresses, 0).await, Some(config.port))
            }
            bound => (bound, None),
        };
        let bound = bound.map_err(HttpError)?;
        let (observed, controlled) = (Observed::default(), Controlled::default());
        let router = routes::router(observed.clone(), controlled.clone(), &config.host_names);
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        for listener in bound.listeners {
            tokio::spawn(accept(listener, router.clone(), slots.clone()));
        }
        Ok(Self { address: config.addresses[0].reachable(bound.address.port()), port_given_up, observed, controlled })
    }

    /// Until this is called, only `/healthz` succeeds.
    pub(crate) fn observe(&self, cluster: &Cluster) {
        self.observed.get_or_init(|| cluster.observer());
        self.controlled.get_or_init(|| cluster.control());
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// The default port, if it was taken.
    pub(crate) fn port_given_up(&self) -> Option<u16> {
        self.port_given_up
    }
}

async fn accept(listener: Box<dyn Listener>, router: Router, slots: Arc<Semaphore>) {
    loop {
        let mut socket = match listener.accept().await {
            Ok(socket) => socket,
            Err(error) => {
                warn!("cannot accept an HTTP connection: {error}");
                sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        if let Ok(slot) = slots.clone().try_acquire_owned() {
            let served = timeout(CONNECTION_TIMEOUT, serve(socket, router.clone()));
            // However a connection ends, its client knows, and there is nothing to mend here.
            tokio::spawn(async move { drop((served.await, slot)) });
        } else {
            // A new socket has room for these bytes, so this does not wait for the client.
            let _ = socket.write_all(BUSY).await;
        }
    }
}

async fn serve(socket: Box<dyn Socket>, router: Router) -> hyper::Result<()> {
    // Without keep-alive, no idle client holds a slot.
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIMEOUT)
        .max_buf_size(MAX_BUFFER_BYTES)
        .serve_connection(TokioIo::new(socket), TowerToHyperService::new(router));
    connection.await
}
