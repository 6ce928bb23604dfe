//! Finds out what a data directory holds, and gives an empty one its first contents.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use klamm_protocol::wire::DecodeError;
use klamm_protocol::{ClusterId, NodeId};
use klamm_storage::DataDir;

use super::journal::{FILE_NAME, Found, Journal};
use super::record::{Base, Change, State};
use super::store::{Log, Store};
use crate::env::{Random, Threads};
use crate::quorum::QuorumError;
use crate::quorum::options::Roster;
use crate::quorum::types::{Cluster, Snapshot, Vote, VoterId};
use crate::stored;

/// Its methods wait for the disk, so they run offloaded.
#[derive(Clone)]
pub(crate) struct Directory {
    pub(crate) dir: DataDir,
    pub(crate) threads: Arc<dyn Threads>,
}

pub(crate) enum Holding {
    /// No log, though it may hold the data of a cluster that it observed.
    Nothing(Option<Cluster>),
    Log(Store, Snapshot),
}

impl Holding {
    pub(crate) fn cluster(&self) -> Option<Cluster> {
        match self {
            Self::Nothing(cluster) => cluster.clone(),
            Self::Log(_, snapshot) => Some(snapshot.cluster()),
        }
    }
}

impl Directory {
    /// Recovers the journal, or draws an identity if there is none. A refused directory is not written to.
    pub(crate) fn open(
        &self,
        roster: &Roster,
        cluster_id: Option<&ClusterId>,
        random: &dyn Random,
    ) -> Result<(VoterId, Holding), QuorumError> {
        let Some(found) = Journal::find(&self.dir).map_err(|error| self.unusable(error))? else {
            if self.dir.holds_store().map_err(|error| self.unusable(error))? {
                // A new cluster would know none of their topics, and so delete them.
                let message =
                    "it is missing, though the directory holds partition logs: restore it, or use an empty directory";
                return Err(self.unusable(io::Error::new(ErrorKind::NotFound, message)));
            }
            let id = VoterId { node: roster.node_id, directory: random.uuid() };
            // Others are about to hear of it. Any other node writes its identity along with its cluster.
            if roster.is_controller && !roster.is_lone() {
                self.create(&Base { id, state: State::Empty })?;
            }
            return Ok((id, Holding::Nothing(None)));
        };
        let invalid = |error: DecodeError| self.unusable(io::Error::new(ErrorKind::InvalidData, error));
        let Base { id, state } = read(&found).map_err(invalid)?;
        let (cluster, log) = match state {
            State::Empty => (None, None),
            State::Observer { cluster } => (Some(cluster), None),
            State::Voter { snapshot, changes } => {
                (Some(snapshot.cluster()), roster.is_controller.then(|| Log::replay(id, snapshot, changes)))
            }
        };
        self.check_owner(id.node, cluster.as_ref(), roster, cluster_id)?;
        if let Some((snapshot, log)) = &log {
            roster.check_against(&snapshot.voter_nodes())?;
            log.check(snapshot, roster.is_lone().then_some(id)).map_err(invalid)?;
        }
        let journal = found.recover().map_err(|error| self.unusable(error))?;
        Ok(match log {
            Some((snapshot, log)) => (id, Holding::Log(Store::new(id, self.threads.clone(), journal, log), snapshot)),
            None => (id, Holding::Nothing(cluster)),
        })
    }

    fn check_owner(
        &self,
        node: NodeId,
        cluster: Option<&Cluster>,
        roster: &Roster,
        given: Option<&ClusterId>,
    ) -> Result<(), QuorumError> {
        let dir = self.dir.path().into();
        match (cluster, given) {
            _ if node != roster.node_id => Err(QuorumError::OtherNode { dir, found: node, given: roster.node_id }),
            (Some(cluster), Some(given)) if cluster.id != *given => {
                Err(QuorumError::OtherCluster { dir, found: cluster.id.clone(), given: given.clone() })
            }
            _ => Ok(()),
        }
    }

    /// Starts a log at `snapshot`, under the leader that wrote its last entry.
    pub(crate) fn start_log(&self, id: VoterId, snapshot: Snapshot) -> Result<Store, QuorumError> {
        let log = Log::after(snapshot.last, Vote { leader_id: snapshot.last.leader_id, committed: true });
        let journal = self.create(&log.base(id, snapshot))?;
        Ok(Store::new(id, self.threads.clone(), journal, log))
    }

    pub(crate) fn remember(&self, id: VoterId, cluster: Cluster) -> Result<(), QuorumError> {
        self.create(&Base { id, state: State::Observer { cluster } }).map(drop)
    }

    fn create(&self, base: &Base) -> Result<Journal, QuorumError> {
        Journal::create(&self.dir, &stored::encode(base)).map_err(|error| self.unusable(error.into()))
    }

    fn unusable(&self, error: io::Error) -> QuorumError {
        QuorumError::Log { path: self.dir.path().join(FILE_NAME), cause: error.to_string() }
    }
}

/// The first frame, with the changes of all the others.
fn read(found: &Found) -> Result<Base, DecodeError> {
    let mut base: Base = stored::decode(&found.frames[0])?;
    if let State::Voter { changes, .. } = &mut base.state {
        for frame in &found.frames[1..] {
            changes.extend(stored::decode::<Vec<Change>>(frame)?);
        }
    }
    Ok(base)
}
