//! The limits on the number of connections.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::{BrokerConfig, keys};
use crate::env::Env;

/// The node's memory for each connection. An idle one takes far less, and a handshake or a small request may take half.
const MEMORY_PER_CONNECTION: usize = 64 << 10;
/// The part of the connections that only the listener for followers can use.
const FOLLOWERS_DIVISOR: usize = 32;

pub(super) struct Seats {
    taken: Arc<Mutex<Taken>>,
    max_sockets: usize,
    max_in_memory: usize,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_address: BTreeMap<IpAddr, usize>,
}

/// Dropping it makes room for another connection.
pub(super) struct Seat {
    taken: Arc<Mutex<Taken>>,
    address: IpAddr,
}

impl Seats {
    pub(super) fn new(env: &Env) -> Self {
        Self {
            taken: Arc::default(),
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
        let mut taken = self.taken.lock();
        let total = taken.total;
        if !is_for_followers && total >= max {
            return Err(format!("max.connections is {max}"));
        } else if taken.by_address.get(&address).copied().unwrap_or(0) >= max_from_address {
            return Err(format!("max.connections.per.ip and its overrides allow this address {max_from_address}"));
        } else if total >= share(self.max_sockets) {
            return Err(format!("the limit on open files (ulimit -n) has room for {total} connections"));
        } else if total >= share(self.max_in_memory) {
            return Err(format!("the node's memory has room for {total} connections"));
        }
        taken.total += 1;
        *taken.by_address.entry(address).or_default() += 1;
        Ok(Seat { taken: self.taken.clone(), address })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        taken.total -= 1;
        match taken.by_address.get_mut(&self.address) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(taken.by_address.remove(&self.address)),
        }
    }
}
