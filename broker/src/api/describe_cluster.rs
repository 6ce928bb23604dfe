//! DescribeCluster 0 to 2: the cluster's id, and its brokers as this listener's clients reach them.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::describe_cluster::*;

use super::Call;
use super::describing::{Operations, address};

const BROKER_ENDPOINTS: i8 = 1;
const CONTROLLER_ENDPOINTS: i8 = 2;

pub(super) async fn handle(call: &Call<'_>, request: DescribeClusterRequest) -> DescribeClusterResponse {
    let error = match request.endpoint_type {
        BROKER_ENDPOINTS => return describe(call, &request),
        CONTROLLER_ENDPOINTS => ErrorCode::MISMATCHED_ENDPOINT_TYPE.because(
            "The request was sent to an endpoint of type BROKER, but we wanted an endpoint of type CONTROLLER",
        ),
        other => ErrorCode::UNSUPPORTED_ENDPOINT_TYPE.because(format!("Unsupported endpoint type {other}")),
    };
    DescribeClusterResponse { error_code: error.code, error_message: error.message, ..Default::default() }
}

fn describe(call: &Call<'_>, request: &DescribeClusterRequest) -> DescribeClusterResponse {
    let listed = call.image().brokers().filter(|broker| request.include_fenced_brokers || !broker.is_fenced());
    let brokers = listed.filter_map(|broker| {
        let (host, port) = address(call, broker)?;
        Some(DescribeClusterBroker {
            broker_id: broker.id,
            host,
            port,
            rack: broker.rack.clone(),
            is_fenced: broker.is_fenced(),
        })
    });
    DescribeClusterResponse {
        cluster_id: call.image().cluster_id().to_string(),
        controller_id: call.broker.node.node_id,
        brokers: brokers.collect(),
        cluster_authorized_operations: Operations::if_asked(request.include_cluster_authorized_operations, call)
            .on_cluster(),
        ..Default::default()
    }
}
