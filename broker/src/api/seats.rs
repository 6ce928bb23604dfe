//! The limits on the number of connections.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::config::{BrokerConfig, keys};
use crate::env::Env;
use crate::stats::Stats;

/// The node's memory for each connection. An idle one takes far less, and a handshake or a small request may take half.
const MEMORY_PER_CONNECTION: usize = 64 << 10;
/// The part of the connections that only the listener for followers can use.
const FOLLOWERS_DIVISOR: usize = 32;

pub(super) struct Seats {
    taken: Arc<Taken>,
    max_sockets: usize,
    max_in_memory: usize,
}

struct Taken {
    by_address: Mutex<BTreeMap<IpAddr, usize>>,
    /// It has the total, which changes only under that lock.
    stats: Arc<Stats>,
}

/// Dropping it makes room for another connection.
pub(super) struct Seat {
    taken: Arc<Taken>,
    address: IpAddr,
}

impl Seats {
    pub(super) fn new(env: &Env, stats: Arc<Stats>) -> Self {
        Self {
            taken: Arc::new(Taken { by_address: Mutex::default(), stats }),
            max_sockets: env.max_sockets,
            max_in_memory: env.memory_bytes / MEMORY_PER_CONNECTION,
        }
    }

    /// The error names the limit. As in Kafka, a listener that is kept for followers is exempt from `max.connections`, or
    /// clients could stop replication.
    pub(super) fn take(&self, address: IpAddr, is_for_followers: bool, config: &BrokerConfig) -> Result<Seat, String> {
        let (address, max) = (address.to_canonical(), config.get(keys::MAX_CONNECTIONS) as usize);
        let max_from_address = config.max_connections_from(address);
        let share = |all: usize| if is_for_followers { all } else { all - all / FOLLOWERS_DIVISOR };
        let mut by_address = self.taken.by_address.lock();
        let total = self.taken.stats.connections.load(Relaxed);
        if !is_for_followers && total >= max {
            return Err(format!("max.connections is {max}"));
        } else if by_address.get(&address).copied().unwrap_or(0) >= max_from_address {
            return Err(format!("max.connections.per.ip and its overrides allow this address {max_from_address}"));
        } else if total >= share(self.max_sockets) {
            return Err(format!("the limit on open files (ulimit -n) has room for {total} connections"));
        } else if total >= share(self.max_in_memory) {
            return Err(format!("the node's memory has room for {total} connections"));
        }
        self.taken.stats.connections.fetch_add(1, Relaxed);
        *by_address.entry(address).or_default() += 1;
        Ok(Seat { taken: self.taken.clone(), address })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut by_address = self.taken.by_address.lock();
        self.taken.stats.connections.fetch_sub(1, Relaxed);
        match by_address.get_mut(&self.address) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(by_address.remove(&self.address)),
        }
    }
}
