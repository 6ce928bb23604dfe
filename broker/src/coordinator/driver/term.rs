//! One partition under one leadership: its machine, and the replies that wait for its records to commit.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use futures_util::FutureExt;
use klamm_protocol::{ErrorCode, Offset};
use klamm_raft::env::Lane;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::log::for_client;
use super::{Leadership, Pending, Setup, View};
use crate::coordinator::machine::{Machine, Output, Reply, Step, Waiter};

/// The most requests that wait for one load. Any more are told to come again.
const MAX_QUEUED_REQUESTS: usize = 10_000;

pub(super) struct Term<M> {
    pub leadership: Leadership,
    pub setup: Arc<Setup<M>>,
    pub state: Mutex<State<M>>,
    /// Has the task look at the state again.
    pub wake: Notify,
}

pub(super) struct State<M> {
    pub phase: Phase<M>,
    view: Arc<View>,
    /// A term gets its task when it first has something to wait for.
    has_task: bool,
}

pub(super) enum Phase<M> {
    /// With the requests that wait for the load, for as long as any may.
    Loading(Option<Vec<Queued<M>>>),
    Active(Active<M>),
    Resigned,
}

/// A request, to be run or refused.
type Queued<M> = Box<dyn FnOnce(Result<(&mut M, &mut Step<'_>), ErrorCode>) + Send>;

pub(super) struct Active<M> {
    pub machine: M,
    /// The end of the log, unless all of it is known to have committed.
    pub uncommitted_end: Option<Offset>,
    /// Oldest first.
    pub held: VecDeque<Held>,
    /// When the task will next run the machine's deadlines.
    pub alarm: Option<Instant>,
}

/// Replies that rest on the log up to `end`.
pub(super) struct Held {
    pub end: Offset,
    pub deadline: Instant,
    pub replies: Vec<Reply>,
}

pub(super) fn release(replies: Vec<Reply>, outcome: Result<(), ErrorCode>) {
    replies.into_iter().for_each(|reply| reply(outcome.map_err(for_client)));
}

impl<M: Machine> Term<M> {
    pub(super) fn begin(setup: Arc<Setup<M>>, leadership: Leadership, view: Arc<View>) -> Arc<Self> {
        let is_empty = setup.log.extent(leadership).is_ok_and(|extent| extent.is_empty());
        let phase =
            if is_empty { Phase::active((setup.new_machine)(leadership.epoch)) } else { Phase::loading(&setup) };
        let state = Mutex::new(State { phase, view, has_task: false });
        Arc::new(Self { leadership, setup, state, wake: Notify::new() })
    }

    /// Starts the first load, if there is anything to load.
    pub(super) fn start(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if matches!(state.phase, Phase::Loading(_)) {
            self.wake_task(&mut state);
        }
    }

    /// Drops every waiter, which sends its client to look for the new coordinator.
    pub(super) fn resign(&self) {
        let _ended = mem::replace(&mut self.state.lock().phase, Phase::Resigned);
        self.wake.notify_one();
    }

    pub(super) fn on_image(self: &Arc<Self>, view: Arc<View>, react: impl FnOnce(&mut M, &mut Step<'_>)) {
        let mut state = self.state.lock();
        state.view = view;
        self.step(&mut state, react);
    }

    pub(super) fn send<T: Send + 'static>(
        self: &Arc<Self>,
        request: impl FnOnce(&mut M, Waiter<T>, &mut Step<'_>) + Send + 'static,
    ) -> Pending<T> {
        let (waiter, answer) = oneshot::channel();
        let mut state = self.state.lock();
        match &mut state.phase {
            Phase::Loading(Some(queue)) if queue.len() < MAX_QUEUED_REQUESTS => {
                queue.push(Box::new(|turn| match turn {
                    Ok((machine, step)) => request(machine, waiter, step),
                    Err(code) => drop(waiter.send(Err(code))),
                }))
            }
            Phase::Loading(_) => return Pending::refusal(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS),
            Phase::Active(_) | Phase::Resigned => self.step(&mut state, |machine, step| request(machine, waiter, step)),
        }
        Pending(answer)
    }

    /// Puts a replayed machine to work, unless the term has ended meanwhile. Fails if its first write does.
    pub(super) fn activate(self: &Arc<Self>, machine: M) -> Result<(), ErrorCode> {
        let mut state = self.state.lock();
        let Phase::Loading(queue) = &mut state.phase else { return Ok(()) };
        let queue = queue.take();
        state.phase = Phase::active(machine);
        if let Err(error) = self.try_step(&mut state, M::loaded) {
            state.phase = Phase::Loading(queue);
            return Err(error);
        }
        for request in queue.into_iter().flatten() {
            self.step(&mut state, |machine, step| request(Ok((machine, step))));
        }
        Ok(())
    }

    /// Tells those who wait for the load to come again, and from now on everyone else.
    pub(super) fn stop_queueing(&self) {
        if let Phase::Loading(queue) = &mut self.state.lock().phase {
            queue
                .take()
                .into_iter()
                .flatten()
                .for_each(|request| request(Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS)));
        }
    }

    /// Gives the machine a turn, if there is one.
    pub(super) fn step(self: &Arc<Self>, state: &mut State<M>, turn: impl FnOnce(&mut M, &mut Step<'_>)) {
        if let Err(error) = self.try_step(state, turn) {
            let (topic, partition) = (self.setup.topic, self.leadership.partition.partition);
            tracing::warn!(topic, %partition, %error, "a coordinator could not write, and will reload its state");
            // The machine is ahead of the log now.
            state.phase = Phase::loading(&self.setup);
            self.wake_task(state);
        }
    }

    fn try_step(
        self: &Arc<Self>,
        state: &mut State<M>,
        turn: impl FnOnce(&mut M, &mut Step<'_>),
    ) -> Result<(), ErrorCode> {
        let Phase::Active(active) = &mut state.phase else { return Ok(()) };
        let mut step = Step {
            now: Instant::now(),
            wall: self.setup.clock.now(),
            image: &state.view.image,
            random: &*self.setup.random,
            max_write_bytes: state.view.max_write_bytes,
            writable: self.setup.log.check_writable(self.leadership).map_err(for_client),
            output: Output::default(),
        };
        turn(&mut active.machine, &mut step);
        let (batches, replies) = step.output.finish();
        for batch in batches {
            match self.setup.log.append(self.leadership, batch) {
                Ok(end) => active.uncommitted_end = Some(end),
                Err(error) => {
                    release(replies, Err(error));
                    return Err(error);
                }
            }
        }
        let was_idle = active.held.is_empty();
        self.release_or_hold(active, replies, step.now);
        let is_due_sooner =
            active.machine.next_deadline().is_some_and(|at| active.alarm.is_none_or(|alarm| at < alarm));
        if is_due_sooner || (was_idle && !active.held.is_empty()) {
            self.wake_task(state);
        }
        Ok(())
    }

    /// A reply that wrote nothing waits too, since it may tell of what others wrote.
    fn release_or_hold(&self, active: &mut Active<M>, replies: Vec<Reply>, now: Instant) {
        let Some(end) = active.uncommitted_end.filter(|_| !replies.is_empty()) else { return release(replies, Ok(())) };
        match self.setup.log.committed(self.leadership, end).now_or_never() {
            Some(outcome) => {
                active.uncommitted_end = outcome.is_err().then_some(end);
                release(replies, outcome);
            }
            None => active.held.push_back(Held { end, deadline: now + self.setup.commit_timeout, replies }),
        }
    }

    fn wake_task(self: &Arc<Self>, state: &mut State<M>) {
        if mem::replace(&mut state.has_task, true) {
            self.wake.notify_one();
        } else {
            self.setup.threads.spawn(Lane::Requests, self.clone().run().boxed());
        }
    }
}

impl<M> Phase<M> {
    fn loading(setup: &Setup<M>) -> Self {
        Self::Loading(setup.waits_for_load.then(Vec::new))
    }

    fn active(machine: M) -> Self {
        Self::Active(Active { machine, uncommitted_end: None, held: VecDeque::new(), alarm: None })
    }
}
