//! Each scenario of `cargo xtask hostile`, small and untimed, on a node that is told of little memory.

use anyhow::{Result, ensure};
use klamm_tests::client::eventually;
use klamm_tests::hostile::probe::Probe;
use klamm_tests::hostile::{bombs, mutations, stalls};
use klamm_tests::klamm;
use klamm_tests::process::Process;
use tempfile::tempdir;

async fn check(scenario: impl AsyncFnOnce(&Process) -> Result<()>) -> Result<()> {
    let directory = tempdir()?;
    let mut broker =
        Process::start(klamm!().current_dir(&directory).args(["--port", "0", "--set", "klamm.memory.bytes=67108864"]));
    Probe::prepare(&broker.bootstrap).await?;
    let probe = Probe::start(&broker.bootstrap);
    let outcome = scenario(&broker).await.and(probe.finish().map(drop));
    assert_eq!(broker.exit_status(), None, "{}", broker.log());
    outcome
}

#[tokio::test]
async fn mutated_requests_are_answered_or_close_their_own_connection() -> Result<()> {
    check(async |broker| {
        let tally = mutations::run(&broker.bootstrap, 1_000, 0).await?;
        assert!(tally.answered > 100 && tally.closed > 100, "{tally:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn batches_that_decompress_to_too_much_are_refused_in_every_codec() -> Result<()> {
    check(async |broker| bombs::run(&broker.bootstrap, 1, 16).await.map(drop)).await
}

#[tokio::test]
async fn stalled_connections_give_way_once_they_have_used_up_the_budget() -> Result<()> {
    check(async |broker| {
        let _stalled = stalls::open(&broker.bootstrap, 100).await?;
        let gave_way = async || {
            ensure!(broker.log().contains("others need the memory"));
            Ok(())
        };
        eventually(gave_way).await?;
        Probe::start(&broker.bootstrap).finish().map(drop)
    })
    .await
}
