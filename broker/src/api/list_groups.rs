//! ListGroups 0 to 5: the groups that this node coordinates, narrowed by state from version 4 and by type from 5.

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::list_groups::*;

use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, request: ListGroupsRequest) -> Reply<ListGroupsResponse> {
    Reply::later(join_all(call.broker.groups.list(&request)).map(merge))
}

fn merge(shards: Vec<Result<Vec<ListedGroup>, ErrorCode>>) -> ListGroupsResponse {
    let mut groups = Vec::new();
    for shard in shards {
        match shard {
            Ok(listed) => groups.extend(listed),
            // Its groups are another node's to list now.
            Err(ErrorCode::NOT_COORDINATOR) => {}
            Err(error_code) => return ListGroupsResponse { error_code, ..Default::default() },
        }
    }
    ListGroupsResponse { groups, ..Default::default() }
}
