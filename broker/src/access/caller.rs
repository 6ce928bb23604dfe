//! The other end of a connection, and what it may do.

use std::net::IpAddr;
use std::sync::Arc;

use klamm_protocol::ErrorCode;
use klamm_raft::metadata::acl::{Acls, Operation, Resource, ResourceType, Ruling, Subject};

use super::Authorizer;

/// Someone whom the ACLs bind.
pub(crate) struct Caller {
    authorizer: Arc<Authorizer>,
    principal: String,
    host: IpAddr,
}

/// What a caller may do under the ACLs of one image. The default may do everything, and costs nothing.
#[derive(Clone, Default)]
pub(crate) struct Rights(Option<(Arc<Caller>, Acls)>);

impl Caller {
    pub(super) fn new(authorizer: Arc<Authorizer>, principal: &str, host: IpAddr) -> Self {
        Self { authorizer, principal: principal.into(), host: host.to_canonical() }
    }

    /// All that its rights depend on.
    pub(crate) fn identity(&self) -> (&str, IpAddr) {
        (&self.principal, self.host)
    }

    pub(crate) fn log_refusal(&self, operation: Operation, resource: Resource<'_>, remark: &str) {
        self.authorizer.refusals.log(self.subject(), operation, resource, remark);
    }

    fn subject(&self) -> Subject<'_> {
        Subject { principal: &self.principal, host: self.host }
    }
}

impl Rights {
    #[inline]
    pub(crate) fn of(caller: Option<&Arc<Caller>>, acls: &Acls) -> Self {
        Self(caller.map(|caller| (caller.clone(), acls.clone())))
    }

    /// The caller, if there can be something that it may not do.
    pub(crate) fn limited(&self) -> Option<&Arc<Caller>> {
        self.0.as_ref().map(|(caller, _)| caller)
    }

    /// It takes constant time, and may miss that they are.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some((one, acls)), Some((other, others))) => {
                one.identity() == other.identity() && acls.is_shared_with(others)
            }
            (one, other) => one.is_none() && other.is_none(),
        }
    }

    /// Moves on to the ACLs of a later image, and says whether they are others.
    pub(crate) fn follow(&mut self, later: &Acls) -> bool {
        let outdated = self.0.as_mut().filter(|(_, acls)| !acls.is_shared_with(later));
        outdated.map(|(_, acls)| acls.clone_from(later)).is_some()
    }

    /// Logs nothing, so it is for what the caller has not asked for by name, or can also do by another right.
    pub(crate) fn has(&self, operation: Operation, resource: Resource<'_>) -> bool {
        self.0.as_ref().is_none_or(|(caller, acls)| match acls.rule(caller.subject(), operation, resource) {
            Ruling::Allowed => true,
            Ruling::NoAcl => caller.authorizer.allows_if_no_acl,
            Ruling::NotAllowed | Ruling::Denied => false,
        })
    }

    /// Logs a refusal, and gives Kafka's code for it.
    pub(crate) fn demand(&self, operation: Operation, resource: Resource<'_>) -> Result<(), ErrorCode> {
        let Some(caller) = self.limited().filter(|_| !self.has(operation, resource)) else { return Ok(()) };
        caller.log_refusal(operation, resource, "");
        Err(match resource.resource_type {
            ResourceType::Topic => ErrorCode::TOPIC_AUTHORIZATION_FAILED,
            ResourceType::Group => ErrorCode::GROUP_AUTHORIZATION_FAILED,
            ResourceType::TransactionalId => ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
            ResourceType::DelegationToken => ErrorCode::DELEGATION_TOKEN_AUTHORIZATION_FAILED,
            ResourceType::Cluster | ResourceType::User => ErrorCode::CLUSTER_AUTHORIZATION_FAILED,
        })
    }

    pub(crate) fn may_see_topic(&self, name: &str) -> bool {
        self.has(Operation::Describe, Resource::topic(name))
    }

    /// The right to create one topic comes with that to create any.
    pub(crate) fn demand_creation(&self, topic: &str) -> Result<(), ErrorCode> {
        match self.has(Operation::Create, Resource::CLUSTER) {
            true => Ok(()),
            false => self.demand(Operation::Create, Resource::topic(topic)),
        }
    }

    pub(crate) fn may_write_some_topic(&self) -> bool {
        self.0.as_ref().is_none_or(|(caller, acls)| {
            let subject = caller.subject();
            // Unless there is an ACL for all topics, there are names that have none.
            caller.authorizer.allows_if_no_acl
                && acls.rule(subject, Operation::Write, Resource::topic("*")) == Ruling::NoAcl
                || acls.allows_any(subject, Operation::Write, ResourceType::Topic)
        })
    }
}
