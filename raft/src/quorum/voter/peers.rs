//! Carries Raft's messages to the other voters.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use openraft::error::{Fatal, RPCError, RaftError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{Backoff, RPCOption};
use openraft::raft::{AppendEntriesRequest, AppendEntriesResponse, SnapshotResponse, VoteRequest, VoteResponse};
use openraft::{EmptyNode, RaftNetwork, RaftNetworkFactory};

use crate::quorum::net::{Reply, Request};
use crate::quorum::node::Node;
use crate::quorum::types::{Snapshot, Types, Vote, VoterId};
use crate::stored;

/// A slower sync costs only a repeat, which finds the entries written.
const APPEND_PATIENCE: Duration = Duration::from_secs(2);
const VOTE_PATIENCE: Duration = Duration::from_secs(5);
const INSTALL_PATIENCE: Duration = Duration::from_secs(15);
/// A snapshot costs much to send, so one that was refused is not sent again at once.
const REFUSED_SNAPSHOT_PAUSE: Duration = Duration::from_secs(2);

type Called<T> = Result<T, RPCError<VoterId, EmptyNode, RaftError<VoterId>>>;

pub(super) struct Peers(pub(super) Weak<Node>);

pub(super) struct Peer {
    node: Weak<Node>,
    id: VoterId,
}

impl RaftNetworkFactory<Types> for Peers {
    type Network = Peer;

    async fn new_client(&mut self, id: VoterId, _: &EmptyNode) -> Peer {
        Peer { node: self.0.clone(), id }
    }
}

fn refused() -> Unreachable {
    Unreachable::new(&io::Error::other("it refused"))
}

impl Peer {
    fn node(&self) -> Result<Arc<Node>, Unreachable> {
        self.node.upgrade().ok_or_else(refused)
    }

    async fn call(&self, request: Request, patience: Duration) -> Result<Reply, Unreachable> {
        self.node()?.call(self.id, request, patience).await.map_err(|error| Unreachable::new(&io::Error::from(error)))
    }

    async fn install(&self, vote: Vote, snapshot: openraft::Snapshot<Types>) -> Result<Vote, Unreachable> {
        let node = self.node()?;
        node.find(self.id).await.map_err(|error| Unreachable::new(&error))?;
        let last = snapshot.meta.last_log_id.ok_or_else(refused)?;
        let snapshot = Snapshot { last, membership: snapshot.meta.last_membership, image: *snapshot.snapshot };
        let snapshot = node.threads.run(move || stored::encode(&snapshot).into()).await;
        match self.call(Request::Install { vote, snapshot }, INSTALL_PATIENCE).await? {
            Reply::Done => Ok(vote),
            Reply::Outvoted { vote } => Ok(vote),
            _ => {
                tokio::time::sleep(REFUSED_SNAPSHOT_PAUSE).await;
                Err(refused())
            }
        }
    }
}

impl RaftNetwork<Types> for Peer {
    async fn append_entries(
        &mut self,
        AppendEntriesRequest { vote, prev_log_id, leader_commit, entries }: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Called<AppendEntriesResponse<VoterId>> {
        let request = Request::Append { vote, previous: prev_log_id, committed: leader_commit, entries };
        match self.call(request, APPEND_PATIENCE).await? {
            Reply::Done => Ok(AppendEntriesResponse::Success),
            Reply::Conflict => Ok(AppendEntriesResponse::Conflict),
            Reply::Outvoted { vote } => Ok(AppendEntriesResponse::HigherVote(vote)),
            _ => Err(refused().into()),
        }
    }

    async fn vote(&mut self, request: VoteRequest<VoterId>, _: RPCOption) -> Called<VoteResponse<VoterId>> {
        match self.call(Request::Vote { vote: request.vote, last: request.last_log_id }, VOTE_PATIENCE).await? {
            Reply::Voted { vote, granted, last } => Ok(VoteResponse::new(vote, last, granted)),
            _ => Err(refused().into()),
        }
    }

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: openraft::Snapshot<Types>,
        cancelled: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<VoterId>, StreamingError<Types, Fatal<VoterId>>> {
        tokio::select! {
            biased;
            closed = cancelled => Err(closed.into()),
            installed = self.install(vote, snapshot) => Ok(SnapshotResponse::new(installed?)),
        }
    }

    /// Short, since a call to a voter that is away waits for it to be seen again.
    fn backoff(&self) -> Backoff {
        Backoff::new((0..).map(|failures: u32| Duration::from_millis(2 << failures.min(6))))
    }
}
