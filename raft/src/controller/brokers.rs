//! A broker's registration.

use std::sync::Arc;

use klamm_protocol::{ApiError, LeaderEpoch, NodeId};

use super::{AllocateProducerIds, Command, ProducerIdBlock};
use crate::metadata::{Broker, BrokerEpoch, Endpoint, Image, Partition, Topic};
use crate::stored::stored_struct;

/// Announces a new run of a broker, in place of any earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterBroker {
    pub id: NodeId,
    pub rack: Option<String>,
    pub endpoints: Vec<Endpoint>,
}

stored_struct!(RegisterBroker { id, rack, endpoints });

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    pub epoch: BrokerEpoch,
    /// Granted unasked, so that the first producer waits for no sync.
    pub producer_ids: ProducerIdBlock,
}

impl Command for RegisterBroker {
    type Outcome = Registration;

    fn apply(&self, image: &mut Image) -> Result<Registration, ApiError> {
        let producer_ids = AllocateProducerIds.apply(image)?;
        let epoch = BrokerEpoch(image.last_broker_epoch.0 + 1);
        image.last_broker_epoch = epoch;
        let broker = Broker { id: self.id, epoch, rack: self.rack.clone(), endpoints: self.endpoints.clone() };
        Arc::make_mut(&mut image.brokers).insert(self.id, broker);
        // The broker may have lost the end of its logs, so it must not write on in the epochs of its last run.
        sweep(image, |partition| (partition.leader == Some(self.id)).then(|| with_next_leader_epoch(partition)));
        Ok(Registration { epoch, producer_ids })
    }
}

fn with_next_leader_epoch(partition: &Partition) -> Partition {
    Partition {
        leader_epoch: LeaderEpoch(partition.leader_epoch.0 + 1),
        partition_epoch: partition.partition_epoch + 1,
        ..partition.clone()
    }
}

/// Replaces every partition for which `change` gives a new one.
fn sweep(image: &mut Image, change: impl Fn(&Partition) -> Option<Partition>) {
    for topic in image.clone().topics() {
        if let Some(partitions) = topic.partitions.changed(&change) {
            image.put_topic(Topic {
                id: topic.id,
                name: topic.name.clone(),
                configs: topic.configs.clone(),
                partitions,
            });
        }
    }
}
