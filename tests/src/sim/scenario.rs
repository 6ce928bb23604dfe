//! One run of the simulator: clients work while faults strike, then all is healed and everything must be there.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result};
use klamm::Settings;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tokio::time::sleep;
use tracing::info;

use super::cluster::{Cluster, Layout};
use super::faults::Faults;
use super::inspector::{Inspector, check_whole};
use super::users::Users;
use crate::client::eventually;

const INSPECTION_INTERVAL: Duration = Duration::from_millis(12);

/// Each run takes one value of each. The time-outs are short, so that many of them expire in a short run.
const SETTINGS: [(&str, &[&str]); 9] = [
    ("broker.session.timeout.ms", &["600", "1500", "3000"]),
    ("replica.lag.time.max.ms", &["300", "1000", "3000"]),
    ("replica.socket.timeout.ms", &["1500", "30000"]),
    ("replica.fetch.wait.max.ms", &["100", "250"]),
    ("replica.fetch.max.bytes", &["200", "1048576"]),
    ("num.replica.fetchers", &["1", "2"]),
    ("leader.imbalance.check.interval.seconds", &["1", "300"]),
    ("klamm.log.shared.bytes", &["0", "4096", "65536"]),
    ("offsets.topic.num.partitions", &["1"]),
];
const TRANSACTION_SETTINGS: [(&str, &[&str]); 3] = [
    ("transaction.state.log.num.partitions", &["1", "2"]),
    ("transaction.abort.timed.out.transaction.cleanup.interval.ms", &["200"]),
    ("log.cleaner.backoff.ms", &["200", "1000"]),
];

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub layout: Layout,
    /// Whether every batch is synced before it counts, as `flush.messages=1` has it.
    pub flushes: bool,
    /// Whether power fails on more nodes than klamm promises to survive without flushes.
    pub is_reckless: bool,
    /// Whether there are transactions, and a compacted topic.
    pub transacts: bool,
}

impl Scenario {
    /// Sixteen seeds in a row cover every layout, with flushes and without.
    pub fn new(seed: u64) -> Self {
        let layout = match seed / 2 % 8 {
            0 => Layout::Single,
            1 | 2 => Layout::Separate,
            _ => Layout::Combined,
        };
        Self { seed, layout, flushes: seed % 2 == 1, is_reckless: false, transacts: true }
    }

    pub fn run(self) -> turmoil::Result {
        let mut random = StdRng::seed_from_u64(self.seed);
        let settings = SETTINGS.iter().chain(TRANSACTION_SETTINGS.iter().filter(|_| self.transacts));
        let chosen: Vec<_> =
            settings.map(|&(key, values)| (key, *values.choose(&mut random).expect("there are values"))).collect();
        info!("{self:?} with {chosen:?}");
        let flush = self.flushes.then_some(("log.flush.interval.messages", "1"));
        let settings = chosen.into_iter().chain(flush).fold(Settings::default(), |all, (key, it)| all.set(key, it));
        Cluster::simulate(random.r#gen(), self.layout, &settings, async move |cluster| {
            let mut inspector = Inspector::default();
            tokio::select! {
                biased;
                Err(failure) = keep_inspecting(&mut inspector, cluster) => return Err(failure),
                outcome = self.play(cluster, random) => outcome?,
            }
            inspector.inspect_afresh(cluster)?;
            let (epochs, batches) = inspector.totals();
            info!("all checks hold, over {epochs} leader epochs and {batches} committed batches");
            Ok(())
        })
    }

    async fn play(self, cluster: &Cluster, mut random: StdRng) -> Result<()> {
        let users = Users::new(cluster, self.transacts, random.r#gen());
        let faults = async {
            Faults::new(cluster, self.flushes || self.is_reckless, random.r#gen()).strike().await;
            info!("all is healed");
            users.is_healed.set(true);
            Ok(())
        };
        tokio::try_join!(biased; users.work(), faults)?;
        eventually(async || check_whole(cluster)).await.context("the healed cluster does not become whole")
    }
}

async fn keep_inspecting(inspector: &mut Inspector, cluster: &Cluster) -> Result<Infallible> {
    loop {
        inspector.inspect(cluster)?;
        sleep(INSPECTION_INTERVAL).await;
    }
}
