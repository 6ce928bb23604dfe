//! Telling the controller, in bulk: ISRs to change, replicas that give up, and where logs end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::{ApiError, ErrorCode, LeaderEpoch, TopicPartition};
use klamm_raft::controller::{ByTopic, ChangeIsr, IsrChange, LeaveIsr, LogEnd, ReportLogEnds};
use tracing::debug;

use super::agenda::Reports;
use crate::net::ControllerLink;
use crate::replica::Replicas;

/// About as many as fit one entry of the metadata log.
const PARTITIONS_PER_COMMAND: usize = 10_000;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

type List = fn(&mut Reports) -> &mut BTreeSet<TopicPartition>;

impl Replicas {
    /// Without a quorum everything stays on the agenda, and so the ISRs are frozen.
    pub(crate) async fn report_to(self: Arc<Self>, controller: ControllerLink) {
        loop {
            let log_ends =
                self.drain(|it| &mut it.log_ends, async |ids| self.report_log_ends(&controller, ids).await).await;
            let leaving = self.drain(|it| &mut it.leaving, async |ids| self.leave_isrs(&controller, ids).await).await;
            let proposals = self.drain(|it| &mut it.proposals, async |ids| self.propose(&controller, ids).await).await;
            if !(log_ends || leaving || proposals) {
                self.shared.agenda.new_report.notified().await;
            }
        }
    }

    /// Sends part of a list, and puts it back if that fails. Gives whether there was any.
    async fn drain<F>(&self, list: List, send: impl FnOnce(Vec<TopicPartition>) -> F) -> bool
    where
        F: Future<Output = Result<(), ApiError>>,
    {
        let reports = &self.shared.agenda.reports;
        let ids: Vec<_> = {
            let mut reports = reports.lock();
            std::iter::from_fn(|| list(&mut reports).pop_first()).take(PARTITIONS_PER_COMMAND).collect()
        };
        if ids.is_empty() {
            return false;
        }
        if let Err(cause) = send(ids.clone()).await {
            debug!("the controller did not take a report on {} partitions: {cause}", ids.len());
            list(&mut reports.lock()).extend(ids);
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        }
        true
    }

    async fn propose(&self, controller: &ControllerLink, ids: Vec<TopicPartition>) -> Result<(), ApiError> {
        let (view, leader) = (self.view(), self.shared.node);
        let (mut follower_epochs, mut changes, mut asked) = (BTreeMap::new(), Vec::new(), Vec::new());
        for replica in ids.into_iter().filter_map(|id| view.replica_by_id(id)) {
            let slot = replica.lock();
            let Some((leading, proposal)) = slot.leading.as_ref().and_then(|it| Some((it, it.followers.proposal()?)))
            else {
                continue;
            };
            // Of two runs of one follower the older counts, so that the controller refuses what it must.
            for &(node, epoch) in &proposal.joining {
                follower_epochs.entry(node).and_modify(|known| *known = epoch.min(*known)).or_insert(epoch);
            }
            let isr =
                [leader].into_iter().chain(proposal.staying).chain(proposal.joining.iter().map(|&(node, _)| node));
            let (partition, leader_epoch, partition_epoch) =
                (replica.partition(), slot.leader_epoch, leading.partition_epoch);
            changes.push((replica.id(), IsrChange { partition, leader_epoch, partition_epoch, isr: isr.collect() }));
            asked.push((replica.clone(), partition_epoch));
        }
        let Some(topics) = by_topic(changes) else { return Ok(()) };
        let follower_epochs = follower_epochs.into_iter().collect();
        let command = ChangeIsr { leader, broker_epoch: self.shared.broker_epoch, follower_epochs, topics };
        let outcomes = controller.report(command).await?;

        // Every other outcome comes with a new partition epoch, which settles the matter.
        for ((replica, epoch), _) in
            asked.iter().zip(outcomes).filter(|(_, it)| *it == Err(ErrorCode::INELIGIBLE_REPLICA))
        {
            if let Some(leading) = replica.lock().leading.as_mut().filter(|it| it.partition_epoch == *epoch) {
                leading.followers.withdraw();
            }
            self.shared.agenda.reports.lock().proposals.insert(replica.id());
        }
        Ok(())
    }

    async fn leave_isrs(&self, controller: &ControllerLink, ids: Vec<TopicPartition>) -> Result<(), ApiError> {
        let (view, broker) = (self.view(), self.shared.node);
        let can_leave = |id: &TopicPartition| {
            view.partition(*id).map(|it| it.replicas.isr()).is_some_and(|isr| isr.len() > 1 && isr.contains(&broker))
        };
        let Some(topics) = by_topic(ids.into_iter().filter(can_leave).map(|id| (id, id.partition))) else {
            return Ok(());
        };
        controller.report(LeaveIsr { broker, broker_epoch: self.shared.broker_epoch, topics }).await
    }

    async fn report_log_ends(&self, controller: &ControllerLink, ids: Vec<TopicPartition>) -> Result<(), ApiError> {
        let (view, broker) = (self.view(), self.shared.node);
        let ends = ids.into_iter().filter_map(|id| {
            let leader_epoch = view.partition(id).filter(|partition| partition.awaits_log_end_of(broker))?.leader_epoch;
            let replica = view.replica_by_id(id)?;
            let slot = replica.lock();
            let log = slot.log().filter(|log| log.check().is_ok());
            let last_epoch = log.and_then(|log| log.latest_epoch()).unwrap_or(LeaderEpoch::NONE);
            let end_offset = log.map(|log| log.offsets().end).unwrap_or_default();
            Some((id, LogEnd { partition: id.partition, leader_epoch, last_epoch, end_offset }))
        });
        let Some(topics) = by_topic(ends) else { return Ok(()) };
        controller.report(ReportLogEnds { broker, broker_epoch: self.shared.broker_epoch, topics }).await
    }
}

/// Groups items that come in order of topic, and gives `None` for none.
fn by_topic<T>(items: impl IntoIterator<Item = (TopicPartition, T)>) -> Option<ByTopic<T>> {
    let mut topics = ByTopic::new();
    for (id, item) in items {
        match topics.last_mut() {
            Some((topic, items)) if *topic == id.topic => items.push(item),
            _ => topics.push((id.topic, vec![item])),
        }
    }
    (!topics.is_empty()).then_some(topics)
}
