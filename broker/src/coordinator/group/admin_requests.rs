//! What tools ask of a shard: to list, describe and delete its groups.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::describe_groups::DescribedGroup;
use klamm_protocol::messages::list_groups::{ListGroupsRequest, ListedGroup};

use super::shard::Shard;
use crate::coordinator::machine::Step;

impl Shard {
    pub(super) fn list(&self, request: &ListGroupsRequest) -> Vec<ListedGroup> {
        let passes = |filter: &[String], name: &str| {
            filter.is_empty() || filter.iter().any(|wanted| wanted.trim().eq_ignore_ascii_case(name))
        };
        self.groups
            .values()
            .map(|group| group.membership.listed())
            .filter(|group| passes(&request.states_filter, &group.group_state))
            .filter(|group| passes(&request.types_filter, &group.group_type))
            .collect()
    }

    pub(super) fn describe(&self, id: &str) -> Result<DescribedGroup, ErrorCode> {
        self.groups.get(id).map(|group| group.membership.described()).ok_or(ErrorCode::GROUP_ID_NOT_FOUND)
    }

    pub(super) fn delete_group(&mut self, id: &str, step: &mut Step<'_>) -> Result<(), ErrorCode> {
        if !self.groups.get(id).ok_or(ErrorCode::GROUP_ID_NOT_FOUND)?.membership.is_empty() {
            return Err(ErrorCode::NON_EMPTY_GROUP);
        }
        self.delete(id, step);
        Ok(())
    }
}
