//! DescribeGroups 0 to 6: each classic group's state and members. Any other is `Dead`, an error from version 6.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::describe_groups::*;

use super::describing::Operations;
use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, mut request: DescribeGroupsRequest) -> Reply<DescribeGroupsResponse> {
    // A few bytes ask for all of a group's assignments, so it is described once however often it is named.
    let mut named = BTreeSet::new();
    request.groups.retain(|group| named.insert(group.clone()));

    let version = call.version;
    let operations = Operations::if_asked(request.include_authorized_operations, call);
    let groups = request.groups.into_iter().map(|group_id| {
        let authorized_operations = operations.on_group(&group_id);
        call.broker.groups.describe(group_id.clone()).map(move |described| match described {
            Ok(group) => DescribedGroup { authorized_operations, ..group },
            Err(ErrorCode::GROUP_ID_NOT_FOUND) if version < 6 => {
                DescribedGroup { authorized_operations, ..dead(group_id) }
            }
            Err(error_code @ ErrorCode::GROUP_ID_NOT_FOUND) => DescribedGroup {
                error_code,
                error_message: Some("No classic group has this id.".into()),
                ..dead(group_id)
            },
            Err(error_code) => DescribedGroup { error_code, group_id, ..Default::default() },
        })
    });
    Reply::later(join_all(groups).map(|groups| DescribeGroupsResponse { groups, ..Default::default() }))
}

fn dead(group_id: String) -> DescribedGroup {
    DescribedGroup { group_id, group_state: "Dead".into(), ..Default::default() }
}
