//! DeleteGroups 0 to 3: removes empty groups with their offsets. A group that is named twice is answered once.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_protocol::messages::delete_groups::*;

use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, request: DeleteGroupsRequest) -> Reply<DeleteGroupsResponse> {
    let results = BTreeSet::from_iter(request.groups_names).into_iter().map(|group_id| {
        call.broker.groups.delete(group_id.clone()).map(|deleted| DeletableGroupResult {
            group_id,
            error_code: deleted.err().unwrap_or_default(),
            error_message: None,
        })
    });
    Reply::later(join_all(results).map(|results| DeleteGroupsResponse { results, ..Default::default() }))
}
