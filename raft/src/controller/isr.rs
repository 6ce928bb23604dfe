//! The changes to ISRs that brokers ask for.

use klamm_protocol::{ApiError, ErrorCode, LeaderEpoch, NodeId, PartitionIndex};

use super::brokers::current_run;
use super::edit::edit_each;
use super::{ByTopic, Command};
use crate::metadata::{BrokerEpoch, Image, Partition};
use crate::stored::stored_struct;

/// A leader's new ISRs. Each that is accepted raises its partition epoch, so no request from before it can follow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeIsr {
    pub leader: NodeId,
    pub broker_epoch: BrokerEpoch,
    /// For each replica that is being added, the run that the leader saw catch up (KIP-903).
    pub follower_epochs: Vec<(NodeId, BrokerEpoch)>,
    pub topics: ByTopic<IsrChange>,
}

stored_struct!(ChangeIsr { leader, broker_epoch, follower_epochs: nested, topics: nested });

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IsrChange {
    pub partition: PartitionIndex,
    pub leader_epoch: LeaderEpoch,
    /// That of the state which this replaces.
    pub partition_epoch: i32,
    pub isr: Vec<NodeId>,
}

stored_struct!(IsrChange { partition, leader_epoch, partition_epoch, isr });

impl Command for ChangeIsr {
    /// One for each change, in order.
    type Outcome = Vec<Result<(), ErrorCode>>;

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        current_run(image, self.leader, self.broker_epoch).map(drop)
    }

    fn apply(&self, image: &mut Image) -> Result<Self::Outcome, ApiError> {
        self.check(image)?;
        let may_join = |&(node, epoch)| current_run(image, node, epoch).ok()?.is_active().then_some(node);
        let eligible: Vec<NodeId> = self.follower_epochs.iter().filter_map(may_join).collect();
        let index_of = |change: &IsrChange| change.partition;
        Ok(edit_each(image, &self.topics, index_of, |change, _, old, draft| {
            change.check(old, self.leader, &eligible)?;
            old.replicas.isr().iter().for_each(|&node| draft.leave_isr(node));
            change.isr.iter().for_each(|&node| draft.join_isr(node));
            draft.renews_partition_epoch = true;
            Ok(())
        }))
    }
}

impl IsrChange {
    fn check(&self, old: &Partition, leader: NodeId, eligible: &[NodeId]) -> Result<(), ErrorCode> {
        let is_sound = |(at, node)| old.replicas.nodes().contains(node) && !self.isr[..at].contains(node);
        if self.leader_epoch < old.leader_epoch {
            Err(ErrorCode::FENCED_LEADER_EPOCH)
        } else if self.leader_epoch > old.leader_epoch {
            Err(ErrorCode::UNKNOWN_LEADER_EPOCH)
        } else if old.leader != Some(leader) {
            Err(ErrorCode::INVALID_REQUEST)
        } else if self.partition_epoch != old.partition_epoch {
            Err(ErrorCode::INVALID_UPDATE_VERSION)
        } else if !self.isr.contains(&leader) || !self.isr.iter().enumerate().all(is_sound) {
            Err(ErrorCode::INVALID_REQUEST)
        } else if !self.isr.iter().all(|node| old.replicas.isr().contains(node) || eligible.contains(node)) {
            Err(ErrorCode::INELIGIBLE_REPLICA)
        } else {
            Ok(())
        }
    }
}

/// Replicas that are full or damaged hand over and leave, wherever another is in the ISR. They do not stay eligible.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeaveIsr {
    pub broker: NodeId,
    pub broker_epoch: BrokerEpoch,
    pub topics: ByTopic<PartitionIndex>,
}

stored_struct!(LeaveIsr { broker, broker_epoch, topics: nested });

impl Command for LeaveIsr {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        current_run(image, self.broker, self.broker_epoch).map(drop)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        edit_each::<_, ErrorCode>(image, &self.topics, Clone::clone, |_, _, old, draft| {
            if old.replicas.isr().iter().any(|&node| node != self.broker) {
                draft.doubt(self.broker);
            }
            Ok(())
        });
        Ok(())
    }
}
