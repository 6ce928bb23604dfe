//! The APIs that klamm serves. This table drives dispatch, ApiVersions and the list in the docs.

use std::ops::RangeInclusive;

use klamm_protocol::messages::{self, ApiKey, Message, Request};
use klamm_protocol::wire::{DecodeError, Reader};

use super::parts::Parts;
use super::stages::{Handling, serve};
use super::{Call, Door};
use crate::faults::rules::Name;

type Serve = for<'a> fn(&Door, &'a Call<'a>, i32, &mut Reader<'_>) -> Result<Handling<'a>, DecodeError>;

pub(super) struct Api {
    pub key: ApiKey,
    pub name: &'static str,
    pub versions: RangeInclusive<i16>,
    pub names: &'static [Name],
    pub serve: Serve,
}

/// Each row names a module of this folder, and the request in the protocol's module of the same name. The module's
/// `async fn handle(&Call, Request)` gives the response, or a `Reply`. The request implements `Parts` and `Guarded`.
macro_rules! apis {
    ($($module:ident: $request:ident,)*) => {
        pub(super) const APIS: &[Api] = &[$({
            type Asked = messages::$module::$request;
            Api {
                key: Asked::KEY,
                name: Asked::NAME,
                versions: Asked::VERSIONS,
                names: Asked::NAMES,
                serve: |door, call, correlation_id, reader| {
                    serve::<Asked, _>(door, call, correlation_id, reader, |asked| super::$module::handle(call, asked))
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

    sasl_handshake: SaslHandshakeRequest,
    sasl_authenticate: SaslAuthenticateRequest,
    describe_user_scram_credentials: DescribeUserScramCredentialsRequest,
    alter_user_scram_credentials: AlterUserScramCredentialsRequest,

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

    describe_client_quotas: DescribeClientQuotasRequest,
    alter_client_quotas: AlterClientQuotasRequest,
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
