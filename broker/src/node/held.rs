//! Taking a follower that is held back out of the ISRs, without the wait for `replica.lag.time.max.ms`.

use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::NodeId;
use klamm_raft::controller::{ChangeIsr, IsrChange};
use klamm_raft::metadata::{Broker, Image, Topic};
use klamm_raft::quorum::Quorum;
use tokio::time::timeout;

use crate::faults::Faults;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// It goes on while the hold lasts, since a new partition starts with all its replicas in sync.
pub(super) async fn stay_out_of_isrs(node: NodeId, quorum: Quorum, faults: Arc<Faults>) {
    let mut images = quorum.images();
    loop {
        faults.held.until_held(node).await;
        let image = images.borrow_and_update().clone();
        let leaders = image.brokers().filter(|leader| leader.id != node);
        quorum.submit_all(leaders.filter_map(|leader| without(node, leader, &image)).collect()).await;
        _ = timeout(RETRY_PAUSE, images.changed()).await;
    }
}

/// What `leader` would ask for once it had waited long enough for `node`.
fn without(node: NodeId, leader: &Broker, image: &Image) -> Option<ChangeIsr> {
    let changes = |topic: &Topic| -> Vec<_> {
        let led = topic.partitions.iter().filter(|(_, partition)| partition.leader == Some(leader.id));
        led.filter(|(_, partition)| partition.replicas.isr().contains(&node))
            .map(|(index, partition)| IsrChange {
                partition: index,
                leader_epoch: partition.leader_epoch,
                partition_epoch: partition.partition_epoch,
                isr: partition.replicas.isr().iter().copied().filter(|&member| member != node).collect(),
            })
            .collect()
    };
    let topics = image.topics().map(|topic| (topic.id, changes(topic)));
    let topics: Vec<_> = topics.filter(|(_, changes)| !changes.is_empty()).collect();
    let command = ChangeIsr { leader: leader.id, broker_epoch: leader.epoch, follower_epochs: Vec::new(), topics };
    (!command.topics.is_empty()).then_some(command)
}
