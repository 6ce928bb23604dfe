//! What was acknowledged is still there after a kill, a crash or a restart.

use std::cell::Cell;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use klamm::{Cluster, Settings};
use klamm_protocol::PartitionIndex;
use klamm_tests::client::eventually;
use klamm_tests::klamm;
use klamm_tests::process::Process;
use klamm_tests::workload::{Committer, Producer};

const PARTITIONS: i32 = 4;

/// Calls `interrupt` eight times, each after some more batches were acknowledged, while producers keep sending.
async fn under_load(bootstrap: &str, mut interrupt: impl FnMut(usize)) -> Result<()> {
    let (batches, done) = (Cell::new(0), Cell::new(false));
    let producers = (0..PARTITIONS).map(async |partition| {
        let mut producer = Producer::new(bootstrap, "ledger", PartitionIndex(partition)).await?;
        while !done.get() {
            producer.send(3, 4 * 16usize.pow(partition as u32)).await?;
            batches.set(batches.get() + 1);
        }
        producer.verify().await
    });
    let commits = async {
        let mut committer = Committer::new(bootstrap, "ledger");
        while !done.get() {
            committer.advance().await?;
        }
        committer.advance().await.map(drop)
    };
    let interruptions = async {
        for round in 0..8 {
            let goal = batches.get() + 100;
            eventually(async || {
                ensure!(batches.get() >= goal, "the producers make no progress");
                Ok(())
            })
            .await?;
            interrupt(round);
        }
        done.set(true);
        Ok(())
    };
    tokio::try_join!(try_join_all(producers), commits, interruptions).map(drop)
}

#[tokio::test]
async fn kill_9_under_load_loses_and_repeats_nothing() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let start = |port: &str| {
        let arguments =
            ["--http-port", "0", "--topic", "ledger:4:1:segment.bytes=1048576", "--port", port, "--data-dir"];
        Process::start(klamm!().args(arguments).arg(directory.path()))
    };
    let mut process = start(&klamm_tests::process::quiet_port().to_string());
    let bootstrap = process.bootstrap.clone();
    under_load(&bootstrap, |_| {
        process.end(rustix::process::Signal::KILL);
        process = start(bootstrap.rsplit(':').next().unwrap());
    })
    .await
}

#[tokio::test]
async fn a_node_crashes_and_restarts_in_process_on_its_ports() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let settings = Settings::default().port(klamm_tests::process::quiet_port()).data_dir(&directory);
    let mut cluster = Cluster::start(settings.topic("ledger:4".parse().unwrap()))?;
    under_load(&cluster.bootstrap(), |round| {
        if round % 2 == 0 {
            cluster.crash(1).unwrap();
        }
        cluster.restart(&[1]).unwrap();
    })
    .await?;
    Ok(cluster.stop()?)
}
