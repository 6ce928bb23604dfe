//! One ACL, and the words that it is made of.

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{ApiError, ErrorCode};

use super::host::Hosts;
use crate::stored::stored_struct;

/// The name of the only resource of the type `Cluster`.
pub const CLUSTER_NAME: &str = "kafka-cluster";
/// As a literal resource name or a host, it stands for all.
pub(super) const WILDCARD: &str = "*";
pub(super) const ANY_USER: &str = "User:*";

/// Declares enums whose values are Kafka's codes, on the wire and in the log. `Debug` gives Kafka's names.
macro_rules! coded {
    ($($name:ident { $($variant:ident = $code:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($variant = $code),*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn from_code(code: i8) -> Option<Self> {
                Self::ALL.iter().copied().find(|&known| known as i8 == code)
            }
        }

        impl Wire for $name {
            fn encode(&self, writer: &mut Writer) {
                writer.put(&(*self as i8));
            }

            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                Self::from_code(reader.get()?).ok_or(DecodeError::Invalid("an ACL has an unknown code"))
            }
        }
    )*};
}

coded! {
    ResourceType { Topic = 2, Group = 3, Cluster = 4, TransactionalId = 5, DelegationToken = 6, User = 7 }
    PatternType { Literal = 3, Prefixed = 4 }
    Permission { Deny = 2, Allow = 3 }
    Operation {
        All = 2,
        Read = 3,
        Write = 4,
        Create = 5,
        Delete = 6,
        Alter = 7,
        Describe = 8,
        ClusterAction = 9,
        DescribeConfigs = 10,
        AlterConfigs = 11,
        IdempotentWrite = 12,
        CreateTokens = 13,
        DescribeTokens = 14,
        TwoPhaseCommit = 15,
    }
}

/// What an operation is done to. It need not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource<'a> {
    pub resource_type: ResourceType,
    pub name: &'a str,
}

impl<'a> Resource<'a> {
    pub const CLUSTER: Self = Self { resource_type: ResourceType::Cluster, name: CLUSTER_NAME };

    pub fn topic(name: &'a str) -> Self {
        Self { resource_type: ResourceType::Topic, name }
    }

    pub fn group(name: &'a str) -> Self {
        Self { resource_type: ResourceType::Group, name }
    }

    pub fn transactional_id(name: &'a str) -> Self {
        Self { resource_type: ResourceType::TransactionalId, name }
    }
}

/// Allows or denies a principal, from some hosts, an operation on the resources that fit a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acl {
    pub resource_type: ResourceType,
    pub pattern_type: PatternType,
    pub name: String,
    /// With its type, such as `User:alice`.
    pub principal: String,
    pub host: String,
    pub operation: Operation,
    pub permission: Permission,
}

stored_struct!(Acl { resource_type, pattern_type, name, principal, host, operation, permission });

impl Acl {
    /// Why it cannot be created.
    pub fn check(&self) -> Result<(), ApiError> {
        let Self { name, principal, host, .. } = self;
        let flaw = if self.resource_type == ResourceType::Cluster && name != CLUSTER_NAME {
            format!("The cluster's resource name is {CLUSTER_NAME}, not {name:.100}.")
        } else if name.is_empty() {
            "The resource name is empty.".into()
        } else if !principal.contains(':') {
            format!("The principal `{principal:.100}` lacks a type, as in User:alice.")
        } else if host.is_empty() {
            "The host is empty. * stands for all.".into()
        } else if host.contains('/') && Hosts::parse(host).is_none() {
            format!("The host `{host:.100}` is not a range of addresses, such as 10.0.0.0/8 or 2001:db8::/32.")
        } else {
            return Ok(());
        };
        Err(ErrorCode::INVALID_REQUEST.because(flaw))
    }

    /// Whether it has a say about this operation. Only an allowance implies others.
    pub(super) fn covers(&self, operation: Operation) -> bool {
        use Operation::*;
        let is_implied = matches!(
            (self.operation, operation),
            (Read | Write | Delete | Alter, Describe) | (AlterConfigs, DescribeConfigs)
        );
        self.operation == All || self.operation == operation || is_implied && self.permission == Permission::Allow
    }

    pub fn text_bytes(&self) -> usize {
        self.name.len() + self.principal.len() + self.host.len()
    }
}
