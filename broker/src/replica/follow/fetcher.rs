//! One connection to one leader, and the fetch session on it.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use klamm_protocol::messages::fetch::{FetchRequest, FetchResponse, ReplicaState};
use klamm_protocol::{NodeId, TopicPartition};
use tokio::time::{sleep_until, timeout};
use tracing::{debug, warn};

use super::Mailbox;
use super::copy::{Chore, Copied, Failure};
use super::plan::Plan;
use crate::config::{BrokerConfig, keys};
use crate::net::Client;
use crate::replica::Replicas;

const FIRST_PAUSE: Duration = Duration::from_millis(5);

pub(super) struct Fetcher {
    replicas: Arc<Replicas>,
    leader: NodeId,
    number: u32,
    mailbox: Arc<Mailbox>,
    config: BrokerConfig,
    plan: Plan,
    /// Before the next try, after a failure of the connection or the session.
    pause: Duration,
}

impl Fetcher {
    pub(super) fn new(replicas: Arc<Replicas>, leader: NodeId, number: u32, mailbox: Arc<Mailbox>) -> Self {
        let config = replicas.view().config.clone();
        let plan = Plan::new(max_pause(&config));
        Self { replicas, leader, number, mailbox, config, plan, pause: FIRST_PAUSE }
    }

    pub(super) async fn run(mut self) {
        loop {
            let shared = &self.replicas.shared;
            shared.faults.held.until_released(shared.node).await;
            self.take_orders();
            if self.plan.is_empty() {
                self.mailbox.filled().await;
                continue;
            }
            let Err(cause) = self.converse().await;
            debug!("fetcher {} has lost node {}: {cause}", self.number, self.leader);
            _ = timeout(self.pause, self.mailbox.filled()).await;
            self.pause = max_pause(&self.config).min(self.pause * 2);
        }
    }

    fn take_orders(&mut self) {
        let orders = std::mem::take(&mut *self.mailbox.orders.lock());
        orders.into_iter().for_each(|order| self.plan.obey(order));
    }

    async fn converse(&mut self) -> io::Result<Infallible> {
        let patience = Duration::from_millis(self.config.get(keys::REPLICA_SOCKET_TIMEOUT_MS) as u64);
        let mut client = timeout(patience, self.connect()).await??;
        self.plan.start_over();
        let (mut session_id, mut session_epoch) = (0, 0);
        while !self.plan.is_empty() {
            let request = self.next_request(session_id, session_epoch);
            let response = timeout(patience, self.exchange(&mut client, &request)).await??;
            response.error_code.into_result().map_err(io::Error::other)?;
            (session_id, session_epoch) = (response.session_id, session_epoch.checked_add(1).unwrap_or(1));
            self.pause = FIRST_PAUSE;
            self.copy(response).await;
            // Only here, so that a reply is always judged by the epochs of its request.
            self.take_orders();
        }
        Err(io::Error::other("it leads nothing that this fetcher follows"))
    }

    async fn connect(&self) -> io::Result<Client> {
        let image = self.replicas.view().image.clone();
        let leader = image.broker(self.leader).ok_or_else(|| io::Error::other("it is not registered"))?;
        Client::connect_to(self.replicas.dialers(), leader, format!("fetcher-{}", self.number)).await
    }

    fn blank_request(&self) -> FetchRequest {
        let shared = &self.replicas.shared;
        let replica_state = ReplicaState { replica_id: shared.node, replica_epoch: shared.broker_epoch.0 };
        FetchRequest { replica_state, ..Default::default() }
    }

    fn next_request(&mut self, session_id: i32, session_epoch: i32) -> FetchRequest {
        let mut request = FetchRequest {
            session_id,
            session_epoch,
            min_bytes: self.config.get(keys::REPLICA_FETCH_MIN_BYTES),
            max_bytes: self.config.get(keys::REPLICA_FETCH_RESPONSE_MAX_BYTES),
            ..self.blank_request()
        };
        if self.plan.fill(&mut request, self.config.get(keys::REPLICA_FETCH_MAX_BYTES)) {
            request.max_wait_ms = self.config.get(keys::REPLICA_FETCH_WAIT_MAX_MS);
        }
        request
    }

    /// If new work comes while the leader holds the request, an empty fetch behind it makes the leader answer at once.
    async fn exchange(&self, client: &mut Client, request: &FetchRequest) -> io::Result<FetchResponse> {
        client.renew().await?;
        client.send(request);
        let (resume_at, shared) = (self.plan.resume_at(), &self.replicas.shared);
        tokio::select! {
            biased;
            () = shared.faults.held.until_held(shared.node) => return Err(io::Error::other("this node is held back")),
            response = client.receive::<FetchRequest>() => return response,
            () = self.mailbox.filled() => {}
            () = async { sleep_until(resume_at.expect("the branch is on")).await }, if resume_at.is_some() => {}
        }
        client.send(&self.blank_request());
        let response = client.receive::<FetchRequest>().await?;
        client.receive::<FetchRequest>().await?;
        Ok(response)
    }

    async fn copy(&mut self, response: FetchResponse) {
        let now = self.replicas.shared.env.clock.now();
        let mut chores = Vec::new();
        for topic in response.responses {
            for data in topic.partitions {
                let id = TopicPartition { topic: topic.topic_id, partition: data.partition_index };
                let Some((replica, epoch)) = self.plan.get(id) else { continue };
                match replica.copy(*epoch, data, now, &self.replicas.replication) {
                    Ok(Copied::Nothing) => {}
                    Ok(Copied::Records) => self.plan.mark_moved(id),
                    Ok(Copied::Needs(chore)) => chores.push((replica.clone(), *epoch, chore)),
                    Err(failure) => self.fail(id, failure),
                }
            }
        }
        let starts = chores.iter().filter_map(|(replica, _, chore)| match chore {
            Chore::Tidy { start } => start.map(|start| (replica.clone(), start)),
            _ => None,
        });
        self.replicas.trim_together(starts.collect()).await;
        // Side by side, so that they share their syncs.
        let threads = &self.replicas.shared.env.threads;
        let running = chores
            .into_iter()
            .map(|(replica, epoch, chore)| threads.run(move || (replica.id(), replica.do_chore(epoch, chore, now))));
        for (id, outcome) in join_all(running).await {
            match outcome {
                Ok(()) => self.plan.mark_moved(id),
                Err(failure) => self.fail(id, failure),
            }
        }
    }

    fn fail(&mut self, id: TopicPartition, failure: Failure) {
        let TopicPartition { topic, partition } = id;
        match failure {
            Failure::Passing(code) => debug!("partition {partition} of topic {topic} cannot be copied now: {code}"),
            Failure::Unsound(_) => {
                warn!("cannot copy partition {partition} of topic {topic} from node {}: {failure}", self.leader)
            }
        }
        self.plan.mark_failed(id);
    }
}

fn max_pause(config: &BrokerConfig) -> Duration {
    Duration::from_millis(config.get(keys::REPLICA_FETCH_BACKOFF_MS) as u64)
}
