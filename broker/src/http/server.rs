//! Opens the HTTP and HTTPS ports and serves their connections, within bounds on their number and their time.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use super::access::{Policed, Policy, Visitor};
use super::faults::Controlled;
use super::routes::{self, Observed};
use crate::cluster::Cluster;
use crate::config::{ConfigError, HttpConfig, keys};
use crate::env::{Listener, Socket, Tcp};
use crate::net::{BindError, Gate, Principal, bind};

const MAX_CONNECTIONS: usize = 64;
/// At the limit, the oldest connection gives way to a new one once it has had this long.
const TURN: Duration = Duration::from_secs(1);
const MAX_BUFFER_BYTES: usize = 64 << 10;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(300);
const ACCEPT_RETRY: Duration = Duration::from_secs(1);
const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\r\ntoo many connections\n";

#[derive(Debug, thiserror::Error)]
pub(crate) enum HttpError {
    #[error("cannot serve HTTP, which --http-port and --host move: {0}")]
    Http(BindError),
    #[error("cannot serve HTTPS, which klamm.https.port and --host move: {0}")]
    Https(BindError),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// Serves for as long as the runtime that started it runs.
pub(crate) struct HttpServer {
    address: SocketAddr,
    port_given_up: Option<u16>,
    observed: Observed,
    controlled: Controlled,
    policed: Policed,
    site: Site,
    config: HttpConfig,
}

/// What all ports share.
#[derive(Clone)]
struct Site {
    router: Router,
    slots: Arc<Slots>,
}

/// The connections that are being served, oldest first.
#[derive(Default)]
struct Slots(Mutex<VecDeque<(Instant, AbortHandle)>>);

impl Slots {
    fn make_room(&self) -> bool {
        let mut served = self.0.lock();
        served.retain(|(_, task)| !task.is_finished());
        if served.len() >= MAX_CONNECTIONS
            && let Some((_, oldest)) = served.pop_front_if(|(since, _)| since.elapsed() >= TURN)
        {
            oldest.abort();
        }
        served.len() < MAX_CONNECTIONS
    }
}

impl HttpServer {
    pub(crate) async fn start(config: &HttpConfig) -> Result<Self, HttpError> {
        let (bound, port_given_up) = match bind(&Tcp, &config.addresses, config.port).await {
            Err(error) if !config.port_chosen && error.is_port_taken() => {
                (bind(&Tcp, &config.addresses, 0).await, Some(config.port))
            }
            bound => (bound, None),
        };
        let bound = bound.map_err(HttpError::Http)?;
        let (observed, controlled, policed) = (Observed::default(), Controlled::default(), Policed::default());
        let router = routes::router(observed.clone(), controlled.clone(), policed.clone(), &config.host_names);
        let site = Site { router, slots: Arc::default() };
        for listener in bound.listeners {
            tokio::spawn(accept(listener, None, site.clone()));
        }
        let address = config.addresses[0].reachable(bound.address.port());
        Ok(Self { address, port_given_up, observed, controlled, policed, site, config: config.clone() })
    }

    /// Until this is called, only `/healthz` succeeds. HTTPS starts here, since `--tls` has made its key by now.
    pub(crate) async fn observe(&self, cluster: &Cluster) -> Result<(), HttpError> {
        let (node, addresses) = (cluster.config(), &self.config.addresses);
        let policy = Policy::new(&node, cluster.observer())?;
        let setting = keys::HTTPS_PORT.name();
        if let Some((port, security)) = node.https()? {
            let gate = Arc::new(Gate::without_sasl(&security)?);
            let bound = bind(&Tcp, addresses, port).await.map_err(HttpError::Https)?;
            info!("HTTPS is on {}", addresses[0].reachable(bound.address.port()));
            for listener in bound.listeners {
                tokio::spawn(accept(listener, Some(gate.clone()), self.site.clone()));
            }
        } else if policy.takes_passwords() && addresses.iter().any(|address| !address.ip.is_loopback()) {
            warn!("the HTTP port is open to other machines, and passwords reach it unencrypted; set {setting}");
        } else if policy.needs_credentials && !policy.takes_passwords() {
            info!("the console and faults are closed, for want of passwords; {setting} takes client certificates");
        }
        self.policed.get_or_init(|| policy);
        self.observed.get_or_init(|| cluster.observer());
        self.controlled.get_or_init(|| cluster.control());
        Ok(())
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// The default port, if it was taken.
    pub(crate) fn port_given_up(&self) -> Option<u16> {
        self.port_given_up
    }
}

/// `gate` is that of HTTPS.
async fn accept(listener: Box<dyn Listener>, gate: Option<Arc<Gate>>, Site { router, slots }: Site) {
    loop {
        let mut socket = match listener.accept().await {
            Ok(socket) => socket,
            Err(error) => {
                warn!("cannot accept an HTTP connection: {error}");
                sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        if slots.make_room() {
            let served = timeout(CONNECTION_TIMEOUT, serve(socket, gate.clone(), router.clone()));
            // However a connection ends, its client knows, and there is nothing to mend here.
            slots.0.lock().push_back((Instant::now(), tokio::spawn(served).abort_handle()));
        } else if gate.is_none() {
            // A new socket has room for these bytes, so this does not wait for the client.
            let _ = socket.write_all(BUSY).await;
        }
    }
}

async fn serve(socket: Box<dyn Socket>, gate: Option<Arc<Gate>>, router: Router) -> Option<()> {
    let (remote, has_tls) = (socket.remote_address().ok()?, gate.is_some());
    let (socket, principal) = match gate {
        Some(gate) => gate.pass(socket, None).await.map(|admitted| (admitted.socket, admitted.principal))?,
        None => (socket, Principal::anonymous()),
    };
    let (visitor, router) = (Visitor { remote, has_tls, principal }, TowerToHyperService::new(router));
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(visitor.clone());
        router.call(request)
    });
    // Without keep-alive, no idle client holds a slot.
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIMEOUT)
        .max_buf_size(MAX_BUFFER_BYTES)
        .serve_connection(TokioIo::new(socket), service);
    connection.await.ok()
}
