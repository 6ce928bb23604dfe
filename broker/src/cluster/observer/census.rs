//! The whole cluster's partitions, each with the figures of one replica, and the ways to its brokers.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;

use klamm_protocol::{NodeId, PartitionIndex};
use klamm_raft::metadata::{Image, Partition, Topic};
use tokio::task::JoinError;

use super::{Logs, Observer};
use crate::net::Dialer;
use crate::replica::Figures;

pub(crate) struct Census {
    /// The newest that a node of this process has.
    pub image: Arc<Image>,
    /// The nodes that run in this process. A broker has the address at which it listens for the other brokers.
    pub local: BTreeMap<NodeId, Option<SocketAddr>>,
    /// For the listener on which brokers reach each other, with a node's own credentials.
    pub dialer: Option<Dialer>,
    pub knows_controller: bool,
    logs: Logs,
    observer: Observer,
}

#[derive(Clone, Copy)]
pub(crate) struct Counted<'a> {
    pub index: PartitionIndex,
    pub metadata: &'a Partition,
    /// The leader's if it is in this process, or else those of any replica that is.
    pub log: Option<Figures>,
}

impl Observer {
    /// `None` while no node runs.
    pub(crate) fn census(&self) -> Option<Census> {
        let running = self.running();
        let local = running.iter().map(|node| {
            let config = node.broker.as_ref().map(|broker| &broker.node);
            let listener = config.and_then(|config| {
                let name = config.endpoints().into_iter().next()?.listener;
                config.listeners.iter().find(|listener| listener.name == name)
            });
            (node.id, listener.map(|listener| listener.local_address()))
        });
        let image = running.iter().map(|node| node.quorum.image()).max_by_key(|image| image.position())?;
        let between_brokers = image.brokers().find_map(|broker| Some(broker.endpoints.first()?.listener.clone()));
        Some(Census {
            dialer: between_brokers.and_then(|listener| running.first()?.dialers.to(&listener).ok()),
            image,
            local: local.collect(),
            knows_controller: running.iter().any(|node| node.quorum.status().leader.is_some()),
            logs: self.logs(),
            observer: self.clone(),
        })
    }
}

impl Census {
    /// As [`Observer::look`].
    pub(crate) async fn look<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        self.observer.clone().look(move |_| work(&self)).await
    }

    /// Those of `topic` whose numbers are in `range`. Blocking.
    pub(crate) fn partitions<'a>(&'a self, topic: &'a Topic, range: Range<usize>) -> impl Iterator<Item = Counted<'a>> {
        let views = self.logs.views.iter();
        let copies: Vec<_> = views.filter_map(|(node, view)| Some((*node, view.topic_by_id(topic.id).ok()?))).collect();
        topic.partitions.iter_from(range.start).take(range.len()).map(move |(index, metadata)| {
            let leader = copies.iter().find(|(node, _)| Some(*node) == metadata.leader);
            let mut holders = leader.into_iter().chain(&copies);
            let log = holders.find_map(|(_, copy)| copy.replica(index).ok()?.figures(self.logs.now));
            Counted { index, metadata, log }
        })
    }

    /// The bytes that a replica has lately taken in a second.
    pub(crate) fn byte_rate(&self, log: &Figures) -> u64 {
        log.byte_rate(self.logs.now) as u64
    }
}
