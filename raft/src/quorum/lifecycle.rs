//! A node's life in the quorum: it finds its cluster, runs its tasks, hands over, and lets go.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use klamm_protocol::{ClusterId, Uuid};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use super::active::{self, Batch};
use super::election::{Election, TICK};
use super::error::failed;
use super::forward::{self, Proposal};
use super::log::{Directory, Holding, Store};
use super::net::Client;
use super::node::{Node, until};
use super::options::Roster;
use super::survey::formation::{self, Plan};
use super::types::{Leader, LogId, Membership, Snapshot, StoredMembership, VoterId};
use super::voter::{self, Voter};
use super::{Options, QuorumError, heartbeat, machine, observer, server, survey};
use crate::controller::Command;
use crate::metadata::Image;

/// Past this many waiting commands, submitting waits too.
const QUEUE_LEN: usize = 4096;
const HAND_OVER_PATIENCE: Duration = Duration::from_secs(2);
/// Commands that are on their way to a leader which has handed over must be refused, so that they are sent again.
const LINGER: Duration = Duration::from_millis(20);
const WAITING_REPORT_INTERVAL: Duration = Duration::from_secs(5);

/// Runs until `stopping` says so, or until a failure. `started` gets the node once its image is up to date.
pub(super) async fn run(
    options: Options,
    started: oneshot::Sender<Arc<Node>>,
    mut stopping: watch::Receiver<bool>,
) -> Result<(), QuorumError> {
    let roster = Roster {
        node_id: options.node_id,
        is_controller: options.is_controller,
        listed: options.controllers,
        advertised: options.advertised,
    };
    roster.check()?;
    let directory = Directory { dir: options.dir, threads: options.threads.clone() };
    let (opener, listed, wanted, random) =
        (directory.clone(), roster.clone(), options.cluster_id.clone(), options.random.clone());
    let (id, holding) = options.threads.run(move || opener.open(&listed, wanted.as_ref(), &*random)).await?;
    let (proposals, proposed) = mpsc::channel(QUEUE_LEN);
    let (batches, batched) = mpsc::channel(QUEUE_LEN);
    let new_election = || Election::new(id, options.leader_timeout, options.session_timeout, Instant::now());
    let node = Arc::new(Node {
        id,
        run: options.random.uuid(),
        roster,
        wanted_cluster: options.cluster_id,
        session_timeout: options.session_timeout,
        balance_interval: options.balance_interval,
        defaults: options.defaults,
        threads: options.threads,
        random: options.random,
        client: Client::new(options.transport.clone()),
        transport: options.transport,
        cluster: Default::default(),
        voter: Default::default(),
        has_started: false.into(),
        is_stopping: false.into(),
        images: watch::Sender::new(Arc::new(Image::new(ClusterId(String::new()), Uuid::default()))),
        sightings: Default::default(),
        election: Mutex::new(new_election()),
        leader: Default::default(),
        reign: Default::default(),
        proposals,
        batches,
        registered: Default::default(),
        applied: Default::default(),
    });
    // Before anyone is greeted, since a node that seems empty counts towards forming a new cluster.
    if let Some(cluster) = holding.cluster() {
        _ = node.cluster.set(cluster);
    }
    let end = tokio::select! {
        biased;
        () = stop(&node, &mut stopping) => Ok(()),
        Err(cause) = take_part(&node, directory, holding, proposed, batched) => Err(cause),
        cause = survey::run(&node) => Err(cause),
        never = server::run(&node, options.accepted, options.max_connections, options.max_incoming_bytes) => match never {},
        never = announce(&node, started) => match never {},
    };
    node.elect(|election| *election = new_election());
    node.reign.send_replace(None);
    if let Some(voter) = node.voter.get() {
        voter.close().await;
    }
    node.client.hang_up();
    end
}

/// The other tasks go on meanwhile, since the successor needs this node's log and its vote.
async fn stop(node: &Node, stopping: &mut watch::Receiver<bool>) {
    _ = stopping.wait_for(|&stop| stop).await;
    node.is_stopping.store(true, Ordering::Relaxed);
    if let Some(voter) = node.voter.get().filter(|_| node.leads() && !node.roster.is_lone()) {
        let handed_over = timeout(HAND_OVER_PATIENCE, async {
            let _paused = voter.writing.lock().await;
            voter::hand_over(node, voter).await
        });
        if handed_over.await == Ok(true) {
            sleep(LINGER).await;
        }
    }
}

async fn announce(node: &Arc<Node>, started: oneshot::Sender<Arc<Node>>) -> Infallible {
    let mut caught_up = std::pin::pin!(forward::catch_up(node));
    while timeout(WAITING_REPORT_INTERVAL, &mut caught_up).await.is_err() {
        let controllers = formation::summary(&node.roster, &node.greeting(), &node.sightings.borrow());
        tracing::warn!("waiting for an active controller, which takes all to form and a majority after: {controllers}");
    }
    node.has_started.store(true, Ordering::Relaxed);
    _ = started.send(node.clone());
    std::future::pending().await
}

async fn take_part(
    node: &Arc<Node>,
    directory: Directory,
    holding: Holding,
    proposed: mpsc::Receiver<Proposal>,
    batched: mpsc::Receiver<Batch>,
) -> Result<Infallible, QuorumError> {
    let log = match holding {
        Holding::Log(store, snapshot) => Some((store, snapshot)),
        Holding::Nothing(_) => settle(node, directory).await?,
    };
    let mut tasks: FuturesUnordered<BoxFuture<'_, Result<Infallible, QuorumError>>> = FuturesUnordered::new();
    if let Some((store, snapshot)) = log {
        let voter = Voter::start(node, store, snapshot).await?;
        let voter = node.voter.get_or_init(|| voter);
        tasks.push(voter.failure().map(Err).boxed());
        tasks.push(voter.compact(&node.images).boxed());
        tasks.push(active::commit_all(node, voter, batched).map(Ok).boxed());
        tasks.push(active::run(node, voter).map(Ok).boxed());
    }
    tasks.push(voter::keep_time(node).map(Ok).boxed());
    tasks.push(forward::run(node, proposed).map(Ok).boxed());
    tasks.push(heartbeat::run(node).map(Err).boxed());
    if !node.roster.is_lone() {
        tasks.push(observer::run(node).boxed());
    }
    tasks.select_next_some().await
}

/// Gets a node without a log its first state. A controller's is the start of its log.
async fn settle(node: &Node, directory: Directory) -> Result<Option<(Store, Snapshot)>, QuorumError> {
    let snapshot = loop {
        match until(&node.sightings, |sightings| formation::plan(&node.roster, &node.greeting(), sightings)).await {
            Plan::Form { voters, cluster_id } => break found(node, voters, cluster_id)?,
            Plan::Copy { from, address, formation } => {
                match observer::fetch_snapshot(node, &address, from, formation).await? {
                    Some(snapshot) => break snapshot,
                    None => sleep(TICK).await,
                }
            }
        }
    };
    let (id, cluster) = (node.id, snapshot.cluster());
    if node.roster.is_controller {
        node.roster.check_against(&snapshot.voter_nodes())?;
        _ = node.cluster.set(cluster);
        let first = snapshot.clone();
        return Ok(Some((node.threads.run(move || directory.start_log(id, first)).await?, snapshot)));
    }
    if snapshot.voter_nodes().contains(&id.node) {
        let problem = format!("names controllers of which one is node {}: give this broker another node.id", id.node);
        return Err(node.roster.refuse(problem));
    }
    if node.cluster.set(cluster.clone()).is_ok() {
        node.threads.run(move || directory.remember(id, cluster)).await?;
    }
    machine::publish(&node.images, snapshot.image);
    Ok(None)
}

/// No other voter has voted yet, so the founder's first election and first entry are foregone.
fn found(node: &Node, voters: BTreeSet<VoterId>, cluster_id: Option<ClusterId>) -> Result<Snapshot, QuorumError> {
    let cluster_id = cluster_id.unwrap_or_else(|| ClusterId(node.random.uuid().to_string()));
    let mut image = Image::new(cluster_id, node.random.uuid());
    node.defaults.apply(&mut image).map_err(failed)?;
    let last = LogId::new(Leader::new(1, node.id), 0);
    let membership = StoredMembership::new(Some(last), Membership::new(vec![voters], ()));
    Ok(Snapshot { last, membership, image: Arc::new(image) })
}
