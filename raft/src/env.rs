//! The seams for time, chance, threads and the network, behind which a simulator can stand.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use futures_util::future::BoxFuture;
use klamm_protocol::{Timestamp, TopicId, Uuid};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;

use crate::metadata::Endpoint;

/// The wall clock. It can jump, so waits use tokio's timers instead.
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

/// The source of every random choice.
pub trait Random: Send + Sync {
    fn fill(&self, bytes: &mut [u8]);
}

impl dyn Random + '_ {
    /// A version 4 UUID, which is never one of Kafka's reserved ids.
    pub fn uuid(&self) -> Uuid {
        /// The base64 digit for '-'. Command lines would take an id that starts with it for a flag.
        const DASH: u8 = 62;
        loop {
            let mut bytes = [0; 16];
            self.fill(&mut bytes);
            if bytes[0] >> 2 != DASH {
                bytes[6] = bytes[6] & 0x0f | 0x40;
                bytes[8] = bytes[8] & 0x3f | 0x80;
                return Uuid(bytes);
            }
        }
    }

    pub fn topic_id(&self) -> TopicId {
        TopicId(self.uuid())
    }

    /// An id that shares its first half with `other`. Topics that are made together then lie together in the maps of
    /// the image, where a change costs by the nodes that it touches.
    pub fn topic_id_near(&self, other: TopicId) -> TopicId {
        let mut id = self.uuid();
        id.0[..8].copy_from_slice(&other.0.0[..8]);
        TopicId(id)
    }
}

/// Where a task runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Requests,
    /// A thread of its own, so that busy clients cannot delay the quorum.
    Quorum,
}

/// A node's threads. Whatever runs on them ends when the node crashes.
pub trait Threads: Send + Sync {
    /// Runs a task inside a tokio runtime.
    fn spawn(&self, lane: Lane, task: BoxFuture<'static, ()>);

    /// Runs work that blocks or computes for long, where it holds up neither lane.
    fn offload(&self, work: Box<dyn FnOnce() + Send>);
}

impl dyn Threads + '_ {
    /// Offloads `work` at once. The future gives its result, or repeats its panic.
    pub fn run<T, F>(&self, work: F) -> impl Future<Output = T> + Send + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let (done, result) = oneshot::channel();
        self.offload(Box::new(move || drop(done.send(panic::catch_unwind(AssertUnwindSafe(work))))));
        async move {
            match result.await {
                Ok(Ok(value)) => value,
                Ok(Err(cause)) => panic::resume_unwind(cause),
                // Only a crash drops work unrun, and it is about to drop the caller too.
                Err(_) => std::future::pending().await,
            }
        }
    }
}

/// A connection to or from a controller. Small writes must leave at once, as they do under `TCP_NODELAY`.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// How the quorum reaches other nodes. It calls from its own lane, and sets its own time limits.
pub trait Transport: Send + Sync {
    /// Connects to a controller's listener.
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Stream>>>;

    /// Asks a broker's inter-broker listener for its incarnation. `ConnectionRefused` gets that broker fenced, so it
    /// must mean that nothing listens there, and never that the network is cut.
    fn identify<'a>(&'a self, endpoint: &'a Endpoint) -> BoxFuture<'a, io::Result<Uuid>>;
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::testing::{Inline, Seeded};

    #[test]
    fn no_id_starts_with_a_dash() {
        let random: &dyn Random = &Seeded::new(1);
        assert!((0..2000).all(|_| !random.topic_id().to_string().starts_with('-')));
    }

    #[test]
    fn ids_near_another_differ_and_sort_together() {
        let random: &dyn Random = &Seeded::new(1);
        let anchor = random.topic_id();
        let near: BTreeSet<_> = (0..2000).map(|_| random.topic_id_near(anchor)).collect();
        let span = near.first().unwrap()..=near.last().unwrap();
        assert_eq!(near.len(), 2000);
        assert!((0..2000).all(|_| !span.contains(&&random.topic_id())));
    }

    #[tokio::test]
    #[should_panic(expected = "in the work")]
    async fn a_panic_in_offloaded_work_reaches_the_caller() {
        <dyn Threads>::run(&Inline, || panic!("in the work")).await
    }
}
