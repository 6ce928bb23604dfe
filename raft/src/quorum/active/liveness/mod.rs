//! Which brokers live, as a plain state machine: heartbeats, closed connections and redials in, verdicts out.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_protocol::NodeId;
use tokio::time::Instant;

use crate::metadata::{Broker, BrokerEpoch, Image};
use crate::quorum::election::TICK;
use crate::quorum::net::Beat;

pub(super) struct Liveness {
    session: Duration,
    /// For how long this controller has been running, less the time that it was stopped or starved.
    running: Duration,
    stepped: Instant,
    brokers: BTreeMap<NodeId, Watched>,
}

struct Watched {
    epoch: BrokerEpoch,
    /// In running time.
    heard: Duration,
    applied: Option<u64>,
    doubt: Doubt,
    /// The position of the first image in which it was seen fenced.
    fenced_at: Option<u64>,
    /// Whether a verdict on it is on its way through the log.
    is_pending: bool,
}

/// Only a heartbeat ends a doubt: a broker that answers a dial may be about to close its listener.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    None,
    Undialled { tries: u32 },
    Dialling { tries: u32 },
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// To be answered with [`Liveness::dialled`]. `tries` counts those that settled nothing.
    Dial {
        tries: u32,
    },
    /// These two are answered with [`Liveness::decided`].
    Fence,
    Unfence,
}

impl Liveness {
    /// A new controller doubts every broker, since one may have died along with the last.
    pub(super) fn new(image: &Image, session: Duration, now: Instant) -> Self {
        let mut liveness = Self { session, running: Duration::ZERO, stepped: now, brokers: BTreeMap::new() };
        liveness.see(image);
        liveness.brokers.values_mut().for_each(|watched| watched.doubt = Doubt::Undialled { tries: 0 });
        liveness
    }

    pub(super) fn see(&mut self, image: &Image) {
        self.brokers.retain(|&id, watched| image.broker(id).is_some_and(|broker| broker.epoch == watched.epoch));
        for broker in image.brokers() {
            let watched = self.brokers.entry(broker.id).or_insert(Watched {
                epoch: broker.epoch,
                heard: self.running,
                applied: None,
                doubt: Doubt::None,
                fenced_at: None,
                is_pending: false,
            });
            watched.fenced_at = broker.is_fenced().then(|| watched.fenced_at.unwrap_or(image.position()));
        }
    }

    pub(super) fn beat(&mut self, id: NodeId, beat: Beat) {
        let now = self.running;
        if let Some(watched) = self.watched(id, beat.epoch) {
            (watched.heard, watched.applied, watched.doubt) = (now, Some(beat.applied), Doubt::None);
        }
    }

    pub(super) fn hung_up(&mut self, id: NodeId) {
        if let Some(watched) = self.brokers.get_mut(&id).filter(|watched| watched.doubt == Doubt::None) {
            watched.doubt = Doubt::Undialled { tries: 0 };
        }
    }

    /// `is_gone` if the dial was refused, or reached another incarnation.
    pub(super) fn dialled(&mut self, id: NodeId, epoch: BrokerEpoch, is_gone: bool) {
        if let Some(watched) = self.watched(id, epoch)
            && let Doubt::Dialling { tries } = watched.doubt
        {
            watched.doubt = if is_gone { Doubt::Dead } else { Doubt::Undialled { tries: tries + 1 } };
        }
    }

    pub(super) fn decided(&mut self, id: NodeId, epoch: BrokerEpoch) {
        if let Some(watched) = self.watched(id, epoch) {
            watched.is_pending = false;
        }
    }

    /// Whether every unfenced broker has acted on the image at `position`.
    pub(super) fn have_applied(&self, position: u64) -> bool {
        self.brokers.values().all(|watched| watched.fenced_at.is_some() || watched.applied >= Some(position))
    }

    /// To be called every [`TICK`] at least, with the image that was last seen. A longer gap counts as two.
    pub(super) fn step<'a>(&mut self, image: &'a Image, now: Instant) -> Vec<(&'a Broker, Action)> {
        self.running += (now - std::mem::replace(&mut self.stepped, now)).min(2 * TICK);
        let (running, session) = (self.running, self.session);
        let judge = |broker: &'a Broker| {
            let watched = self.watched(broker.id, broker.epoch)?;
            Some((broker, watched.judge(broker, running - watched.heard >= session)?))
        };
        image.brokers().filter_map(judge).collect()
    }

    fn watched(&mut self, id: NodeId, epoch: BrokerEpoch) -> Option<&mut Watched> {
        self.brokers.get_mut(&id).filter(|watched| watched.epoch == epoch)
    }
}

impl Watched {
    fn judge(&mut self, broker: &Broker, is_silent: bool) -> Option<Action> {
        let verdict = match (self.fenced_at, self.doubt) {
            _ if self.is_pending => return None,
            // It must have seen that it was fenced, so that it acts on no leadership from before.
            (Some(_), Doubt::None) if !is_silent && self.applied >= self.fenced_at && !broker.is_shutting_down() => {
                Action::Unfence
            }
            (None, doubt) if is_silent || doubt == Doubt::Dead => Action::Fence,
            (None, Doubt::Undialled { tries }) => {
                self.doubt = Doubt::Dialling { tries };
                return Some(Action::Dial { tries });
            }
            _ => return None,
        };
        self.is_pending = true;
        Some(verdict)
    }
}
