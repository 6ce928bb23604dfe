//! OffsetDelete 0: removes a group's offsets on topics that it does not subscribe to.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::offset_delete::*;

use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, request: OffsetDeleteRequest) -> Reply<OffsetDeleteResponse> {
    if request.group_id.is_empty() {
        return refusal(ErrorCode::INVALID_GROUP_ID).into();
    }
    let deleted = call.broker.groups.delete_offsets(request);
    Reply::later(async {
        deleted.await.map_or_else(refusal, |topics| OffsetDeleteResponse { topics, ..Default::default() })
    })
}

fn refusal(error_code: ErrorCode) -> OffsetDeleteResponse {
    OffsetDeleteResponse { error_code, ..Default::default() }
}
