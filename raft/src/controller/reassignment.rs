//! Moving partitions between brokers: the new replicas are added first, and the old ones go once those are in sync.

use klamm_protocol::{ApiError, ErrorCode, NodeId, PartitionIndex};

use super::draft::Draft;
use super::edit::edit_each;
use super::{ByTopic, Command, placement};
use crate::metadata::{Image, Nodes, Partition, Replicas};
use crate::stored::stored_struct;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReassignPartitions {
    pub allow_replication_factor_change: bool,
    pub topics: ByTopic<Reassignment>,
}

stored_struct!(ReassignPartitions { allow_replication_factor_change, topics: nested });

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reassignment {
    pub partition: PartitionIndex,
    /// It replaces the target of a reassignment in progress. `None` cancels that.
    pub target: Option<Vec<NodeId>>,
}

stored_struct!(Reassignment { partition, target });

impl Command for ReassignPartitions {
    /// One for each reassignment, in order.
    type Outcome = Vec<Result<(), ApiError>>;

    fn apply(&self, image: &mut Image) -> Result<Self::Outcome, ApiError> {
        let before = image.clone();
        let index_of = |reassignment: &Reassignment| reassignment.partition;
        Ok(edit_each(image, &self.topics, index_of, |Reassignment { partition, target }, topic, old, draft| {
            let Some(target) = target else {
                return draft.cancel_reassignment(&topic.name, *partition);
            };
            placement::check_assignment(&before, target, target.len())?;
            self.check_replication_factor(&old.replicas, target)?;
            draft.reassign(old, target);
            Ok(())
        }))
    }
}

impl ReassignPartitions {
    fn check_replication_factor(&self, replicas: &Replicas, target: &[NodeId]) -> Result<(), ApiError> {
        let (from, to) = (replicas.replication_factor(), target.len());
        if from == to || self.allow_replication_factor_change {
            return Ok(());
        }
        let message = format!("The replication factor is changed from {from} to {to}");
        Err(ErrorCode::INVALID_REPLICATION_FACTOR.because(message))
    }
}

impl Draft<'_> {
    /// A replica that an earlier target brought in and this one drops is both adding and removing: it may be the only
    /// one in sync, and it goes whether this is completed or cancelled.
    fn reassign(&mut self, old: &Partition, target: &[NodeId]) {
        let replicas = &mut self.replicas;
        let new = without(target, &replicas.nodes);
        replicas.removing = without(&replicas.nodes, target);
        replicas.nodes = target.iter().chain(&replicas.removing).copied().collect();
        let next_generation = old.partition_epoch.wrapping_add(1).cast_unsigned();
        let generation = |&node| old.replicas.generation(node).unwrap_or(next_generation);
        replicas.generations = replicas.nodes.iter().map(generation).collect();
        replicas.adding.extend_from_slice(&new);
        replicas.filling.extend_from_slice(&new);
    }

    /// Ends a reassignment whose new replicas are in sync, unless the ISR would be left too small. Whether it did.
    pub(super) fn complete_reassignment(&mut self) -> bool {
        let Replicas { isr, adding, removing, .. } = &self.replicas;
        let staying = without(isr, removing);
        let is_due = self.replicas.is_reassigning()
            && without(adding, removing).iter().all(|node| staying.contains(node))
            && (removing.is_empty() || staying.len() >= self.min_isr(self.replicas.replication_factor()));
        if is_due {
            self.end_reassignment(&removing.clone());
        }
        is_due
    }

    fn cancel_reassignment(&mut self, topic: &str, partition: PartitionIndex) -> Result<(), ApiError> {
        if !self.replicas.is_reassigning() {
            return Err(ErrorCode::NO_REASSIGNMENT_IN_PROGRESS.into());
        }
        let Replicas { isr, elr, last_known_elr, adding, .. } = &self.replicas;
        let relies_on_new_replicas = without(isr, adding).is_empty()
            && isr.iter().chain(elr).chain(last_known_elr).any(|node| adding.contains(node));
        if relies_on_new_replicas && !self.policy.unclean_leader_election {
            return Err(ErrorCode::INVALID_REPLICA_ASSIGNMENT.because(format!(
                "Unable to revert partition assignment for {topic}:{partition} because it would require an unclean \
                 leader election."
            )));
        }
        self.end_reassignment(&adding.clone());
        Ok(())
    }

    fn end_reassignment(&mut self, leaving: &[NodeId]) {
        let replicas = &mut self.replicas;
        let staying = without(&replicas.nodes, leaving);
        replicas.generations = staying.iter().filter_map(|&node| replicas.generation(node)).collect();
        replicas.nodes = staying;
        replicas.adding.clear();
        replicas.removing.clear();
        for subset in replicas.subsets_mut() {
            *subset = without(subset, leaving);
        }
        replicas.log_ends.retain(|end| !leaving.contains(&end.node));
        // That fences the fetches of those that left.
        self.renews_leader_epoch |= !leaving.is_empty();
    }
}

fn without(nodes: &[NodeId], others: &[NodeId]) -> Nodes {
    nodes.iter().copied().filter(|node| !others.contains(node)).collect()
}
