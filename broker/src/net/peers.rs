//! Requests to other brokers that may each wait, and so must not queue behind each other on one connection.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use klamm_protocol::NodeId;
use klamm_protocol::messages::Request;
use klamm_raft::metadata::{Broker, BrokerEpoch};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Client, Dialers};

/// To one broker. Further requests wait for one of them.
const MAX_CONNECTIONS: usize = 32;

pub(crate) struct Peers {
    dialers: Arc<Dialers>,
    client_id: &'static str,
    pools: Mutex<BTreeMap<NodeId, Arc<Pool>>>,
}

/// The connections to one run of a broker.
struct Pool {
    epoch: BrokerEpoch,
    turns: Semaphore,
    idle: Mutex<Vec<Client>>,
}

impl Peers {
    pub(crate) fn new(dialers: Arc<Dialers>, client_id: &'static str) -> Self {
        Self { dialers, client_id, pools: Mutex::default() }
    }

    /// Cancelling it closes the connection.
    pub(crate) async fn call<R: Request>(&self, broker: &Broker, request: &R) -> io::Result<R::Response> {
        let pool = self.pool(broker);
        let _turn = pool.turns.acquire().await;
        let idle = pool.idle.lock().pop();
        let mut client = match idle {
            Some(client) => client,
            None => Client::connect_to(&self.dialers, broker, self.client_id.into()).await?,
        };
        // If one has been closed for idleness, so have the others, which were used longer ago.
        let response = client.call(request).await.inspect_err(|_| pool.idle.lock().clear())?;
        pool.idle.lock().push(client);
        Ok(response)
    }

    fn pool(&self, broker: &Broker) -> Arc<Pool> {
        let mut pools = self.pools.lock();
        if let Some(pool) = pools.get(&broker.id).filter(|pool| pool.epoch >= broker.epoch) {
            return pool.clone();
        }
        let pool =
            Arc::new(Pool { epoch: broker.epoch, turns: Semaphore::new(MAX_CONNECTIONS), idle: Mutex::default() });
        pools.insert(broker.id, pool.clone());
        pool
    }
}
