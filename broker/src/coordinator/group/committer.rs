//! Who a commit of offsets says it comes from.

use klamm_protocol::messages::offset_commit::OffsetCommitRequest;
use klamm_protocol::records::Producer;

pub(super) struct Committer<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    /// Or the generation, in a classic group.
    pub epoch: i32,
    pub manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    /// A version of OffsetCommit from before the consumer protocol.
    Classic,
    Plain,
    InTransaction(Producer),
}

impl<'a> Committer<'a> {
    pub(super) fn of(request: &'a OffsetCommitRequest, manner: Manner) -> Self {
        Self {
            member_id: &request.member_id,
            instance_id: request.group_instance_id.as_deref(),
            epoch: request.generation_id_or_member_epoch,
            manner,
        }
    }

    pub(super) fn is_transactional(&self) -> bool {
        matches!(self.manner, Manner::InTransaction(_))
    }

    /// A producer that says nothing of a consumer, as all did before KIP-447. Only its epoch fences it.
    pub(super) fn is_bare_producer(&self) -> bool {
        self.is_transactional() && self.is_outsider() && self.member_id.is_empty() && self.instance_id.is_none()
    }

    /// An administrator, or a consumer that chooses its own partitions.
    pub(super) fn is_outsider(&self) -> bool {
        self.epoch < 0
    }
}
