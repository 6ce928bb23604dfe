//! Who may do what: the ACLs of an image, with the settings that go with them and the log of what is refused.

mod caller;
mod refusals;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

pub(crate) use self::caller::{Caller, Rights};
use self::refusals::Refusals;

/// Of another type than users, so that no name which a client chooses can equal it.
pub(crate) const NODE: &str = "Node:klamm";

/// Kafka's StandardAuthorizer. The nodes of a process share one, and have none unless the settings ask for it.
#[derive(Debug)]
pub(crate) struct Authorizer {
    super_users: BTreeSet<String>,
    allows_if_no_acl: bool,
    refusals: Refusals,
}

impl Authorizer {
    pub(crate) fn new(super_users: BTreeSet<String>, allows_if_no_acl: bool) -> Self {
        Self { super_users, allows_if_no_acl, refusals: Refusals::default() }
    }

    /// `None` for a node or a super user, whom no ACL binds. The principal is given with its type, as in `User:alice`.
    pub(crate) fn caller(self: &Arc<Self>, principal: &str, host: IpAddr) -> Option<Arc<Caller>> {
        let is_exempt = principal == NODE || self.super_users.contains(principal);
        (!is_exempt).then(|| Arc::new(Caller::new(self.clone(), principal, host)))
    }
}
