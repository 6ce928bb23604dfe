//! `/api/cluster`: the nodes, and the quorum.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use klamm_protocol::NodeId;
use klamm_raft::metadata::{Broker, BrokerState};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::partitions::Health;
use super::source::{Reply, client};
use crate::client::{Address, Quorum};
use crate::cluster::Census;

/// Enough to try another broker after one that hangs.
const QUORUM_PATIENCE: Duration = Duration::from_secs(3);
const LOST: &str = "No controller answers. Until most controllers run and reach each other, no topic or leader can \
    change, and the brokers' states may be out of date.";

#[derive(Default, Serialize)]
struct Node {
    id: i32,
    local: bool,
    broker: Option<Value>,
    quorum: Option<Value>,
    leads: usize,
    replicas: usize,
}

/// A lost quorum is no failure here, but what the page must show.
pub(super) async fn describe(census: Census) -> Reply<Value> {
    let quorum = ask_quorum(&census).await;
    Ok(Json(census.look(move |census| overview(census, quorum)).await?))
}

async fn ask_quorum(census: &Census) -> Result<Quorum, &'static str> {
    if !census.knows_controller {
        return Err(LOST);
    }
    let kafka = client(census).map_err(|_| "No broker runs, and only a broker is asked about the quorum.")?;
    let described = timeout(QUORUM_PATIENCE, kafka.quorum()).await.ok().and_then(Result::ok).ok_or(LOST)?;
    described.ok_or("The brokers pose as a Kafka that does not describe its quorum.")
}

fn overview(census: &Census, quorum: Result<Quorum, &str>) -> Value {
    let (image, mut nodes, mut health) = (&census.image, BTreeMap::<NodeId, Node>::new(), Health::default());
    nodes.extend(census.local.keys().map(|&id| (id, Node::default())));
    for (_, partition) in image.topics().flat_map(|topic| topic.partitions.iter()) {
        health.add(partition);
        for &id in partition.replicas.nodes() {
            let node = nodes.entry(id).or_default();
            node.replicas += 1;
            node.leads += usize::from(partition.leader == Some(id));
        }
    }
    image.brokers().for_each(|broker| nodes.entry(broker.id).or_default().broker = Some(registration(broker)));
    for member in quorum.iter().flat_map(|quorum| &quorum.members) {
        let part = json!({ "role": member.role, "lag": member.lag, "heard_ago_ms": member.heard_ago_ms });
        nodes.entry(member.id).or_default().quorum = Some(part);
    }
    let nodes = nodes.into_iter().map(|(id, node)| Node { id: id.0, local: census.local.contains_key(&id), ..node });
    json!({
        "id": image.cluster_id().0,
        "version": env!("CARGO_PKG_VERSION"),
        "topics": image.topics().len(),
        "partitions": image.partition_count(),
        "under_replicated": health.under_replicated,
        "offline": health.offline,
        "quorum_error": quorum.as_ref().err(),
        "quorum": quorum.ok().map(|it| json!({ "leader": it.leader.0, "epoch": it.epoch.0, "high_watermark": it.high_watermark.0 })),
        "nodes": Vec::from_iter(nodes),
    })
}

fn registration(broker: &Broker) -> Value {
    let state = match broker.state {
        BrokerState::Active => "active",
        BrokerState::Fenced => "fenced",
        BrokerState::ShuttingDown => "shutting down",
        BrokerState::Stopped => "stopped",
    };
    let addresses = broker.endpoints.iter().map(|it| Address { host: it.host.clone(), port: it.port });
    json!({ "state": state, "addresses": Vec::from_iter(addresses), "rack": broker.rack })
}
