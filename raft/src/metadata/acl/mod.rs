//! Access control lists, with the meaning that Kafka's StandardAuthorizer gives them.

mod binding;
mod filter;
mod host;
mod set;
#[cfg(test)]
mod tests;

pub use binding::{Acl, CLUSTER_NAME, Operation, PatternType, Permission, Resource, ResourceType};
pub use filter::{AclFilter, PatternFilter};
pub use set::{Acls, Ruling, Subject};
