//! Who may do what: the ACLs of an image, with the settings that go with them and the log of what is refused.

mod caller;
mod own;
mod refusals;

use std::collections::BTreeSet;
use std::net::IpAddr;

use klamm_raft::metadata::acl::{Acls, Operation, Resource, Ruling, Subject};

pub(crate) use self::caller::{Caller, Rights};
pub(crate) use self::own::OwnConnections;
use self::refusals::Refusals;

/// Of another type than users, so that no name which a client chooses can equal it.
pub(crate) const NODE: &str = "Node:klamm";

/// Kafka's StandardAuthorizer. The nodes of a process share one, and have none unless the settings ask for it.
#[derive(Debug)]
pub(crate) struct Authorizer {
    super_users: BTreeSet<String>,
    allows_if_no_acl: bool,
    pub own: OwnConnections,
    refusals: Refusals,
}

impl Authorizer {
    /// A node that has proved the nodes' own password is a super user too, since no setting or ACL names it.
    pub(crate) fn new(mut super_users: BTreeSet<String>, allows_if_no_acl: bool) -> Self {
        super_users.insert(NODE.into());
        Self { super_users, allows_if_no_acl, own: OwnConnections::default(), refusals: Refusals::default() }
    }

    /// The principal is given with its type, as in `User:alice`. Nothing is logged.
    pub(crate) fn allows(
        &self,
        acls: &Acls,
        principal: &str,
        host: IpAddr,
        operation: Operation,
        resource: Resource<'_>,
    ) -> bool {
        self.super_users.contains(principal)
            || match acls.rule(Subject { principal, host }, operation, resource) {
                Ruling::Allowed => true,
                Ruling::NoAcl => self.allows_if_no_acl,
                Ruling::NotAllowed | Ruling::Denied => false,
            }
    }
}
