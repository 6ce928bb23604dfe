//! A wall clock that jumps.

use anyhow::Result;
use klamm::{Fault, Settings};
use klamm_tests::workload::{Ending, TRANSFERS, Transactor};

use super::{DAY_MS, Rig};
use crate::requests::*;

fn days(count: u64) -> Fault {
    Fault::AdvanceClock { ms: count * DAY_MS }
}

#[tokio::test]
async fn sixty_days_of_retention_pass_at_once() -> Result<()> {
    for (nodes, shared_bytes) in [1, 3].into_iter().zip(SHARED_BYTES) {
        let settings = Settings::default().set("klamm.log.shared.bytes", shared_bytes);
        let overrides = format!(":retention.ms={}:message.timestamp.type=LogAppendTime", 60 * DAY_MS);
        let mut rig = Rig::with(nodes, &overrides, settings)?;
        write(&mut rig.client, "a b").await?;
        rig.inject(days(59))?;
        assert_eq!(rig.extent(TOPIC).await?, [0, 2]);
        write(&mut rig.client, "c").await?;
        rig.inject(days(2))?;
        assert_eq!(rig.extent(TOPIC).await?, [2, 3]);
    }
    Ok(())
}

#[tokio::test]
async fn a_jump_compacts_and_the_next_drops_the_tombstones() -> Result<()> {
    let mut rig = Rig::with(1, ":cleanup.policy=compact", Settings::default())?;
    write(&mut rig.client, "a=1 b=1 a=2 b").await?;
    for left in ["a=2 b", "a=2"] {
        rig.inject(days(8))?;
        assert_eq!(read(&mut rig.client).await?, left);
    }
    Ok(())
}

#[tokio::test]
async fn a_jump_times_transactions_out_and_expires_ids_and_offsets() -> Result<()> {
    let mut rig = Rig::new(1)?;
    let mut transactor = Transactor::new(&rig.bootstrap, "x", false);
    transactor.transact(Ending::Commit).await?;
    transactor.transact(Ending::Abandon).await?;
    rig.inject(days(1))?;
    assert_eq!(rig.coordinated().await?, ["x", "x CompleteAbort"]);
    assert_eq!(rig.extent(TRANSFERS).await?, [0, 4]);
    rig.inject(days(8))?;
    assert_eq!(rig.coordinated().await?, [""; 0]);
    Ok(())
}
