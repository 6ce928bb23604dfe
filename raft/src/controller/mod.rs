//! The rules by which commands change the image. They do no I/O, and read nothing but the image and the command, so
//! every node that applies the same log holds the same image.

mod acls;
mod brokers;
mod command;
mod configs;
mod draft;
mod edit;
mod elections;
mod isr;
mod names;
mod placement;
mod producer_ids;
mod quotas;
mod reassignment;
mod ring;
mod scram;
#[cfg(test)]
mod tests;
mod topics;

use klamm_protocol::ApiError;

pub use acls::{AclLimits, CreateAcls, DeleteAcls};
pub use brokers::{FenceBroker, RegisterBroker, Registration, ShutDownBroker, UnfenceBroker, UnregisterBroker};
pub use command::{AnyCommand, AnyOutcome, Listed};
pub use configs::{ReplaceConfigs, Replaced, SetDefaults};
pub use edit::ByTopic;
pub use elections::{ElectLeaders, Election, LogEnd, ReportLogEnds};
pub use isr::{ChangeIsr, IsrChange, LeaveIsr};
pub use names::{check_name, check_new_name};
pub use placement::Layout;
pub use producer_ids::{AllocateProducerIds, ProducerIdBlock};
pub use quotas::{AlterQuotas, ClearQuotas};
pub use reassignment::{ReassignPartitions, Reassignment};
pub use scram::{ClearScramCredentials, DeleteScramCredential, SetScramCredential};
pub use topics::{CreatePartitions, CreateTopic, DeleteTopic, STRICT_PARTITIONS_PER_REQUEST};

use crate::metadata::Image;

/// An intent to change the cluster. It carries every id and limit that its rule needs.
pub trait Command {
    type Outcome;

    /// Why `image` would refuse this command. It allocates no partition, and is all that a validate-only request runs.
    fn check(&self, _image: &Image) -> Result<(), ApiError> {
        Ok(())
    }

    /// Checks again, and then makes the change. A refused command changes nothing.
    fn apply(&self, image: &mut Image) -> Result<Self::Outcome, ApiError>;
}
