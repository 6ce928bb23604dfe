//! What one of a process's nodes may take of its descriptors and its memory.

use rustix::process::{Resource, getrlimit};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// However many nodes there are, each has room for the others and for some clients.
const MIN_SOCKETS: u64 = 256;
/// Many nodes in one process are seldom all busy, and each must still take the requests that Kafka takes.
const MIN_MEMORY_BYTES: u64 = 512 << 20;

/// Reopening a file costs more than a small append, so logs get many descriptors. Most are left to connections.
pub(super) fn open_files(nodes: usize) -> usize {
    (limit(Resource::Nofile) / 4 / nodes as u64).clamp(16, 65_536) as usize
}

/// An eighth is left for the quorum, HTTP, checkpoints and connections to other nodes.
pub(super) fn sockets(nodes: usize) -> usize {
    let all = limit(Resource::Nofile) / 8 * 5;
    (all / nodes as u64).max(MIN_SOCKETS.min(all)) as usize
}

/// Of the least of the machine's memory, the cgroup's limit and `ulimit -d`.
pub(crate) fn memory_bytes(nodes: usize) -> usize {
    let all = System::new().map_or(u64::MAX, offered_bytes).min(limit(Resource::Data));
    (all / nodes as u64).max(MIN_MEMORY_BYTES.min(all)) as usize
}

fn offered_bytes(mut system: System) -> u64 {
    let (own, only_itself) = (Pid::from_u32(std::process::id()), ProcessRefreshKind::nothing().without_tasks());
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, only_itself);
    let in_cgroup = system.process(own).and_then(|process| process.cgroup_limits()).map(|limits| limits.total_memory);
    // The machine's reads as 0 where /proc is missing.
    in_cgroup.into_iter().chain([system.total_memory()]).filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX)
}

fn limit(resource: Resource) -> u64 {
    getrlimit(resource).current.unwrap_or(u64::MAX)
}
