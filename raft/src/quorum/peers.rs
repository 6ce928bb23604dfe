//! The network of a quorum with one voter, in which no other can be reached.

use std::io;

use openraft::error::{Fatal, RPCError, RaftError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{AppendEntriesRequest, AppendEntriesResponse, SnapshotResponse, VoteRequest, VoteResponse};
use openraft::{EmptyNode, RaftNetwork, RaftNetworkFactory, Snapshot};

use super::types::{Types, Vote, VoterId};

type Called<T> = Result<T, RPCError<VoterId, EmptyNode, RaftError<VoterId>>>;

pub(super) struct NoPeers;

fn no_route() -> Unreachable {
    Unreachable::new(&io::Error::from(io::ErrorKind::HostUnreachable))
}

impl RaftNetworkFactory<Types> for NoPeers {
    type Network = Self;

    async fn new_client(&mut self, _: VoterId, _: &EmptyNode) -> Self {
        Self
    }
}

impl RaftNetwork<Types> for NoPeers {
    async fn append_entries(
        &mut self,
        _: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Called<AppendEntriesResponse<VoterId>> {
        Err(no_route().into())
    }

    async fn vote(&mut self, _: VoteRequest<VoterId>, _: RPCOption) -> Called<VoteResponse<VoterId>> {
        Err(no_route().into())
    }

    async fn full_snapshot(
        &mut self,
        _: Vote,
        _: Snapshot<Types>,
        _: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<VoterId>, StreamingError<Types, Fatal<VoterId>>> {
        Err(no_route().into())
    }
}
