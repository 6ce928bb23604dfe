//! ConsumerGroupHeartbeat 0 to 1: joins, stays in or leaves a group under the consumer protocol, and tells the member
//! of its partitions. From version 1 a client makes up its own member id, and may subscribe by regular expression.

use std::time::Duration;

use futures_util::FutureExt;
use klamm_protocol::ApiError;
use klamm_protocol::messages::consumer_group_heartbeat::*;

use super::{Call, Reply};
use crate::config::keys;
use crate::coordinator::group::Heartbeat;

/// Any heartbeat may have to assign all of a cluster's partitions. For more than these that takes milliseconds, as
/// compiling a pattern can, and is done on another thread, where it holds up no other client's socket.
const MAX_INLINE_PARTITIONS: usize = 10_000;

pub(super) async fn handle(
    call: &Call<'_>,
    request: ConsumerGroupHeartbeatRequest,
) -> Reply<ConsumerGroupHeartbeatResponse> {
    let has_pattern = request.subscribed_topic_regex.as_ref().is_some_and(|source| !source.is_empty());
    let heartbeat = Heartbeat {
        request,
        connection: call.peer.id,
        client_id: call.client_id.to_owned(),
        client_address: call.peer.remote.ip().to_canonical(),
        viewer: call.rights().limited().cloned(),
        may_join_unnamed: call.version == 0,
        assignment_interval: Duration::from_millis(call.config().get(keys::CONSUMER_ASSIGNMENT_INTERVAL_MS) as u64),
    };
    let sent = if has_pattern || call.image().partition_count() > MAX_INLINE_PARTITIONS {
        let broker = call.broker.clone();
        call.broker.env.threads.run(move || broker.groups.consumer_heartbeat(heartbeat)).await
    } else {
        call.broker.groups.consumer_heartbeat(heartbeat)
    };
    match sent {
        Ok(answer) => {
            Reply::later(answer.map(|answer| answer.map_err(ApiError::from).flatten().unwrap_or_else(refusal)))
        }
        Err(error) => refusal(error).into(),
    }
}

fn refusal(ApiError { code, message }: ApiError) -> ConsumerGroupHeartbeatResponse {
    ConsumerGroupHeartbeatResponse { error_code: code, error_message: message, ..Default::default() }
}
