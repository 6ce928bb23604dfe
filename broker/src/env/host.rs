//! The real world of one life of a node: its threads, and a disk that can be taken away.

use std::cell::RefCell;
use std::io;
use std::sync::{Arc, mpsc};
use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::future::BoxFuture;
use klamm_protocol::Timestamp;
use klamm_raft::env::{Clock, Lane, Random, Threads};
use klamm_storage::disk::{OsDisk, RevocableDisk};
use rand::RngCore;
use tokio::runtime::{Builder, Handle, Runtime};

use super::tcp::Tcp;
use super::{Env, shares};

/// Enough to keep a disk's queue full with syncs and cold reads.
const MAX_BLOCKING_THREADS: usize = 64;

/// Dropping a host crashes what runs on it: disk calls fail from then on, and tasks and sockets end.
pub(crate) struct Host {
    env: Env,
    disk: Arc<RevocableDisk>,
    requests: Runtime,
    quorum: Runtime,
    /// While the node is paused, each of its workers waits for one of these to hang up.
    pause: RefCell<Vec<mpsc::Sender<()>>>,
}

impl Host {
    /// `nodes` is how many the process runs.
    pub(crate) fn new(nodes: usize) -> io::Result<Self> {
        let runtime = |name, builder: &mut Builder| builder.thread_name(name).enable_all().build();
        let requests = runtime("requests", Builder::new_multi_thread().max_blocking_threads(MAX_BLOCKING_THREADS))?;
        let quorum = runtime("quorum", Builder::new_multi_thread().worker_threads(1))?;
        let disk = Arc::new(RevocableDisk::new(Arc::new(OsDisk)));
        let env = Env {
            disk: disk.clone(),
            network: Arc::new(Tcp),
            clock: Arc::new(System),
            random: Arc::new(System),
            threads: Arc::new(Lanes { requests: requests.handle().clone(), quorum: quorum.handle().clone() }),
            max_open_files: shares::open_files(nodes),
            max_sockets: shares::sockets(nodes),
            memory_bytes: shares::memory_bytes(nodes),
        };
        Ok(Self { env, disk, requests, quorum, pause: RefCell::default() })
    }

    pub(crate) fn run<T>(&self, node: impl AsyncFnOnce(Env) -> T) -> T {
        self.requests.block_on(node(self.env.clone()))
    }

    /// Occupies every worker, so that no task runs, no timer fires and no socket is read. Work that was offloaded ends.
    pub(crate) fn pause(&self) {
        if !self.pause.borrow().is_empty() {
            return;
        }
        for runtime in [&self.requests, &self.quorum] {
            for _ in 0..runtime.metrics().num_workers() {
                let ((arrive, arrived), (release, released)) = (mpsc::channel::<()>(), mpsc::channel());
                runtime.spawn(async move {
                    drop(arrive);
                    _ = released.recv();
                });
                // One at a time, or a worker might take two of them.
                _ = arrived.recv();
                self.pause.borrow_mut().push(release);
            }
        }
    }

    pub(crate) fn resume(&self) {
        self.pause.take();
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.disk.revoke();
        self.resume();
    }
}

struct Lanes {
    requests: Handle,
    quorum: Handle,
}

impl Threads for Lanes {
    fn spawn(&self, lane: Lane, task: BoxFuture<'static, ()>) {
        match lane {
            Lane::Requests => self.requests.spawn(task),
            Lane::Quorum => self.quorum.spawn(task),
        };
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        self.requests.spawn_blocking(work);
    }
}

/// The clock and the randomness of the operating system.
pub(crate) struct System;

impl Clock for System {
    fn now(&self) -> Timestamp {
        Timestamp(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64)
    }
}

impl Random for System {
    fn fill(&self, bytes: &mut [u8]) {
        rand::rngs::OsRng.fill_bytes(bytes);
    }
}
