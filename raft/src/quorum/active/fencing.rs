//! Carries out what the liveness rules decide: it dials brokers, fences them and unfences them.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use klamm_protocol::NodeId;
use tokio::time::{Instant, sleep, timeout};

use super::Reign;
use super::duties::decree;
use super::liveness::Action;
use crate::controller::{FenceBroker, UnfenceBroker};
use crate::metadata::Broker;
use crate::quorum::election::TICK;
use crate::quorum::net::Beat;
use crate::quorum::node::{Node, until};

/// How long an answer is held back for brokers that have yet to apply a change.
pub(crate) const BROKERS_PATIENCE: Duration = Duration::from_millis(500);
const DIAL_PATIENCE: Duration = Duration::from_millis(500);
/// A dying process may close its connections a moment before its listener, so the first redials come quickly.
const FIRST_REDIAL_PAUSE: Duration = Duration::from_millis(5);
const MAX_REDIAL_DOUBLINGS: u32 = 6;

impl Reign {
    pub(crate) fn beat(&self, node: &Node, id: NodeId, beat: Beat) {
        self.liveness.send_modify(|liveness| {
            liveness.see(&node.images.borrow());
            liveness.beat(id, beat);
        });
    }

    pub(crate) fn hung_up(&self, id: NodeId) {
        self.liveness.send_modify(|liveness| liveness.hung_up(id));
    }

    pub(crate) async fn await_brokers(&self, position: u64) {
        _ = timeout(BROKERS_PATIENCE, until(&self.liveness, |it| it.have_applied(position).then_some(()))).await;
    }
}

pub(super) async fn run(node: &Node, reign: &Reign) -> Infallible {
    let (mut images, mut news) = (node.images.subscribe(), reign.liveness.subscribe());
    let (mut registered, mut applied) = (node.registered.subscribe(), node.applied.subscribe());
    let mut actions = FuturesUnordered::new();
    loop {
        let image = images.borrow_and_update().clone();
        let own = registered.borrow_and_update().map(|epoch| Beat { epoch, applied: *applied.borrow() });
        // A node that is its cluster's only broker keeps no time, and does not fence its own last run.
        let has_others = image.brokers().any(|broker| broker.id != node.id.node);
        reign.liveness.send_modify(|liveness| {
            liveness.see(&image);
            own.into_iter().for_each(|beat| liveness.beat(node.id.node, beat));
            if has_others || own.is_some() {
                let due = liveness.step(&image, Instant::now()).into_iter();
                actions.extend(due.map(|(broker, action)| act(node, reign, broker.clone(), action)));
            }
        });
        news.mark_unchanged();
        drop(image);
        tokio::select! {
            biased;
            Some(()) = actions.next() => {}
            _ = images.changed() => {}
            _ = news.changed() => {}
            _ = registered.changed() => {}
            _ = applied.changed() => {}
            Some(()) = OptionFuture::from(has_others.then(|| sleep(TICK))) => {}
        }
    }
}

async fn act(node: &Node, reign: &Reign, broker: Broker, action: Action) {
    let (id, epoch) = (broker.id, broker.epoch);
    let is_done = match action {
        Action::Dial { tries } => {
            if let Some(doublings) = tries.checked_sub(1) {
                sleep(FIRST_REDIAL_PAUSE * (1 << doublings.min(MAX_REDIAL_DOUBLINGS))).await;
            }
            let is_gone = is_gone(node, &broker).await;
            return reign.liveness.send_modify(|liveness| liveness.dialled(id, epoch, is_gone));
        }
        Action::Fence => decree(node, FenceBroker { id, epoch }).await,
        Action::Unfence => decree(node, UnfenceBroker { id, epoch }).await,
    };
    if is_done {
        tracing::info!("broker {id} is {}", if action == Action::Fence { "fenced" } else { "unfenced" });
    } else {
        sleep(TICK).await;
    }
    reign.liveness.send_modify(|liveness| liveness.decided(id, epoch));
}

async fn is_gone(node: &Node, broker: &Broker) -> bool {
    let Some(endpoint) = broker.endpoints.first() else { return false };
    match timeout(DIAL_PATIENCE, node.transport.identify(endpoint)).await {
        Ok(Ok(incarnation)) => incarnation != broker.incarnation,
        Ok(Err(error)) => error.kind() == ErrorKind::ConnectionRefused,
        Err(_) => false,
    }
}
