//! A registered broker, and where to reach it.

use klamm_protocol::{NodeId, Uuid};

/// Tells one run of a broker from the next: every registration gets a higher one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BrokerEpoch(pub i64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Broker {
    pub id: NodeId,
    pub epoch: BrokerEpoch,
    /// Drawn by the run that registered.
    pub incarnation: Uuid,
    /// The id of its data directory. Another one means that its logs are gone.
    pub directory: Uuid,
    pub state: BrokerState,
    pub rack: Option<String>,
    /// The first is the inter-broker listener's.
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BrokerState {
    Active,
    /// Dead or silent: it leads nothing, is in no ISR, and clients are not told of it.
    Fenced,
    /// It leads only where no other can.
    ShuttingDown,
    /// Fenced, and shut down: only a new registration brings it back.
    Stopped,
}

impl BrokerState {
    pub fn is_fenced(self) -> bool {
        matches!(self, Self::Fenced | Self::Stopped)
    }

    pub fn is_shutting_down(self) -> bool {
        matches!(self, Self::ShuttingDown | Self::Stopped)
    }
}

/// The address that a broker advertises for one of its listeners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub listener: String,
    pub host: String,
    pub port: u16,
}

impl Broker {
    /// Whether it may be elected, and join ISRs.
    pub fn is_active(&self) -> bool {
        self.state == BrokerState::Active
    }

    pub fn is_fenced(&self) -> bool {
        self.state.is_fenced()
    }

    pub fn is_shutting_down(&self) -> bool {
        self.state.is_shutting_down()
    }

    pub fn endpoint(&self, listener: &str) -> Option<&Endpoint> {
        self.endpoints.iter().find(|endpoint| endpoint.listener == listener)
    }
}
