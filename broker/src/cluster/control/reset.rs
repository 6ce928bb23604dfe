//! The two resets.

use futures_util::FutureExt;
use futures_util::future::{join3, try_join_all};
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::{
    AclLimits, ClearQuotas, ClearScramCredentials, DeleteAcls, DeleteTopic, ReplaceConfigs, Replaced,
};
use klamm_raft::env::Lane;
use klamm_raft::metadata::acl::AclFilter;
use klamm_raft::metadata::{ConfigResource, Configs};
use tokio::sync::oneshot;

use super::Control;
use super::settle::persist;
use crate::api::Broker;
use crate::cluster::members::State;
use crate::config::TopicSpec;
use crate::coordinator::Transactions;
use crate::faults::FaultError;

impl Control {
    pub(super) async fn reset(&self, keep_topics: bool) -> Result<(), FaultError> {
        if keep_topics {
            self.check_all_brokers_are_here()?;
        }
        self.recover().await?;
        if keep_topics {
            // First, so that their markers go with the records.
            self.end_transactions(Transactions::abort_all).await?;
            let empty_all = async || Ok(try_join_all(self.brokers().iter().map(|it| it.replicas.empty_logs())).await?);
            persist(empty_all).await?;
        } else {
            let (broker, topics) = (self.spokesman()?, self.members().start_up_topics());
            while !persist(async || start_over(&broker, &topics).await).await? {}
        }
        self.faults.cleared.forget_deleted(&self.spokesman()?.quorum.image());
        self.brokers().iter().for_each(|broker| broker.stats.forget_clients());
        Ok(())
    }

    fn check_all_brokers_are_here(&self) -> Result<(), FaultError> {
        let here = self.members().ids();
        let is_alone = |broker: &Broker| broker.quorum.image().brokers().all(|other| here.contains(&other.id));
        if self.brokers().iter().all(|broker| is_alone(broker)) {
            return Ok(());
        }
        Err(FaultError::Refused("a reset that keeps topics needs all brokers in this process; use --brokers".into()))
    }

    /// Ends every fault, and waits until the cluster is whole.
    async fn recover(&self) -> Result<(), FaultError> {
        let was_clock_ahead = self.faults.clock.ms() > 0;
        self.faults.lift_all();
        let those = |state| -> Vec<_> {
            self.members().iter().filter(|member| member.state() == state).map(|member| member.id().0).collect()
        };
        for node in those(State::Paused) {
            self.set_paused(node, false).await?;
        }
        if was_clock_ahead {
            self.brokers().iter().for_each(|broker| broker.replicas.hasten_flushes());
        }
        self.restart(&those(State::Stopped)).await?;
        self.settle().await;
        Ok(())
    }
}

/// Groups and transactions go with their coordinators' topics. Gives `false` if a client got in between.
async fn start_over(broker: &Broker, start_up_topics: &[TopicSpec]) -> Result<bool, ApiError> {
    let (quorum, image) = (&broker.quorum, broker.quorum.image());
    if !image.acls().is_empty() {
        let all = DeleteAcls { filters: vec![AclFilter::default()], limits: AclLimits::STANDARD };
        broker.controller.report(all).await?;
    }
    if !image.quotas().is_empty() {
        broker.controller.report(ClearQuotas).await?;
    }
    let resources = image.brokers().map(|broker| ConfigResource::Broker(broker.id)).chain([ConfigResource::Cluster]);
    let resources = resources.chain(image.client_metrics().keys().cloned().map(ConfigResource::ClientMetrics));
    let unsetting = resources.filter_map(|resource| {
        let seen = image.configs(&resource).filter(|seen| !seen.is_empty())?.clone();
        Some(ReplaceConfigs { resource, seen, wanted: Configs::new() })
    });
    if !image.scram_credentials().is_empty() {
        broker.controller.report(ClearScramCredentials).await?;
    }
    let deleting = image.topics().map(|topic| DeleteTopic { id: topic.id });
    let creating = start_up_topics
        .iter()
        .map(|topic| topic.clone().into_command(broker.env.random.topic_id(), &broker.node.broker));

    let (unsetting, deleting, creating) = (unsetting.collect(), deleting.collect(), creating.collect());

    // On the quorum's one thread all are queued before the first is taken, and so they share one commit.
    let ((done, outcomes), to) = (oneshot::channel(), quorum.clone());
    let submit = async move { join3(to.submit_all(unsetting), to.submit_all(deleting), to.submit_all(creating)).await };
    broker.env.threads.spawn(Lane::Quorum, submit.map(|outcomes| drop(done.send(outcomes))).boxed());
    let ended = |_| ErrorCode::UNKNOWN_SERVER_ERROR.because("A node was stopped in the middle of the reset.");
    let (unset, deleted, created) = outcomes.await.map_err(ended)?;

    let mut is_undisturbed = true;
    for outcome in unset {
        is_undisturbed &= outcome? == Replaced::Done;
    }
    for outcome in deleted.into_iter().chain(created) {
        match outcome {
            Err(cause) if cause.code == ErrorCode::TOPIC_ALREADY_EXISTS => is_undisturbed = false,
            Err(cause) if cause.code != ErrorCode::UNKNOWN_TOPIC_ID => return Err(cause),
            _ => {}
        }
    }
    // For the brokers of other processes.
    quorum.await_brokers().await;
    Ok(is_undisturbed)
}
