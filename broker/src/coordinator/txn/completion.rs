//! Taking a decided transaction's markers to its partitions, for as long as that takes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use klamm_protocol::messages::write_txn_markers::*;
use klamm_protocol::records::{Marker, Verdict};
use klamm_protocol::{ErrorCode, NodeId};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep;

use super::Transactions;
use super::marking::Outcomes;
use super::shard::{Markers, TransactionalId};
use super::transaction::Partitions;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const MAX_PAUSE: Duration = Duration::from_millis(500);

impl Transactions {
    /// An id has one task at most. The marker of a second could arrive in the producer's next transaction, and end it.
    pub(super) async fn complete_all(self: Arc<Self>, mut prepared: UnboundedReceiver<TransactionalId>) {
        while let Some(id) = prepared.recv().await {
            if self.completing.lock().insert(id.clone(), true).is_none() {
                self.env.spawn(self.clone().complete_while_due(id));
            }
        }
    }

    async fn complete_while_due(self: Arc<Self>, id: TransactionalId) {
        while self.take_turn(&id) {
            self.complete(&id).await;
        }
    }

    fn take_turn(&self, id: &TransactionalId) -> bool {
        let mut completing = self.completing.lock();
        let is_due = completing.get_mut(id).is_some_and(std::mem::take);
        if !is_due {
            completing.remove(id);
        }
        is_due
    }

    /// The shard's answers wait for its records, so no marker goes out before the verdict has committed.
    async fn complete(&self, id: &TransactionalId) {
        let (mut written, mut pause) = (None::<Arc<Markers>>, FIRST_PAUSE);
        loop {
            let (key, news) = (id.clone(), written.clone());
            match self.driver.call(id, move |shard, step| shard.advance(&key, news.as_deref(), step)).await {
                Ok(None) => return,
                // Whoever takes over finds the verdict in the log.
                Err(_) if !self.driver.leads(id) => return,
                Ok(Some(due)) => {
                    let partitions = self.deliver(&due).await;
                    let is_all = partitions == due.partitions;
                    written = Some(Arc::new(Markers { partitions, ..due }));
                    if is_all {
                        continue;
                    }
                }
                // The news may have been taken all the same. Told again, it could pass for that of the producer's next
                // transaction, whose marker is the same under the classic protocol.
                Err(_) => written = None,
            }
            sleep(pause).await;
            pause = MAX_PAUSE.min(pause * 2);
        }
    }

    /// Gives the partitions that need the marker no more.
    async fn deliver(&self, markers: &Markers) -> Partitions {
        let image = self.marking.replicas.view().image.clone();
        let (mut done, mut by_leader) = (Partitions::new(), BTreeMap::<NodeId, Partitions>::new());
        for (name, indexes) in &markers.partitions {
            let topic = image.topic(name);
            for &index in indexes {
                let partitions = match topic.and_then(|topic| topic.partitions.get(index)).map(|it| it.leader) {
                    Some(Some(leader)) => by_leader.entry(leader).or_default(),
                    Some(None) => continue,
                    // A coordinator adds only partitions that its image has, so this one has been deleted.
                    None => &mut done,
                };
                partitions.entry(name.clone()).or_default().insert(index);
            }
        }
        let deliveries = by_leader.into_iter().map(|(leader, partitions)| self.deliver_to(leader, markers, partitions));
        for (topic, codes) in join_all(deliveries).await.into_iter().flatten() {
            // A partition that knows a later epoch has seen the end of this transaction.
            let settled =
                codes.iter().filter(|(_, code)| matches!(*code, ErrorCode::NONE | ErrorCode::INVALID_PRODUCER_EPOCH));
            done.entry(topic).or_default().extend(settled.map(|(index, _)| index));
        }
        done
    }

    async fn deliver_to(&self, leader: NodeId, of: &Markers, partitions: Partitions) -> Outcomes {
        let markers = Markers { marker: of.marker, protocol: of.protocol, partitions };
        if leader == self.node {
            return self.marking.write(&markers).await;
        }
        let response = self.to_leaders.call(leader, &request(markers)).await.unwrap_or_default();
        let topics = response.markers.into_iter().flat_map(|marker| marker.topics);
        topics
            .map(|it| (it.name, it.partitions.iter().map(|it| (it.partition_index, it.error_code)).collect()))
            .collect()
    }
}

fn request(Markers { marker, protocol, partitions }: Markers) -> WriteTxnMarkersRequest {
    let Marker { producer, verdict, coordinator_epoch } = marker;
    let topics = partitions.into_iter();
    let topics =
        topics.map(|(name, all)| WritableTxnMarkerTopic { name, partition_indexes: all.into_iter().collect() });
    let marker = WritableTxnMarker {
        producer_id: producer.id,
        producer_epoch: producer.epoch,
        transaction_result: verdict == Verdict::Commit,
        topics: topics.collect(),
        coordinator_epoch: coordinator_epoch.0,
        transaction_version: protocol.version() as i8,
    };
    WriteTxnMarkersRequest { markers: vec![marker] }
}
