//! The self-checking workload, on a thread of its own while a test does things to the nodes.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use klamm_protocol::PartitionIndex;
use klamm_tests::workload::{Committer, Producer};
use tokio::sync::watch;

use crate::requests::TOPIC;

/// The topic that the load needs.
pub(crate) const ARGS: &str = "--topic t:3:3:min.insync.replicas=2 --set offsets.topic.num.partitions=3";
const PARTITIONS: i32 = 3;
const PAUSE: Duration = Duration::from_millis(2);

pub(crate) struct Load {
    rounds: watch::Receiver<u64>,
    thread: JoinHandle<Result<()>>,
}

impl Load {
    pub(crate) async fn start(bootstrap: String) -> Self {
        let (done, rounds) = watch::channel(0);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut load = Self { rounds, thread: thread::spawn(move || runtime.block_on(run(&bootstrap, done))) };
        load.progress().await;
        load
    }

    /// Waits until every partition has taken further batches. If the load has failed, [`Self::verify`] says why.
    pub(crate) async fn progress(&mut self) {
        let goal = *self.rounds.borrow() + 10;
        _ = self.rounds.wait_for(|&rounds| rounds >= goal).await;
    }

    pub(crate) async fn verify(mut self) -> Result<()> {
        self.progress().await;
        drop(self.rounds);
        self.thread.join().unwrap()
    }
}

async fn run(bootstrap: &str, rounds: watch::Sender<u64>) -> Result<()> {
    let producers = (0..PARTITIONS).map(|index| Producer::new(bootstrap, TOPIC, PartitionIndex(index)));
    let (mut producers, mut committer) = (try_join_all(producers).await?, Committer::new(bootstrap, TOPIC));
    while !rounds.is_closed() {
        tokio::try_join!(try_join_all(producers.iter_mut().map(|it| it.send(5, 200))), committer.advance())?;
        rounds.send_modify(|rounds| *rounds += 1);
        tokio::time::sleep(PAUSE).await;
    }
    try_join_all(producers.iter_mut().map(Producer::verify)).await.map(drop)
}
