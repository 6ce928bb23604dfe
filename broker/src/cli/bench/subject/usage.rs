//! What processes on this machine use.

use std::time::Duration;

use anyhow::{Context, Result};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

#[derive(Clone, Copy, Default)]
pub(in crate::cli::bench) struct Usage {
    /// User plus system time, of all together.
    pub cpu: Duration,
    /// Of the largest.
    pub resident_bytes: u64,
}

impl Usage {
    /// `None` for no processes.
    pub(in crate::cli::bench) fn of(pids: &[u32]) -> Result<Option<Self>> {
        let (pids, mut total): (Vec<_>, _) = (pids.iter().copied().map(Pid::from_u32).collect(), None::<Self>);
        let (mut system, wanted) = (System::new()?, ProcessRefreshKind::nothing().with_cpu().with_memory());
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, wanted.without_tasks());
        for pid in pids {
            let process = system.process(pid).with_context(|| format!("there is no process {pid}"))?;
            let total = total.get_or_insert_default();
            total.cpu += Duration::from_millis(process.accumulated_cpu_time());
            total.resident_bytes = total.resident_bytes.max(process.memory());
        }
        Ok(total)
    }
}
