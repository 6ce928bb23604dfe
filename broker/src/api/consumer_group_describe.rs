//! ConsumerGroupDescribe 0 to 1: the epochs, members and assignments of groups under the consumer protocol. Any other
//! group is not found, which sends tools on to DescribeGroups.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::consumer_group_describe::*;

use super::describing::Operations;
use super::{Call, Reply};

pub(super) async fn handle(
    call: &Call<'_>,
    mut request: ConsumerGroupDescribeRequest,
) -> Reply<ConsumerGroupDescribeResponse> {
    // A few bytes ask for all of a group's assignments, so it is described once however often it is named.
    let mut named = BTreeSet::new();
    request.group_ids.retain(|group| named.insert(group.clone()));

    let operations = Operations::if_asked(request.include_authorized_operations, call);
    let groups = request.group_ids.into_iter().map(|group_id| {
        let authorized_operations = operations.on_group(&group_id);
        call.broker.groups.describe_consumers(group_id.clone()).map(move |described| match described {
            Ok(group) => DescribedGroup { authorized_operations, ..group },
            Err(error_code) => {
                let error_message = (error_code == ErrorCode::GROUP_ID_NOT_FOUND)
                    .then(|| "No group of this id uses the consumer protocol.".into());
                DescribedGroup { error_code, error_message, group_id, ..Default::default() }
            }
        })
    });
    Reply::later(join_all(groups).map(|groups| ConsumerGroupDescribeResponse { groups, ..Default::default() }))
}
