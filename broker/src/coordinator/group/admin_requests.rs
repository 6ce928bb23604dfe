//! What tools ask of a shard: to list, describe, rebalance and delete its groups.

use std::collections::BTreeSet;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::consumer_group_describe::DescribedGroup as DescribedConsumers;
use klamm_protocol::messages::describe_groups::DescribedGroup;
use klamm_protocol::messages::list_groups::{ListGroupsRequest, ListedGroup};
use klamm_raft::metadata::Image;

use super::membership::Membership;
use super::shard::Shard;
use crate::coordinator::machine::Step;

/// The states and types to list, in lower case. Sets keep a long filter from being read through for each group.
pub(super) struct Filter {
    states: BTreeSet<String>,
    types: BTreeSet<String>,
}

impl From<&ListGroupsRequest> for Filter {
    fn from(request: &ListGroupsRequest) -> Self {
        let set = |names: &[String]| names.iter().map(|name| name.trim().to_ascii_lowercase()).collect();
        Self { states: set(&request.states_filter), types: set(&request.types_filter) }
    }
}

impl Shard {
    pub(super) fn list(&self, filter: &Filter) -> Vec<ListedGroup> {
        let passes =
            |wanted: &BTreeSet<String>, name: &str| wanted.is_empty() || wanted.contains(&name.to_ascii_lowercase());
        self.groups
            .values()
            .map(|group| group.membership.listed())
            .filter(|group| passes(&filter.states, &group.group_state))
            .filter(|group| passes(&filter.types, &group.group_type))
            .collect()
    }

    pub(super) fn describe(&self, id: &str) -> Result<DescribedGroup, ErrorCode> {
        match self.groups.get(id).map(|group| &group.membership) {
            Some(Membership::Classic(group)) => Ok(group.described()),
            _ => Err(ErrorCode::GROUP_ID_NOT_FOUND),
        }
    }

    pub(super) fn describe_consumers(&self, id: &str, image: &Image) -> Result<DescribedConsumers, ErrorCode> {
        match self.groups.get(id).map(|group| &group.membership) {
            Some(Membership::Consumer(group)) => Ok(group.described(image)),
            _ => Err(ErrorCode::GROUP_ID_NOT_FOUND),
        }
    }

    /// Gives whether the group has members.
    pub(super) fn force_rebalance(&mut self, id: &str, step: &mut Step<'_>) -> Result<bool, ErrorCode> {
        if self.groups.get(id).is_none_or(|group| group.membership.is_empty()) {
            return Ok(false);
        }
        step.writable?;
        Ok(self.update(id, step, Membership::force_rebalance).is_some())
    }

    pub(super) fn delete_group(&mut self, id: &str, step: &mut Step<'_>) -> Result<(), ErrorCode> {
        if !self.groups.get(id).ok_or(ErrorCode::GROUP_ID_NOT_FOUND)?.membership.is_empty() {
            return Err(ErrorCode::NON_EMPTY_GROUP);
        }
        step.writable?;
        self.delete(id, step);
        Ok(())
    }
}
