//! The connections to one cluster.

use std::collections::BTreeMap;
use std::io::ErrorKind::TimedOut;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use klamm_protocol::messages::Request;
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::messages::describe_quorum::DescribeQuorumRequest;
use klamm_protocol::messages::find_coordinator::FindCoordinatorRequest;
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use klamm_protocol::messages::offset_commit::OffsetCommitRequest;
use klamm_protocol::messages::offset_fetch::OffsetFetchRequest;
use klamm_protocol::{ErrorCode, NodeId};
use parking_lot::Mutex;

use super::{Address, Denied, Retries, Unreachable, check_needs_no_login, connect, judge, within};
use crate::net::{Client, Dialer};

/// A cluster of any make, as a client sees it. It connects on first use, and its clones share their connections.
#[derive(Clone)]
pub(crate) struct Kafka {
    dialer: Dialer,
    client_id: &'static str,
    /// How long one call goes on trying after setbacks.
    pub(super) patience: Duration,
    /// Where brokers are reached, whatever they advertise.
    detours: Arc<Brokers>,
    state: Arc<Mutex<State>>,
}

struct State {
    /// The bootstrap addresses, and the brokers that they have named. Those that failed last come last.
    known: Vec<Address>,
    has_answered: bool,
    /// Whether a request was served, which a broker that wants a login would not have done.
    was_served: bool,
    idle: BTreeMap<Address, Client>,
}

pub(super) type Brokers = BTreeMap<NodeId, Address>;

impl Kafka {
    pub(crate) fn new(dialer: Dialer, bootstrap: Vec<Address>, client_id: &'static str, patience: Duration) -> Self {
        let state = State { known: bootstrap, has_answered: false, was_served: false, idle: BTreeMap::new() };
        Self { dialer, client_id, patience, detours: Arc::default(), state: Arc::new(Mutex::new(state)) }
    }

    /// Reaches these brokers at these addresses, whatever they advertise.
    pub(crate) fn reaching(self, brokers: BTreeMap<NodeId, Address>) -> Self {
        Self { detours: Arc::new(brokers), ..self }
    }

    pub(super) fn retries(&self) -> Retries {
        Retries::begin(self.patience)
    }

    /// Leaves time to ask another broker after one that hangs.
    fn reply_limit(&self) -> Duration {
        (self.patience / 3).max(Duration::from_secs(2))
    }

    /// How long a broker may work on a request, so that its own answer comes before we give up.
    pub(super) fn timeout_ms(&self) -> i32 {
        (self.reply_limit() * 9 / 10).as_millis().try_into().unwrap_or(i32::MAX)
    }

    /// One try. Cancelling it closes the connection.
    pub(super) async fn call<R: Request>(&self, address: &Address, request: &R) -> Result<R::Response> {
        let response = self.call_if_offered(address, request).await?;
        response.with_context(|| format!("the broker at {address} does not offer {}", R::NAME))
    }

    pub(super) async fn call_if_offered<R: Request>(
        &self,
        address: &Address,
        request: &R,
    ) -> Result<Option<R::Response>> {
        let idle = self.state.lock().idle.remove(address);
        let mut client = match idle {
            Some(client) => client,
            None => self.open(slice::from_ref(address)).await?.1,
        };
        let mut response = None;
        if client.is_offered::<R>() {
            let reply = within(self.reply_limit(), client.call(request)).await.inspect_err(|_| self.shun(address));
            if reply.as_ref().is_err_and(|cause| cause.kind() != TimedOut) && !self.state.lock().was_served {
                check_needs_no_login(&self.dialer, slice::from_ref(address), self.client_id, self.reply_limit())
                    .await?;
            }
            response = Some(reply.with_context(|| format!("{} to {address}", R::NAME))?);
            self.state.lock().was_served = true;
        }
        self.state.lock().idle.insert(address.clone(), client);
        Ok(response)
    }

    pub(super) async fn call_any<R: Request>(&self, request: &R) -> Result<R::Response> {
        self.call(&self.any_broker().await?, request).await
    }

    /// If none has ever answered, the addresses are wrong, and that is no setback to wait out.
    pub(super) async fn any_broker(&self) -> Result<Address> {
        let (known, has_answered) = {
            let state = self.state.lock();
            if let Some(connected) = state.known.iter().find(|address| state.idle.contains_key(address)) {
                return Ok(connected.clone());
            }
            (state.known.clone(), state.has_answered)
        };
        let (address, client) =
            self.open(&known).await.map_err(|failure| match has_answered || failure.is::<Denied>() {
                true => failure,
                false => Unreachable(failure.to_string()).into(),
            })?;
        let mut state = self.state.lock();
        state.has_answered = true;
        state.idle.insert(address.clone(), client);
        Ok(address)
    }

    async fn open(&self, addresses: &[Address]) -> Result<(Address, Client)> {
        let (address, mut client) = connect(&self.dialer, addresses, self.client_id, self.reply_limit()).await?;
        // The last versions that ask about one group, and about topics by name. Every broker offers these APIs.
        client.cap_version::<FindCoordinatorRequest>(3);
        client.cap_version::<OffsetFetchRequest>(7);
        client.cap_version::<OffsetCommitRequest>(9);
        client.cap_version::<DeleteTopicsRequest>(5);
        Ok((address.clone(), client))
    }

    fn shun(&self, address: &Address) {
        self.state.lock().known.sort_by_key(|known| known == address);
    }

    /// One try. The brokers that it names can be asked from now on.
    pub(super) async fn metadata(&self, request: &MetadataRequest) -> Result<(MetadataResponse, Brokers)> {
        let response = self.call_any(request).await?;
        judge(response.error_code, None)?;
        let mut brokers = Brokers::new();
        for broker in &response.brokers {
            brokers.insert(broker.node_id, self.address_of(broker.node_id, &broker.host, broker.port)?);
        }
        let known = &mut self.state.lock().known;
        let new: Vec<_> = brokers.values().filter(|address| !known.contains(address)).cloned().collect();
        known.extend(new);
        Ok((response, brokers))
    }

    /// One try.
    pub(super) async fn brokers(&self) -> Result<Brokers> {
        Ok(self.metadata(&MetadataRequest::default()).await?.1)
    }

    /// Where topics are made and deleted. Only in a cluster with ZooKeeper does it matter which broker that is.
    pub(super) async fn controller(&self) -> Result<Address> {
        let request = MetadataRequest::default();
        let (response, mut brokers) = self.retries().persist(|| self.metadata(&request)).await?;
        let asked = self.any_broker().await?;
        let forwards = self.state.lock().idle.get(&asked).is_some_and(Client::is_offered::<DescribeQuorumRequest>);
        Ok(brokers.remove(&response.controller_id).filter(|_| !forwards).unwrap_or(asked))
    }

    /// One try.
    pub(super) async fn coordinator(&self, group: &str) -> Result<(NodeId, Address)> {
        let found = self.call_any(&FindCoordinatorRequest { key: checked(group)?, ..Default::default() }).await?;
        judge(found.error_code, found.error_message)?;
        Ok((found.node_id, self.address_of(found.node_id, &found.host, found.port)?))
    }

    fn address_of(&self, broker: NodeId, host: &str, port: i32) -> Result<Address> {
        if let Some(detour) = self.detours.get(&broker) {
            return Ok(detour.clone());
        }
        let port = port.try_into().with_context(|| format!("a broker advertises {host}:{port}"))?;
        Ok(Address { host: host.into(), port })
    }
}

/// `text`, if a request can carry it.
pub(super) fn checked(text: &str) -> Result<String> {
    let too_long = || format!("a name or setting has {} bytes, and Kafka allows {}", text.len(), i16::MAX);
    ensure!(text.len() <= i16::MAX as usize, ErrorCode::INVALID_REQUEST.because(too_long()));
    Ok(text.into())
}
