//! What Raft relies on in a journal. openraft answers a broken log with a panic or with silence.

use klamm_protocol::wire::DecodeError;
use openraft::EntryPayload;

use crate::controller::AnyCommand;
use crate::quorum::types::{Entry, Membership, Snapshot, Vote, VoterId};
use crate::stored::{self, require};

/// Terms and indexes must be able to rise.
const MAX_COUNT: u64 = 1 << 62;

/// `lone` is this node, if its settings make it the only voter.
pub(super) fn check<'a>(
    snapshot: &Snapshot,
    entries: impl Iterator<Item = &'a Entry>,
    vote: Vote,
    lone: Option<VoterId>,
) -> Result<(), DecodeError> {
    let mut last = snapshot.last;
    require(last.index < MAX_COUNT && snapshot.image.position() == last.index, "its snapshot has a wrong position")?;
    let since = snapshot.membership.log_id();
    require(since.is_some_and(|it| it <= last && it.index <= last.index), "its snapshot ends before its voters began")?;
    check_voters(snapshot.membership.membership(), lone)?;
    for Entry { log_id, payload } in entries {
        require(log_id.index == last.index + 1 && *log_id > last, "its entries have a gap, or are out of order")?;
        last = *log_id;
        match payload {
            EntryPayload::Blank => {}
            EntryPayload::Membership(membership) => check_voters(membership, lone)?,
            // A newer release's command must be found before this one has written a vote.
            EntryPayload::Normal(commands) => {
                commands.iter().try_for_each(|command| stored::decode::<AnyCommand>(command).map(drop))?
            }
        }
    }
    require((last.leader_id.term..MAX_COUNT).contains(&vote.leader_id.term), "its vote does not fit its entries")
}

fn check_voters(membership: &Membership, lone: Option<VoterId>) -> Result<(), DecodeError> {
    let sets = membership.get_joint_config();
    require(!sets.is_empty() && sets.iter().all(|set| !set.is_empty()), "it names no voters")?;
    let is_stranger = |lone| membership.voter_ids().any(|voter| voter != lone);
    require(!lone.is_some_and(is_stranger), "it names other voters than this directory, which is the only one")
}
