//! Turns waiting commands into entries, one entry and one sync for all that wait together.

use std::convert::Infallible;

use bytes::Bytes;
use klamm_protocol::{ApiError, ErrorCode};
use tokio::sync::{mpsc, oneshot};

use super::{deposed, reign};
use crate::controller::AnyCommand;
use crate::metadata::Image;
use crate::quorum::log::record::command_bytes;
use crate::quorum::log::{Need, Store};
use crate::quorum::net::{Committed, Reply};
use crate::quorum::node::Node;
use crate::quorum::types::Answer;
use crate::quorum::voter::{Voter, hand_over};
use crate::stored;

/// An entry takes no further command once it is this large.
const ENTRY_BYTES: usize = 256 << 10;
/// More than the journal adds to an entry.
const ENTRY_OVERHEAD_BYTES: usize = 64;

/// Commands from one node.
pub(crate) struct Batch {
    commands: Vec<Bytes>,
    /// Gets `None` if they were not proposed, and is dropped if their fate is unknown.
    reply: oneshot::Sender<Option<Committed>>,
}

/// `None` if this node is not the active controller, and has done nothing.
pub(crate) async fn submit(node: &Node, commands: Vec<Bytes>) -> Option<Reply> {
    let (reply, committed) = oneshot::channel();
    if node.batches.send(Batch { commands, reply }).await.is_err() {
        return Some(Reply::Uncertain);
    }
    committed.await.map_or(Some(Reply::Uncertain), |committed| Some(Reply::Committed { committed: committed? }))
}

/// Waits for an item, and adds those behind it that fit one entry.
pub(crate) async fn next_group<T>(queue: &mut mpsc::Receiver<T>, size_bytes: impl Fn(&T) -> usize) -> Vec<T> {
    // The node holds a sender for as long as anything reads the queue.
    let Some(first) = queue.recv().await else { return std::future::pending().await };
    let (mut bytes, mut group) = (size_bytes(&first), vec![first]);
    while bytes < ENTRY_BYTES
        && let Ok(item) = queue.try_recv()
    {
        bytes += size_bytes(&item);
        group.push(item);
    }
    group
}

pub(crate) async fn commit_all(node: &Node, voter: &Voter, mut queue: mpsc::Receiver<Batch>) -> Infallible {
    loop {
        let group = next_group(&mut queue, |batch| batch.commands.iter().map(command_bytes).sum()).await;
        let commands = group.iter().flat_map(|batch| batch.commands.iter().cloned()).collect();
        match commit(node, voter, commands).await {
            Ok(answers) => {
                let (position, mut answers) = (node.position(), answers.into_iter());
                for Batch { commands, reply } in group {
                    _ = reply
                        .send(Some(Committed { position, answers: answers.by_ref().take(commands.len()).collect() }));
                }
            }
            Err(Uncommitted::NotProposed) => group.into_iter().for_each(|batch| drop(batch.reply.send(None))),
            Err(Uncommitted::Unknown) => {}
        }
    }
}

enum Uncommitted {
    NotProposed,
    Unknown,
}

async fn commit(node: &Node, voter: &Voter, commands: Vec<Bytes>) -> Result<Vec<Answer>, Uncommitted> {
    let leader = reign(node).await.ok_or(Uncommitted::NotProposed)?.leader;
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let _writing = voter.writing.lock().await;
    let (image, screened) = (voter.machine.snapshot().image, commands.clone());
    let verdicts = voter.store.offload(move |store| admit(store, &image, &screened)).await;
    if node.leader() != Some(leader) || voter.store.is_full() && hand_over(node, voter).await {
        return Err(Uncommitted::NotProposed);
    }
    let admitted: Vec<_> = commands.into_iter().zip(&verdicts).filter(|(_, it)| it.is_ok()).map(|(it, _)| it).collect();
    let mut answers = Vec::new().into_iter();
    if !admitted.is_empty() {
        answers = tokio::select! {
            biased;
            written = voter.raft.client_write(admitted) => written.map_err(|_| Uncommitted::Unknown)?.data.into_iter(),
            () = deposed(node, leader) => return Err(Uncommitted::Unknown),
        };
    }
    let answer = |verdict: Result<_, _>| verdict.map_or_else(|refusal| Some(Err(refusal)), |_| answers.next());
    verdicts.into_iter().map(answer).collect::<Option<_>>().ok_or(Uncommitted::Unknown)
}

/// Refuses the commands that are bound to fail, or that the disk has no room for. Of the rest, says which are vital.
fn admit(store: &Store, image: &Image, commands: &[Bytes]) -> Vec<Result<bool, ApiError>> {
    let (mut verdicts, mut bytes) = (Vec::new(), 0);
    for command in commands {
        // Behind another command, what holds is known only once that one has been applied.
        let verdict = screen(command, (bytes == 0).then_some(image));
        bytes += if verdict.is_ok() { command_bytes(command) } else { 0 };
        verdicts.push(verdict.map(|command| command.is_vital()));
    }
    if bytes > 0
        && let Err(shortage) = store.make_room(Need::Entries { bytes: ENTRY_OVERHEAD_BYTES + bytes })
    {
        let error = ErrorCode::KAFKA_STORAGE_ERROR.because(format!("The metadata log cannot grow: {}", shortage.cause));
        let mut room_bytes = shortage.room_bytes.saturating_sub(ENTRY_OVERHEAD_BYTES);
        for (command, verdict) in commands.iter().zip(&mut verdicts) {
            match verdict {
                Ok(true) if command_bytes(command) <= room_bytes => room_bytes -= command_bytes(command),
                Ok(_) => *verdict = Err(error.clone()),
                Err(_) => {}
            }
        }
    }
    verdicts
}

/// Nothing enters the log that cannot be read back, since that would stop every node that applies it.
fn screen(encoded: &[u8], image: Option<&Image>) -> Result<AnyCommand, ApiError> {
    let unreadable = |error| ErrorCode::INVALID_REQUEST.because(format!("The change cannot be recorded: {error}."));
    let command: AnyCommand = stored::decode(encoded).map_err(unreadable)?;
    image.map_or(Ok(()), |image| command.check(image))?;
    Ok(command)
}
