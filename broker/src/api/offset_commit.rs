//! OffsetCommit 2 to 10: stores a group's offsets, and answers once they have committed. Partitions fail one by one.
//! Members under the consumer protocol need version 9. Version 10 names topics by id.

use std::sync::Arc;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::offset_commit::*;

use super::{Call, Reply};
use crate::coordinator::group::{Manner, Naming, commit_response};

/// A larger commit takes milliseconds, and is made on another thread, where it holds up no other client's socket.
const MAX_INLINE_PARTITIONS: usize = 2000;

pub(super) async fn handle(call: &Call<'_>, request: OffsetCommitRequest) -> Reply<OffsetCommitResponse> {
    let (version, request) = (call.version, Arc::new(request));
    let naming = if version >= 10 { Naming::ById } else { Naming::ByName };
    let manner = if version >= 9 { Manner::Plain } else { Manner::Classic };
    let committed = if request.topics.iter().map(|topic| topic.partitions.len()).sum::<usize>() <= MAX_INLINE_PARTITIONS
    {
        call.broker.groups.commit(request.clone(), naming, manner)
    } else {
        let (broker, request) = (call.broker.clone(), request.clone());
        call.broker.env.threads.run(move || broker.groups.commit(request, naming, manner)).await
    };
    Reply::later(async move {
        let mut response = committed.await.unwrap_or_else(|code| commit_response(&request, |_| move |_: &_| code));
        if version < 9 {
            hide_unknown_group(&mut response);
        }
        response
    })
}

/// Older clients do not expect GROUP_ID_NOT_FOUND here.
fn hide_unknown_group(response: &mut OffsetCommitResponse) {
    for partition in response.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
        if partition.error_code == ErrorCode::GROUP_ID_NOT_FOUND {
            partition.error_code = ErrorCode::ILLEGAL_GENERATION;
        }
    }
}
