//! Turns waiting commands into entries, one entry and one sync for all that wait together.

use bytes::Bytes;
use klamm_protocol::{ApiError, ErrorCode};
use tokio::sync::{mpsc, oneshot};

use super::store::Store;
use crate::controller::{AnyCommand, AnyOutcome};
use crate::metadata::Image;
use crate::stored;

/// An entry takes no further command once it is this large.
const ENTRY_BYTES: usize = 256 << 10;
/// More than the journal adds to an entry, and to each command.
const ENTRY_OVERHEAD_BYTES: usize = 64;
const COMMAND_OVERHEAD_BYTES: usize = 5;
/// Room in the journal that only vital commands and elections may use.
const SPARE_BYTES: usize = 16 << 10;
/// The part of it that only elections may use.
const ELECTION_BYTES: usize = 1 << 10;

pub(super) type Answer = Result<AnyOutcome, ApiError>;

pub(super) struct Proposal {
    pub(super) command: Bytes,
    pub(super) reply: oneshot::Sender<Answer>,
}

impl Proposal {
    fn size_bytes(&self) -> usize {
        self.command.len() + COMMAND_OVERHEAD_BYTES
    }

    fn refuse(self, error: ApiError) {
        _ = self.reply.send(Err(error));
    }
}

/// Waits for a proposal, and adds those behind it that fit one entry. `None` once every handle is gone.
pub(super) async fn next_group(queue: &mut mpsc::Receiver<Proposal>) -> Option<Vec<Proposal>> {
    let mut group = vec![queue.recv().await?];
    let mut bytes = group[0].size_bytes();
    while bytes < ENTRY_BYTES
        && let Ok(proposal) = queue.try_recv()
    {
        bytes += proposal.size_bytes();
        group.push(proposal);
    }
    Some(group)
}

/// Answers the proposals that are bound to fail, or that the disk has no room for, and returns the rest.
pub(super) fn admit(store: &Store, image: &Image, group: Vec<Proposal>) -> Vec<Proposal> {
    let mut admitted = Vec::new();
    for proposal in group {
        // Behind another command, what holds is known only once that one has been applied.
        match screen(&proposal.command, admitted.is_empty().then_some(image)) {
            Ok(command) => admitted.push((proposal, command.is_vital())),
            Err(error) => proposal.refuse(error),
        }
    }
    let bytes: usize = admitted.iter().map(|(proposal, _)| proposal.size_bytes()).sum();
    if bytes > 0
        && let Err((cause, room_bytes)) = store.make_room(ENTRY_OVERHEAD_BYTES + bytes + SPARE_BYTES)
    {
        tracing::warn!("the metadata log cannot grow: {cause}");
        let error = ErrorCode::KAFKA_STORAGE_ERROR.because(format!("The metadata log cannot grow: {cause}"));
        return keep_vital(admitted, room_bytes.saturating_sub(ENTRY_OVERHEAD_BYTES + ELECTION_BYTES), &error);
    }
    admitted.into_iter().map(|(proposal, _)| proposal).collect()
}

/// Nothing enters the log that cannot be read back, since that would stop every node that applies it.
fn screen(encoded: &[u8], image: Option<&Image>) -> Result<AnyCommand, ApiError> {
    let unreadable = |error| ErrorCode::INVALID_REQUEST.because(format!("The change cannot be recorded: {error}."));
    let command: AnyCommand = stored::decode(encoded).map_err(unreadable)?;
    image.map_or(Ok(()), |image| command.check(image))?;
    Ok(command)
}

fn keep_vital(proposals: Vec<(Proposal, bool)>, mut room_bytes: usize, error: &ApiError) -> Vec<Proposal> {
    let mut kept = Vec::new();
    for (proposal, is_vital) in proposals {
        if is_vital && proposal.size_bytes() <= room_bytes {
            room_bytes -= proposal.size_bytes();
            kept.push(proposal);
        } else {
            proposal.refuse(error.clone());
        }
    }
    kept
}
