//! What all of one node's tasks share, and how they reach the other nodes.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use klamm_protocol::{ClusterId, Uuid};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout};

use super::active::{Batch, Reign};
use super::election::Election;
use super::forward::Proposal;
use super::machine::Images;
use super::net::{Client, Envelope, Greeting, Reply, Request, Standing};
use super::options::Roster;
use super::types::{Cluster, Leader, VoterId};
use super::voter::Voter;
use super::{Address, Role, Status};
use crate::controller::SetDefaults;
use crate::env::{Random, Threads, Transport};
use crate::metadata::BrokerEpoch;

/// How long a call waits for the survey to find where a voter is.
const FINDING_PATIENCE: Duration = Duration::from_secs(1);

/// What each address answered when it was last asked, unless it did not.
pub(super) type Sightings = BTreeMap<Address, Sighting>;

#[derive(Clone, Debug)]
pub(super) struct Sighting {
    pub(super) greeting: Greeting,
    pub(super) at: Instant,
}

pub(super) struct Node {
    pub(super) id: VoterId,
    pub(super) run: Uuid,
    pub(super) roster: Roster,
    pub(super) wanted_cluster: Option<ClusterId>,
    pub(super) session_timeout: Duration,
    pub(super) balance_interval: Option<Duration>,
    pub(super) defaults: SetDefaults,
    pub(super) threads: Arc<dyn Threads>,
    pub(super) random: Arc<dyn Random>,
    pub(super) transport: Arc<dyn Transport>,
    pub(super) client: Client,

    pub(super) cluster: OnceLock<Cluster>,
    pub(super) voter: OnceLock<Voter>,
    pub(super) has_started: AtomicBool,
    pub(super) is_stopping: AtomicBool,
    /// Until the node has its cluster, this holds an empty image that no one sees.
    pub(super) images: Images,
    pub(super) sightings: watch::Sender<Sightings>,
    pub(super) election: Mutex<Election>,
    /// What `election` last said.
    pub(super) leader: watch::Sender<Option<Leader>>,
    /// Set while this node is the active controller.
    pub(super) reign: watch::Sender<Option<Arc<Reign>>>,

    /// Commands on their way to the active controller.
    pub(super) proposals: mpsc::Sender<Proposal>,
    /// Commands that have reached this node as the active controller.
    pub(super) batches: mpsc::Sender<Batch>,
    /// The epoch of this node's broker.
    pub(super) registered: watch::Sender<Option<BrokerEpoch>>,
    /// The position that this node's broker has acted on.
    pub(super) applied: watch::Sender<u64>,
}

pub(super) enum CallError {
    /// The request did not leave, so it can be made again.
    Unsent(io::Error),
    Unanswered(io::Error),
}

impl From<CallError> for io::Error {
    fn from((CallError::Unsent(error) | CallError::Unanswered(error)): CallError) -> Self {
        error
    }
}

/// Waits until `pick` finds something in a value whose sender is borrowed, and so cannot go away.
pub(super) async fn until<T, U>(watched: &watch::Sender<T>, mut pick: impl FnMut(&T) -> Option<U>) -> U {
    let mut values = watched.subscribe();
    loop {
        if let Some(picked) = pick(&values.borrow_and_update()) {
            return picked;
        }
        _ = values.changed().await;
    }
}

impl Node {
    pub(super) fn formation(&self) -> Option<Uuid> {
        self.cluster.get().map(|cluster| cluster.formation)
    }

    pub(super) fn position(&self) -> u64 {
        self.images.borrow().position()
    }

    pub(super) async fn reach(&self, position: u64) {
        until(&self.images, |image| (image.position() >= position).then_some(())).await;
    }

    pub(super) fn leader(&self) -> Option<Leader> {
        *self.leader.borrow()
    }

    pub(super) fn leads(&self) -> bool {
        self.leader().is_some_and(|leader| leader.node_id == self.id)
    }

    pub(super) async fn await_leader(&self) -> Leader {
        until(&self.leader, |leader| *leader).await
    }

    /// Ends once another has taken over from `leader`. Its mere silence does not count, as it may yet answer.
    pub(super) async fn await_successor(&self, leader: Leader) {
        until(&self.leader, |now| now.filter(|&now| now != leader)).await;
    }

    /// Changes the election's state, and publishes what it then says.
    pub(super) fn elect<T>(&self, change: impl FnOnce(&mut Election) -> T) -> T {
        let mut election = self.election.lock();
        let result = change(&mut election);
        let leader = election.leader();
        if self.leader.send_if_modified(|known| std::mem::replace(known, leader) != leader)
            && let Some(leader) = leader
        {
            tracing::debug!(epoch = leader.term, "node {} leads the quorum", leader.node_id.node);
        }
        result
    }

    /// Takes note of whether another node of this cluster claims to lead.
    pub(super) fn hear(&self, from: VoterId, claim: Option<Leader>) {
        if from != self.id {
            let own = self.voter.get().map(|voter| voter.store.vote());
            self.elect(|election| election.hear(from, claim, own, Instant::now()));
        }
    }

    pub(super) fn hear_greeting(&self, greeting: &Greeting) {
        if self.is_ours(greeting) {
            self.hear(greeting.id, greeting.leader());
        }
    }

    fn is_ours(&self, greeting: &Greeting) -> bool {
        greeting.formation.is_some() && greeting.formation == self.formation()
    }

    /// The other nodes that were seen with a log of this cluster.
    pub(super) fn peers<'a>(&self, sightings: &'a Sightings) -> Vec<(VoterId, &'a Standing, Instant)> {
        let others = sightings.values().filter(|seen| self.is_ours(&seen.greeting) && seen.greeting.id != self.id);
        others.filter_map(|seen| Some((seen.greeting.id, seen.greeting.standing.as_ref()?, seen.at))).collect()
    }

    pub(super) fn greeting(&self) -> Greeting {
        let standing = self.voter.get().map(|voter| Standing {
            vote: voter.store.vote(),
            last: voter.store.last(),
            applied: voter.machine.snapshot().last.index,
            voters: voter.membership().voter_ids().collect(),
            leads: self.leader() == Some(voter.store.vote().leader_id) && self.leads(),
            has_leader: self.leader().is_some(),
            can_take_over: !voter.store.is_full() && !self.is_stopping.load(Ordering::Relaxed),
        });
        Greeting {
            id: self.id,
            run: self.run,
            cluster_id: self.cluster.get().map(|cluster| cluster.id.clone()).or(self.wanted_cluster.clone()),
            formation: self.formation(),
            controllers: self.roster.listed.iter().map(|controller| controller.address.clone()).collect(),
            standing,
        }
    }

    pub(super) fn status(&self) -> Status {
        let (leader, voter) = (self.leader(), self.voter.get());
        let role = match voter {
            Some(_) if self.leads() => Role::Leader,
            Some(voter) if voter.membership().voter_ids().any(|id| id == self.id) => Role::Follower,
            _ => Role::Observer,
        };
        let epoch = leader.or(voter.map(|voter| voter.store.vote().leader_id)).map_or(0, |leader| leader.term);
        Status { role, leader: leader.map(|leader| leader.node_id.node), epoch, position: self.position() }
    }

    pub(super) fn envelope(&self, to: VoterId, request: Request) -> Envelope {
        Envelope { from: self.id, to, formation: self.formation(), request }
    }

    /// Where a voter answers with its log open.
    pub(super) async fn find(&self, voter: VoterId) -> io::Result<Address> {
        let found = until(&self.sightings, |sightings| address_of(sightings, voter).cloned());
        timeout(FINDING_PATIENCE, found).await.map_err(|_| ErrorKind::HostUnreachable.into())
    }

    pub(super) async fn call(&self, to: VoterId, request: Request, patience: Duration) -> Result<Reply, CallError> {
        let address = self.find(to).await.map_err(CallError::Unsent)?;
        self.call_at(&address, &self.envelope(to, request), patience).await
    }

    pub(super) async fn call_at(
        &self,
        address: &Address,
        envelope: &Envelope,
        patience: Duration,
    ) -> Result<Reply, CallError> {
        let connection = self.client.connect(address).await.map_err(CallError::Unsent)?;
        self.client.call(address, connection, envelope, patience).await.map_err(CallError::Unanswered)
    }
}

pub(super) fn address_of(sightings: &Sightings, voter: VoterId) -> Option<&Address> {
    let is_it = |seen: &Sighting| seen.greeting.id == voter && seen.greeting.standing.is_some();
    sightings.iter().find(|(_, seen)| is_it(seen)).map(|(address, _)| address)
}
