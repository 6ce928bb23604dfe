//! The APIs that klamm serves. This table drives dispatch, ApiVersions and the list in the docs.

use std::ops::RangeInclusive;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::frame::read_request;
use klamm_protocol::messages::{self, ApiKey, Message, Request};
use klamm_protocol::wire::{DecodeError, Reader};

use super::Call;
use super::encode::{Outcome, encode};

/// Decodes a request's body. The future handles it.
type Serve = for<'a> fn(&'a Call<'a>, i32, &mut Reader<'_>) -> Result<BoxFuture<'a, Outcome>, DecodeError>;

pub(super) struct Api {
    pub key: ApiKey,
    pub name: &'static str,
    pub versions: RangeInclusive<i16>,
    pub serve: Serve,
}

/// Each row names a module of this folder, and the request in the protocol's module of the same name. The module's
/// `async fn handle(&Call, Request)` gives the response, or a `Reply`.
macro_rules! apis {
    ($($module:ident: $request:ident,)*) => {
        pub(super) const APIS: &[Api] = &[$({
            type Asked = messages::$module::$request;
            Api {
                key: Asked::KEY,
                name: Asked::NAME,
                versions: Asked::VERSIONS,
                serve: |call, correlation_id, reader| {
                    let handling = super::$module::handle(call, read_request::<Asked>(call.version, reader)?);
                    Ok(handling.map(move |reply| encode::<Asked>(call.version, correlation_id, reply.into())).boxed())
                },
            }
        },)*];
    };
}

apis! {
    produce: ProduceRequest,
    init_producer_id: InitProducerIdRequest,
    fetch: FetchRequest,
    list_offsets: ListOffsetsRequest,
    offset_for_leader_epoch: OffsetForLeaderEpochRequest,
    delete_records: DeleteRecordsRequest,

    find_coordinator: FindCoordinatorRequest,
    join_group: JoinGroupRequest,
    sync_group: SyncGroupRequest,
    heartbeat: HeartbeatRequest,
    leave_group: LeaveGroupRequest,
    consumer_group_heartbeat: ConsumerGroupHeartbeatRequest,
    offset_commit: OffsetCommitRequest,
    offset_fetch: OffsetFetchRequest,
    offset_delete: OffsetDeleteRequest,
    list_groups: ListGroupsRequest,
    describe_groups: DescribeGroupsRequest,
    consumer_group_describe: ConsumerGroupDescribeRequest,
    delete_groups: DeleteGroupsRequest,

    add_partitions_to_txn: AddPartitionsToTxnRequest,
    add_offsets_to_txn: AddOffsetsToTxnRequest,
    txn_offset_commit: TxnOffsetCommitRequest,
    end_txn: EndTxnRequest,
    write_txn_markers: WriteTxnMarkersRequest,
    describe_producers: DescribeProducersRequest,
    describe_transactions: DescribeTransactionsRequest,
    list_transactions: ListTransactionsRequest,

    api_versions: ApiVersionsRequest,
    metadata: MetadataRequest,
    describe_cluster: DescribeClusterRequest,
    describe_topic_partitions: DescribeTopicPartitionsRequest,
    create_topics: CreateTopicsRequest,
    create_partitions: CreatePartitionsRequest,
    delete_topics: DeleteTopicsRequest,

    elect_leaders: ElectLeadersRequest,
    alter_partition_reassignments: AlterPartitionReassignmentsRequest,
    list_partition_reassignments: ListPartitionReassignmentsRequest,
    describe_quorum: DescribeQuorumRequest,
    unregister_broker: UnregisterBrokerRequest,
    update_features: UpdateFeaturesRequest,

    describe_log_dirs: DescribeLogDirsRequest,
    alter_replica_log_dirs: AlterReplicaLogDirsRequest,

    describe_configs: DescribeConfigsRequest,
    alter_configs: AlterConfigsRequest,
    incremental_alter_configs: IncrementalAlterConfigsRequest,
    list_config_resources: ListConfigResourcesRequest,
    describe_acls: DescribeAclsRequest,
    create_acls: CreateAclsRequest,
    delete_acls: DeleteAclsRequest,

    get_telemetry_subscriptions: GetTelemetrySubscriptionsRequest,
    push_telemetry: PushTelemetryRequest,
}

pub(super) fn find(key: ApiKey) -> Option<&'static Api> {
    APIS.iter().find(|api| api.key == key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_list_every_api() {
        let page = include_str!("../../../docs/compatibility.md");
        let listed =
            page.lines().filter(|line| line.strip_prefix("| ").is_some_and(|row| row.starts_with(char::is_numeric)));
        let mut apis: Vec<_> = APIS.iter().collect();
        apis.sort_by_key(|api| api.key);
        let row = |api: &Api| {
            format!("| {} | {} | {} to {} |", api.key.0, api.name, api.versions.start(), api.versions.end())
        };
        assert_eq!(listed.collect::<Vec<_>>(), apis.into_iter().map(row).collect::<Vec<_>>());
    }
}
