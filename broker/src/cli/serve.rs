//! `klamm serve`: starts the cluster and the HTTP port, says that they are ready, and runs until told to stop.

use std::io::{self, Write};

use anyhow::{Context, Result};
use futures_util::FutureExt;
use tokio::task::spawn_blocking;
use tracing::{info, warn};

use super::args::ServeArgs;
use super::process::{self, StopSignals};
use crate::cluster::Cluster;
use crate::config::Settings;
use crate::http::HttpServer;
use crate::node::NodeError;

type Stop = fn(Cluster) -> Result<(), NodeError>;

pub(super) fn run(args: ServeArgs) -> Result<()> {
    process::log_to_stderr();
    process::raise_descriptor_limit();
    process::fit_allocator();
    let ServeArgs { ephemeral, watch_stdin, container, brokers, .. } = args;
    // With no data to keep and no node left to take over, a clean stop would only wait for a quorum that a test broke.
    let stop: Stop = if ephemeral && brokers > Some(1) { discard } else { Cluster::stop };
    let settings = args.into_settings()?;
    // HTTP and signals share the main thread. Nodes have threads of their own.
    process::block_on(async {
        let signals = StopSignals::catch().context("cannot catch signals")?;
        if watch_stdin {
            signals.terminate_when_stdin_closes().context("cannot watch standard input")?;
        }
        let serve = async |settings| serve(settings, container, stop, signals).await;
        if ephemeral { ephemerally(settings, serve).await } else { serve(settings).await }
    })
}

async fn ephemerally(settings: Settings, serve: impl AsyncFnOnce(Settings) -> Result<()>) -> Result<()> {
    let directory = tempfile::TempDir::with_prefix("klamm-").context("cannot make a temporary directory")?;
    serve(settings.data_dir(&directory)).await?;
    directory.close().context("cannot remove the temporary directory")
}

async fn serve(settings: Settings, in_container: bool, stop: Stop, mut signals: StopSignals) -> Result<()> {
    // First, so that a long recovery is not taken for a dead process.
    let http = HttpServer::start(&settings.resolve_http()?).await?;
    // A node waits for its quorum however long that takes, and must be stoppable meanwhile.
    let cluster = tokio::select! {
        cluster = Cluster::launch(settings) => cluster?,
        signal = signals.next() => {
            info!("stopping on {signal}, before the start was complete");
            return Ok(());
        }
    };
    if let Err(failure) = http.observe(&cluster).await {
        spawn_blocking(move || stop(cluster)).await??;
        return Err(failure.into());
    }
    announce(&cluster, &http);
    if in_container {
        // Its Java module waits for the first, and its Python module for the second.
        info!("for Testcontainers, in Kafka's words: Transitioning from RECOVERY to RUNNING");
        info!("for Testcontainers, in Kafka's words: Kafka Server started");
    }
    let failure = tokio::select! {
        signal = signals.next() => {
            info!("stopping on {signal}");
            None
        }
        failure = cluster.failed() => Some(failure),
    };
    let stopped = spawn_blocking(move || stop(cluster)).await?;
    match failure {
        Some(failure) => Err(failure.into()),
        None => Ok(stopped?),
    }
}

/// Dropping the cluster crashes its nodes.
fn discard(cluster: Cluster) -> Result<(), NodeError> {
    cluster.failed().now_or_never().map_or(Ok(()), Err)
}

fn announce(cluster: &Cluster, http: &HttpServer) {
    if let Some(taken) = http.port_given_up() {
        info!("port {taken} is taken, so HTTP is on {}; --http-port chooses one", http.address());
    }
    if let Some(settings) = cluster.client_settings() {
        _ = writeln!(io::stderr().lock(), "{settings}");
    }
    if let Err(error) = writeln!(io::stdout(), "klamm ready bootstrap={} http={}", cluster.bootstrap(), http.address())
    {
        warn!("cannot write the ready line: {error}");
    }
}
