//! The table of commands, and the tag that names each in the log.

use klamm_protocol::ApiError;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};

use super::scram::{ClearScramCredentials, DeleteScramCredential, SetScramCredential};
use super::{
    AllocateProducerIds, AlterQuotas, ChangeIsr, ClearQuotas, Command, CreateAcls, CreatePartitions, CreateTopic,
    DeleteAcls, DeleteTopic, ElectLeaders, FenceBroker, LeaveIsr, ReassignPartitions, RegisterBroker, ReplaceConfigs,
    ReportLogEnds, SetDefaults, ShutDownBroker, UnfenceBroker, UnregisterBroker,
};
use crate::metadata::{ConfigResource, Image};
use crate::stored::{Stored, stored_as_wire};

macro_rules! commands {
    ($($tag:literal => $name:ident,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum AnyCommand {
            $($name($name),)*
        }

        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum AnyOutcome {
            $($name(<$name as Command>::Outcome),)*
        }

        impl AnyCommand {
            pub(crate) fn check(&self, image: &Image) -> Result<(), ApiError> {
                match self {
                    $(Self::$name(command) => command.check(image),)*
                }
            }

            pub(crate) fn apply(&self, image: &mut Image) -> Result<AnyOutcome, ApiError> {
                match self {
                    $(Self::$name(command) => command.apply(image).map(AnyOutcome::$name),)*
                }
            }
        }

        impl Wire for AnyCommand {
            fn encode(&self, writer: &mut Writer) {
                match self {
                    $(Self::$name(command) => {
                        writer.put::<u8>(&$tag);
                        writer.put(command);
                    })*
                }
            }

            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                match reader.get::<u8>()? {
                    $($tag => reader.get().map(Self::$name),)*
                    _ => Err(DecodeError::Invalid("it holds a command that only a newer klamm knows")),
                }
            }
        }

        impl Wire for AnyOutcome {
            fn encode(&self, writer: &mut Writer) {
                match self {
                    $(Self::$name(outcome) => {
                        writer.put::<u8>(&$tag);
                        outcome.put(writer);
                    })*
                }
            }

            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                match reader.get::<u8>()? {
                    $($tag => Stored::get(reader).map(Self::$name),)*
                    _ => Err(DecodeError::Invalid("it answers a command that only a newer klamm knows")),
                }
            }
        }

        $(impl Listed for $name {
            fn into_any(self) -> AnyCommand {
                AnyCommand::$name(self)
            }

            fn outcome(any: AnyOutcome) -> Self::Outcome {
                let AnyOutcome::$name(outcome) = any else { unreachable!("{any:?} answers another command") };
                outcome
            }
        })*
    };
}

/// A command that the table lists, and so can go through the log.
pub trait Listed: Command {
    fn into_any(self) -> AnyCommand;
    fn outcome(any: AnyOutcome) -> Self::Outcome;
}

// A tag is a version: it fixes a command's layout and its meaning for good, since old logs are applied again. Changing
// either takes a new tag.
commands! {
    1 => RegisterBroker,
    2 => CreateTopic,
    3 => DeleteTopic,
    4 => CreatePartitions,
    5 => ReplaceConfigs,
    6 => AllocateProducerIds,
    7 => FenceBroker,
    8 => UnfenceBroker,
    9 => ShutDownBroker,
    10 => UnregisterBroker,
    11 => ChangeIsr,
    12 => LeaveIsr,
    13 => ReportLogEnds,
    14 => ElectLeaders,
    15 => ReassignPartitions,
    16 => SetDefaults,
    17 => CreateAcls,
    18 => DeleteAcls,
    20 => SetScramCredential,
    21 => DeleteScramCredential,
    22 => ClearScramCredentials,
    23 => AlterQuotas,
    24 => ClearQuotas,
}

stored_as_wire!(AnyCommand, AnyOutcome);

impl AnyCommand {
    /// Whether it must get through on a full disk: nodes have to start, partitions need leaders, and deleting is how
    /// users make room.
    pub(crate) fn is_vital(&self) -> bool {
        !matches!(
            self,
            Self::CreateTopic(_)
                | Self::SetScramCredential(_)
                | Self::CreatePartitions(_)
                | Self::ReplaceConfigs(_)
                | Self::AlterQuotas(_)
                | Self::AllocateProducerIds(_)
                | Self::CreateAcls(_)
                | Self::ReassignPartitions(_)
        )
    }

    /// Whether applying it may visit every partition or ACL, however small it is.
    pub(crate) fn sweeps(&self) -> bool {
        matches!(
            self,
            Self::RegisterBroker(_)
                | Self::FenceBroker(_)
                | Self::UnfenceBroker(_)
                | Self::ShutDownBroker(_)
                | Self::UnregisterBroker(_)
                | Self::DeleteAcls(_)
                | Self::SetDefaults(_)
                | Self::ElectLeaders(ElectLeaders { topics: None, .. })
                | Self::ReplaceConfigs(ReplaceConfigs { resource: ConfigResource::Cluster, .. })
        )
    }
}
