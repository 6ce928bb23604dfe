//! Who a commit of offsets says it comes from.

use klamm_protocol::messages::offset_commit::OffsetCommitRequest;

pub(super) struct Committer<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    /// Or the generation, in a classic group.
    pub epoch: i32,
    /// Whether the request's version is one that a member under the consumer protocol may use.
    pub knows_member_epochs: bool,
}

impl<'a> Committer<'a> {
    pub(super) fn of(request: &'a OffsetCommitRequest, knows_member_epochs: bool) -> Self {
        Self {
            member_id: &request.member_id,
            instance_id: request.group_instance_id.as_deref(),
            epoch: request.generation_id_or_member_epoch,
            knows_member_epochs,
        }
    }

    /// An administrator, or a consumer that chooses its own partitions.
    pub(super) fn is_outsider(&self) -> bool {
        self.epoch < 0
    }
}
