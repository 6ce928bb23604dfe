//! A broker's life: it registers, may be fenced and unfenced, shuts down, and in the end is unregistered.

use std::sync::Arc;

use klamm_protocol::{ApiError, ErrorCode, NodeId, Uuid};

use super::edit::sweep;
use super::{AllocateProducerIds, Command, ProducerIdBlock};
use crate::metadata::{Broker, BrokerEpoch, BrokerState, Endpoint, Image};
use crate::stored::stored_struct;

/// Announces a new run of a broker, in place of any earlier one. Its logs are recovered, so it is active at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterBroker {
    pub id: NodeId,
    /// Drawn for each run.
    pub incarnation: Uuid,
    /// Drawn when the data directory was made.
    pub directory: Uuid,
    /// That of the last run, if it stopped cleanly.
    pub previous_epoch: Option<BrokerEpoch>,
    pub rack: Option<String>,
    /// The first is the inter-broker listener's.
    pub endpoints: Vec<Endpoint>,
}

stored_struct!(RegisterBroker { id, incarnation, directory, previous_epoch: nested, rack, endpoints });

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    pub epoch: BrokerEpoch,
    /// Granted unasked, so that the first producer waits for no sync. A repeated registration gets none.
    pub producer_ids: ProducerIdBlock,
}

stored_struct!(Registration { epoch, producer_ids });

impl Command for RegisterBroker {
    type Outcome = Registration;

    fn apply(&self, image: &mut Image) -> Result<Registration, ApiError> {
        let Self { id, incarnation, directory, previous_epoch, rack, endpoints } = self.clone();
        let last_run = image.broker(id).filter(|broker| broker.directory == directory);
        if let Some(this_run) = last_run.filter(|broker| broker.incarnation == incarnation) {
            return Ok(Registration { epoch: this_run.epoch, producer_ids: ProducerIdBlock::default() });
        }
        let last_epoch = last_run.map(|broker| broker.epoch);
        let producer_ids = AllocateProducerIds.apply(image)?;
        let epoch = BrokerEpoch(image.last_broker_epoch.0 + 1);
        image.last_broker_epoch = epoch;
        let broker = Broker { id, epoch, incarnation, directory, state: BrokerState::Active, rack, endpoints };
        Arc::make_mut(&mut image.brokers).insert(id, broker);
        sweep(image, |draft| {
            // No two runs write in one leader epoch.
            draft.renews_leader_epoch = draft.leader == Some(id);
            match last_epoch {
                None => draft.write_off(id),
                Some(_) if last_epoch != previous_epoch => draft.doubt(id),
                Some(_) => {}
            }
        });
        Ok(Registration { epoch, producer_ids })
    }
}

/// Declares a command that moves one run of a broker from state to state.
macro_rules! transition {
    ($(#[$doc:meta])* $name:ident, $next:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {
            pub id: NodeId,
            pub epoch: BrokerEpoch,
        }

        stored_struct!($name { id, epoch });

        impl Command for $name {
            type Outcome = ();

            fn check(&self, image: &Image) -> Result<(), ApiError> {
                $next(current_run(image, self.id, self.epoch)?.state).map(drop)
            }

            fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
                let state = $next(current_run(image, self.id, self.epoch)?.state)?;
                enter(image, self.id, state);
                Ok(())
            }
        }
    };
}

transition! {
    /// Takes a broker that is dead or silent out of every ISR, and so from every leadership.
    FenceBroker, fenced
}

transition! {
    /// Takes back a broker that was only silent. It leads where partitions waited for it.
    UnfenceBroker, unfenced
}

transition! {
    /// A controlled shutdown: the broker leaves the ISRs, and goes on leading only where no other can.
    ShutDownBroker, shutting_down
}

fn fenced(state: BrokerState) -> Result<BrokerState, ApiError> {
    Ok(if state.is_shutting_down() { BrokerState::Stopped } else { BrokerState::Fenced })
}

fn unfenced(state: BrokerState) -> Result<BrokerState, ApiError> {
    if state.is_shutting_down() {
        return Err(ErrorCode::INVALID_REQUEST.because("A broker that has begun to shut down must register again."));
    }
    Ok(BrokerState::Active)
}

fn shutting_down(state: BrokerState) -> Result<BrokerState, ApiError> {
    Ok(if state.is_fenced() { BrokerState::Stopped } else { BrokerState::ShuttingDown })
}

fn enter(image: &mut Image, id: NodeId, state: BrokerState) {
    if let Some(broker) = Arc::make_mut(&mut image.brokers).get_mut(&id).filter(|broker| broker.state != state) {
        broker.state = state;
        sweep(image, |_| {});
    }
}

/// Forgets a broker, and with it what its disk held. It stays a replica until its partitions are reassigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnregisterBroker {
    pub id: NodeId,
}

stored_struct!(UnregisterBroker { id });

impl Command for UnregisterBroker {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        registered(image, self.id).map(drop)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        Arc::make_mut(&mut image.brokers).remove(&self.id);
        sweep(image, |draft| draft.write_off(self.id));
        Ok(())
    }
}

fn registered(image: &Image, id: NodeId) -> Result<&Broker, ApiError> {
    let unknown = || ErrorCode::BROKER_ID_NOT_REGISTERED.because(format!("Broker ID {id} is not currently registered"));
    image.broker(id).ok_or_else(unknown)
}

/// The broker, unless `epoch` is that of another of its runs.
pub(super) fn current_run(image: &Image, id: NodeId, epoch: BrokerEpoch) -> Result<&Broker, ApiError> {
    let broker = registered(image, id)?;
    if broker.epoch != epoch {
        let message = format!("Broker {id} is registered with epoch {}, not {}.", broker.epoch.0, epoch.0);
        return Err(ErrorCode::STALE_BROKER_EPOCH.because(message));
    }
    Ok(broker)
}
