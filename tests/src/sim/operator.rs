//! The operator's requests. Each is sent once, and may be refused, time out or land late.

use anyhow::Result;
use klamm_protocol::messages::alter_partition_reassignments::*;
use klamm_protocol::messages::elect_leaders::ElectLeadersRequest;
use klamm_protocol::{NodeId, PartitionIndex};

use crate::client::Client;

/// Without `replicas` it cancels the reassignment in progress.
pub(super) async fn reassign(
    client: &mut Client,
    topic: &str,
    partition_index: PartitionIndex,
    replicas: Option<Vec<NodeId>>,
) -> Result<()> {
    let partitions = vec![ReassignablePartition { partition_index, replicas }];
    let topics = vec![ReassignableTopic { name: topic.into(), partitions }];
    let response = client.call_any(1, &AlterPartitionReassignmentsRequest { topics, ..Default::default() }).await?;
    response.error_code.into_result()?;
    Ok(response.responses[0].partitions[0].error_code.into_result()?)
}

pub(super) async fn elect_preferred_leaders(client: &mut Client) -> Result<()> {
    let request = ElectLeadersRequest { topic_partitions: None, ..Default::default() };
    Ok(client.call_any(2, &request).await?.error_code.into_result()?)
}
