//! Waiting until the cluster has drawn the consequences of a fault, so that a test need not.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_protocol::{ApiError, NodeId};
use klamm_raft::metadata::{Image, Partition};
use klamm_raft::quorum::Role;
use tokio::time::sleep;

use super::Control;
use crate::api::Broker;
use crate::client::{Setback, judge};
use crate::cluster::members::{Members, State};
use crate::coordinator::{Pending, Transactions};
use crate::faults::FaultError;

const POLL_PAUSE: Duration = Duration::from_millis(1);

impl Control {
    /// Those that run, and are not paused.
    pub(super) fn brokers(&self) -> Vec<Arc<Broker>> {
        self.members().brokers()
    }

    /// Those of them that are not cut off from the quorum.
    pub(super) fn connected_brokers(&self) -> Vec<Arc<Broker>> {
        let members = self.members();
        members.brokers().into_iter().filter(|broker| members.reaches_quorum(broker.node.node_id)).collect()
    }

    /// The broker that is best placed to have the controller change something.
    pub(super) fn spokesman(&self) -> Result<Arc<Broker>, FaultError> {
        let standing = |broker: &Arc<Broker>| {
            let status = broker.quorum.status();
            (status.leader.is_some(), status.epoch, status.role == Role::Leader)
        };
        let refusal = "no running broker reaches a majority of the controllers; restart, resume or heal first";
        self.connected_brokers().into_iter().max_by_key(standing).ok_or_else(|| FaultError::Refused(refusal.into()))
    }

    /// Ends once every running broker acts on metadata that fits the faults in force, or at once if they cannot agree.
    pub(super) async fn settle(&self) {
        while !self.is_settled() {
            sleep(POLL_PAUSE).await;
        }
    }

    fn is_settled(&self) -> bool {
        let members = self.members();
        let brokers = members.brokers();
        let awaits_room = |it: &&Arc<Broker>| !self.faults.drive(it.node.node_id).is_full() && !it.replicas.has_room();
        // Each is asked, since the question also has it look again.
        if brokers.iter().filter(awaits_room).count() > 0 {
            return false;
        }
        if !members.can_agree() {
            return true;
        }
        let newest = brokers.iter().map(|broker| broker.quorum.image()).max_by_key(|image| image.position());
        members.iter().all(|member| member.state() != State::Starting)
            && newest.is_none_or(|image| {
                brokers.iter().all(|broker| broker.controller.applied() >= image.position())
                    && self.fits(&image, &members)
            })
            // A follower with a full disk does not fetch, and its leader waits long for it.
            && (members.iter().any(|member| self.faults.drive(member.id()).is_full())
                || brokers.iter().all(|broker| broker.replicas.show_all_committed()))
    }

    fn fits(&self, image: &Image, members: &Members) -> bool {
        let those = |state| members.iter().filter(move |it| it.state() == state).map(|it| it.id());
        let (running, paused): (Vec<_>, Vec<_>) = (those(State::Running).collect(), those(State::Paused).collect());
        let (held, free): (Vec<NodeId>, Vec<_>) = running.iter().partition(|&&node| self.faults.held.contains(node));
        let copying: Vec<_> = free.into_iter().filter(|&node| !self.faults.drive(node).is_full()).collect();
        let fits = |Partition { leader, replicas, .. }: &Partition| match leader {
            None => !replicas.nodes().iter().all(|node| running.contains(node)),
            Some(leader) if paused.contains(leader) => true,
            Some(leader) => replicas.nodes().iter().filter(|&node| node != leader).all(|follower| {
                let unfit = if replicas.isr().contains(follower) { &held } else { &copying };
                !unfit.contains(follower)
            }),
        };
        those(State::Stopped).filter_map(|node| image.broker(node)).all(|broker| broker.is_fenced())
            && running.iter().filter_map(|&node| image.broker(node)).all(|broker| broker.is_active())
            && image.topics().flat_map(|topic| topic.partitions.iter()).all(|(_, partition)| fits(partition))
    }

    /// Has each coordinator `end` transactions, and waits for their markers.
    pub(super) async fn end_transactions(
        &self,
        end: impl Fn(&Transactions) -> Vec<Pending<()>>,
    ) -> Result<(), FaultError> {
        persist(async || Ok(try_join_all(self.brokers().iter().flat_map(|it| end(&it.transactions))).await?)).await?;
        let ending =
            async || Ok(try_join_all(self.brokers().iter().flat_map(|it| it.transactions.any_ending())).await?);
        while persist(ending).await?.contains(&true) {
            sleep(POLL_PAUSE).await;
        }
        Ok(())
    }
}

/// Tries again for as long as a client would.
pub(super) async fn persist<T>(attempt: impl AsyncFn() -> Result<T, ApiError>) -> Result<T, FaultError> {
    loop {
        match attempt().await {
            Err(cause) if judge(cause.code, None).is_err_and(|failure| Setback::explains(&failure)) => {
                sleep(POLL_PAUSE).await
            }
            outcome => return outcome.map_err(|cause| FaultError::Failed(cause.to_string())),
        }
    }
}
