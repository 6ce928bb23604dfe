//! Running a JVM until it has compiled its hot code.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::lab::Broker;
use super::usage;
use crate::process::Process;

/// A JVM is warm once its compiler threads take less than this share of its CPU time.
const WARM_COMPILER_SHARE: f64 = 0.03;
/// In time and not in rounds, since three JVMs on the same cores need many more rounds than one.
const MAX_WARM_UP: Duration = Duration::from_secs(300);

/// `round` gives the compiler threads' share. klamm has none, and so gets one round.
pub(super) fn warm_up(broker: Broker, mut round: impl FnMut() -> Result<f64>) -> Result<()> {
    let began = Instant::now();
    for number in 1.. {
        let share = round()?;
        eprintln!("{broker}, warm-up {number}: compiling took {:.1}% of its CPU", share * 100.0);
        if share < WARM_COMPILER_SHARE || began.elapsed() > MAX_WARM_UP {
            break;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) struct Compiling {
    compiler_cpu: Duration,
    cpu: Duration,
}

impl Compiling {
    pub(super) fn so_far(processes: &[&Process]) -> Result<Self> {
        let total = |of: fn(&Process) -> Result<Duration>| processes.iter().copied().map(of).sum::<Result<_>>();
        Ok(Self { compiler_cpu: total(usage::compiler_cpu)?, cpu: total(usage::cpu)? })
    }

    pub(super) fn share_since(self, before: Self) -> f64 {
        (self.compiler_cpu - before.compiler_cpu).div_duration_f64(self.cpu - before.cpu)
    }
}
