//! Choosing ACLs to describe or delete.

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};

use super::binding::WILDCARD;
use super::{Acl, Operation, PatternType, Permission, ResourceType};
use crate::stored::{stored_as_wire, stored_struct};

/// `None` lets anything through. A principal or host is compared as text, so `User:*` finds only `User:*`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AclFilter {
    pub resource_type: Option<ResourceType>,
    pub pattern: PatternFilter,
    pub name: Option<String>,
    pub principal: Option<String>,
    pub host: Option<String>,
    pub operation: Option<Operation>,
    pub permission: Option<Permission>,
}

stored_struct!(AclFilter {
    resource_type: nested,
    pattern,
    name,
    principal,
    host,
    operation: nested,
    permission: nested
});
stored_as_wire!(ResourceType, Operation, Permission);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PatternFilter {
    /// Patterns of either type that are spelled as the name is.
    #[default]
    Any,
    /// The patterns that a resource of this name fits: its own, the wildcard, and its prefixes.
    Match,
    Exactly(PatternType),
}

const ANY: i8 = 1;
const MATCH: i8 = 2;

impl PatternFilter {
    pub fn from_code(code: i8) -> Option<Self> {
        match code {
            ANY => Some(Self::Any),
            MATCH => Some(Self::Match),
            _ => PatternType::from_code(code).map(Self::Exactly),
        }
    }
}

impl Wire for PatternFilter {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&match *self {
            Self::Any => ANY,
            Self::Match => MATCH,
            Self::Exactly(pattern_type) => pattern_type as i8,
        });
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::from_code(reader.get()?).ok_or(DecodeError::Invalid("a filter of ACLs has an unknown code"))
    }
}

impl AclFilter {
    pub fn matches(&self, acl: &Acl) -> bool {
        fn fits<T: PartialEq>(wanted: &Option<T>, actual: &T) -> bool {
            wanted.as_ref().is_none_or(|wanted| wanted == actual)
        }
        let fits_pattern = match (self.pattern, acl.pattern_type) {
            (PatternFilter::Exactly(wanted), actual) if wanted != actual => false,
            (PatternFilter::Match, PatternType::Literal) if acl.name == WILDCARD => true,
            (PatternFilter::Match, PatternType::Prefixed) => {
                self.name.as_ref().is_none_or(|name| name.starts_with(&acl.name))
            }
            _ => fits(&self.name, &acl.name),
        };
        fits_pattern
            && fits(&self.resource_type, &acl.resource_type)
            && fits(&self.principal, &acl.principal)
            && fits(&self.host, &acl.host)
            && fits(&self.operation, &acl.operation)
            && fits(&self.permission, &acl.permission)
    }
}
