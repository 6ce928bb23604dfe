//! Takes this node's commands and questions to the active controller, wherever that is.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use klamm_protocol::{ApiError, ErrorCode};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::active::{BROKERS_PATIENCE, next_group};
use super::election::TICK;
use super::net::{Committed, Reply, Request};
use super::node::{CallError, Node};
use super::types::{Answer, Leader};
use super::{Description, server};
use crate::controller::Listed;
use crate::stored;

/// How long a command waits for there to be an active controller.
const LEADER_PATIENCE: Duration = Duration::from_secs(5);
/// How long it then waits for the answer, and again for the local image.
const ANSWER_PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// No request that Kafka's default limits let through makes a larger one.
const MAX_COMMAND_BYTES: usize = 256 << 20;

pub(super) struct Proposal {
    command: Bytes,
    deadline: Instant,
    reply: oneshot::Sender<Answer>,
}

/// Queues a command, and gives the future of its outcome.
pub(super) async fn enqueue<C: Listed>(
    node: &Node,
    command: C,
) -> impl Future<Output = Result<C::Outcome, ApiError>> + use<C> {
    let (reply, answer) = oneshot::channel();
    let command = encode(command);
    if command.len() > MAX_COMMAND_BYTES {
        _ = reply.send(Err(ErrorCode::INVALID_REQUEST.because("The change is too large to record. Make it in parts.")));
    } else {
        // A closed queue drops `reply`, which is how the caller learns of it.
        _ = node.proposals.send(Proposal { command, deadline: Instant::now() + LEADER_PATIENCE, reply }).await;
    }
    // The command may have been committed all the same, and a time-out is the error that says so.
    let stopped = |_| ErrorCode::REQUEST_TIMED_OUT.because("The controller stopped before it answered.");
    async move { answer.await.map_err(stopped)?.map(C::outcome) }
}

pub(super) fn encode(command: impl Listed) -> Bytes {
    stored::encode(&command.into_any()).into()
}

/// One group is on its way at a time, which keeps the commands in order.
pub(super) async fn run(node: &Node, mut queue: mpsc::Receiver<Proposal>) -> Infallible {
    loop {
        let group = next_group(&mut queue, |proposal| proposal.command.len()).await;
        let commands: Vec<_> = group.iter().map(|proposal| proposal.command.clone()).collect();
        let deadline = group[group.len() - 1].deadline;
        match submit(node, commands, deadline).await {
            Ok(answers) => group.into_iter().zip(answers).for_each(|(asked, answer)| drop(asked.reply.send(answer))),
            Err(error) => group.into_iter().for_each(|asked| drop(asked.reply.send(Err(error.clone())))),
        }
    }
}

async fn submit(node: &Node, commands: Vec<Bytes>, deadline: Instant) -> Result<Vec<Answer>, ApiError> {
    let Reply::Committed { committed: Committed { position, answers } } =
        ask(node, || Request::Submit { commands: commands.clone() }, deadline).await?
    else {
        return Err(unanswered());
    };
    let behind = |_| ErrorCode::REQUEST_TIMED_OUT.because("This node has yet to catch up with the active controller.");
    timeout(ANSWER_PATIENCE, node.reach(position)).await.map_err(behind)?;
    Ok(answers)
}

/// Ends once the local image holds all that an active controller has committed.
pub(super) async fn catch_up(node: &Node) {
    while submit(node, Vec::new(), Instant::now() + LEADER_PATIENCE).await.is_err() {
        sleep(RETRY_PAUSE).await;
    }
}

pub(super) async fn await_brokers(node: &Node, position: u64) {
    let deadline = Instant::now() + 2 * BROKERS_PATIENCE;
    _ = timeout_at(deadline, ask(node, || Request::AwaitBrokers { position }, deadline)).await;
}

pub(super) async fn describe(node: &Node) -> Result<Description, ApiError> {
    match ask(node, || Request::Describe, Instant::now() + LEADER_PATIENCE).await? {
        Reply::Description { description } => Ok(description),
        _ => Err(unanswered()),
    }
}

/// Asks until a leader takes the request. One that may have been taken is never made again.
async fn ask(node: &Node, request: impl Fn() -> Request, deadline: Instant) -> Result<Reply, ApiError> {
    let leaderless = || ErrorCode::REQUEST_TIMED_OUT.because("There is no active controller.");
    loop {
        let leader = timeout_at(deadline, node.await_leader()).await.map_err(|_| leaderless())?;
        let reply = if leader.node_id == node.id {
            // The only voter waits for nothing but its disk, and gains nothing by giving up.
            let patience = if node.roster.is_lone() { Duration::MAX } else { ANSWER_PATIENCE };
            timeout(patience, server::answer(node, node.envelope(node.id, request())))
                .await
                .map_err(|_| unanswered())?
        } else {
            tokio::select! {
                biased;
                called = node.call(leader.node_id, request(), ANSWER_PATIENCE) => match called {
                    Ok(Reply::Refused) | Err(CallError::Unsent(_)) => None,
                    Ok(reply) => Some(reply),
                    Err(CallError::Unanswered(_)) => return Err(unanswered()),
                },
                () = outlived(node, leader) => return Err(unanswered()),
            }
        };
        match reply {
            Some(reply) => return Ok(reply),
            None if Instant::now() >= deadline => return Err(leaderless()),
            None => sleep(RETRY_PAUSE).await,
        }
    }
}

/// A leader that has handed over is about to answer that it has, so it gets a moment for that.
async fn outlived(node: &Node, leader: Leader) {
    node.await_successor(leader).await;
    sleep(TICK).await;
}

fn unanswered() -> ApiError {
    ErrorCode::REQUEST_TIMED_OUT.because("The active controller did not answer.")
}
