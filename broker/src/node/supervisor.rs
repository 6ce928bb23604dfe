//! Turns a panic in any of a node's tasks into the node's failure. Its state is durable, so it must not limp on.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_raft::env::{Lane, Threads};
use tokio::sync::SetOnce;

use super::NodeError;

pub(super) struct Supervisor {
    threads: Arc<dyn Threads>,
    failure: Arc<SetOnce<NodeError>>,
}

impl Supervisor {
    pub(super) fn new(threads: Arc<dyn Threads>) -> Arc<Self> {
        Arc::new(Self { threads, failure: Arc::default() })
    }

    /// Runs a task that ends only by failing.
    pub(super) fn depend_on(&self, task: impl Future<Output = NodeError> + Send + 'static) {
        let failure = self.failure.clone();
        self.spawn(Lane::Requests, task.map(move |cause| drop(failure.set(cause))).boxed());
    }

    /// Ends with the first failure. Later ones tend to follow from it.
    pub(super) async fn failed(&self) -> NodeError {
        self.failure.wait().await.clone()
    }

    fn on_end(&self) -> impl FnOnce(Result<(), Box<dyn Any + Send>>) + Send + use<> {
        let failure = self.failure.clone();
        move |end| {
            if let Err(panic) = end {
                let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                _ = failure
                    .set(NodeError::new(format!("a task panicked: {}", message.unwrap_or("for no given reason"))));
            }
        }
    }
}

impl Threads for Supervisor {
    fn spawn(&self, lane: Lane, task: BoxFuture<'static, ()>) {
        self.threads.spawn(lane, AssertUnwindSafe(task).catch_unwind().map(self.on_end()).boxed());
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        let on_end = self.on_end();
        self.threads.offload(Box::new(move || on_end(panic::catch_unwind(AssertUnwindSafe(work)))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::Host;

    fn failure_after(act: impl FnOnce(&Supervisor)) -> String {
        Host::new(1).unwrap().run(async |env| {
            let supervisor = Supervisor::new(env.threads);
            act(&supervisor);
            supervisor.failed().await.to_string()
        })
    }

    #[test]
    fn a_panic_anywhere_fails_the_node() {
        for lane in [Lane::Requests, Lane::Quorum] {
            let failure = failure_after(|threads| threads.spawn(lane, async move { panic!("in {lane:?}") }.boxed()));
            assert_eq!(failure, format!("a task panicked: in {lane:?}"));
        }
        assert_eq!(
            failure_after(|threads| threads.offload(Box::new(|| panic!("offloaded")))),
            "a task panicked: offloaded"
        );
    }
}
