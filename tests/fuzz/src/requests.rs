//! Decoding a request of any API and version. The input is a frame without its size.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use klamm_protocol::frame::{RequestHeader, read_request, write_request};
use klamm_protocol::messages::{self, ApiKey, Message, Request};
use klamm_protocol::wire::{Reader, Writer};

use crate::Target;

/// The bound is the decoder's for arrays, and as much again for the copies that the comparison makes.
pub const TARGET: Target = Target { run, seeds, max_heap_bytes: |len| (17 << 20) + 32 * len };

struct Api {
    key: ApiKey,
    versions: RangeInclusive<i16>,
    round_trip: fn(i16, &mut Reader<'_>) -> bool,
    seed: fn(i16) -> Vec<u8>,
}

macro_rules! apis {
    ($($module:ident: $request:ident,)*) => {
        const APIS: &[Api] = &[$({
            type Asked = messages::$module::$request;
            Api {
                key: Asked::KEY,
                versions: Asked::VERSIONS,
                round_trip: round_trip::<Asked>,
                seed: |version| encode(version, &Asked::default()),
            }
        },)*];
    };
}

apis! {
    add_offsets_to_txn: AddOffsetsToTxnRequest,
    add_partitions_to_txn: AddPartitionsToTxnRequest,
    alter_client_quotas: AlterClientQuotasRequest,
    alter_configs: AlterConfigsRequest,
    alter_partition_reassignments: AlterPartitionReassignmentsRequest,
    alter_replica_log_dirs: AlterReplicaLogDirsRequest,
    alter_user_scram_credentials: AlterUserScramCredentialsRequest,
    api_versions: ApiVersionsRequest,
    consumer_group_describe: ConsumerGroupDescribeRequest,
    consumer_group_heartbeat: ConsumerGroupHeartbeatRequest,
    create_acls: CreateAclsRequest,
    create_partitions: CreatePartitionsRequest,
    create_topics: CreateTopicsRequest,
    delete_acls: DeleteAclsRequest,
    delete_groups: DeleteGroupsRequest,
    delete_records: DeleteRecordsRequest,
    delete_topics: DeleteTopicsRequest,
    describe_acls: DescribeAclsRequest,
    describe_client_quotas: DescribeClientQuotasRequest,
    describe_cluster: DescribeClusterRequest,
    describe_configs: DescribeConfigsRequest,
    describe_groups: DescribeGroupsRequest,
    describe_log_dirs: DescribeLogDirsRequest,
    describe_producers: DescribeProducersRequest,
    describe_quorum: DescribeQuorumRequest,
    describe_topic_partitions: DescribeTopicPartitionsRequest,
    describe_transactions: DescribeTransactionsRequest,
    describe_user_scram_credentials: DescribeUserScramCredentialsRequest,
    elect_leaders: ElectLeadersRequest,
    end_txn: EndTxnRequest,
    fetch: FetchRequest,
    find_coordinator: FindCoordinatorRequest,
    get_telemetry_subscriptions: GetTelemetrySubscriptionsRequest,
    heartbeat: HeartbeatRequest,
    incremental_alter_configs: IncrementalAlterConfigsRequest,
    init_producer_id: InitProducerIdRequest,
    join_group: JoinGroupRequest,
    leave_group: LeaveGroupRequest,
    list_config_resources: ListConfigResourcesRequest,
    list_groups: ListGroupsRequest,
    list_offsets: ListOffsetsRequest,
    list_partition_reassignments: ListPartitionReassignmentsRequest,
    list_transactions: ListTransactionsRequest,
    metadata: MetadataRequest,
    offset_commit: OffsetCommitRequest,
    offset_delete: OffsetDeleteRequest,
    offset_fetch: OffsetFetchRequest,
    offset_for_leader_epoch: OffsetForLeaderEpochRequest,
    produce: ProduceRequest,
    push_telemetry: PushTelemetryRequest,
    sasl_authenticate: SaslAuthenticateRequest,
    sasl_handshake: SaslHandshakeRequest,
    sync_group: SyncGroupRequest,
    txn_offset_commit: TxnOffsetCommitRequest,
    unregister_broker: UnregisterBrokerRequest,
    update_features: UpdateFeaturesRequest,
    write_txn_markers: WriteTxnMarkersRequest,
}

fn run(input: &[u8]) -> bool {
    let mut reader = Reader::new(input);
    let Ok(RequestHeader { key, version, .. }) = RequestHeader::read(&mut reader) else { return false };
    let api = APIS.iter().find(|api| api.key == key && api.versions.contains(&version));
    api.is_some_and(|api| (api.round_trip)(version, &mut reader))
}

fn round_trip<R: Request + Clone + Debug + PartialEq>(version: i16, reader: &mut Reader<'_>) -> bool {
    let Ok(request) = read_request::<R>(version, reader) else { return false };
    let encoded = encode(version, &request);
    let mut reader = Reader::new(&encoded);
    RequestHeader::read(&mut reader).expect("a written header decodes");
    let again = read_request::<R>(version, &mut reader).expect("a written request decodes");
    assert!(reader.rest().is_empty());
    assert_eq!(encode(version, &again), encoded);
    // A request that holds a NaN does not equal itself.
    if request.clone() == request {
        assert_eq!(again, request);
    }
    true
}

fn encode<R: Request>(version: i16, request: &R) -> Vec<u8> {
    let mut writer = Writer::new();
    write_request(version, 1, "fuzz", request, &mut writer);
    writer.into_bytes().split_off(size_of::<i32>())
}

fn seeds() -> Vec<Vec<u8>> {
    APIS.iter().flat_map(|api| api.versions.clone().map(api.seed)).collect()
}

#[test]
fn every_api_of_the_protocol_is_listed() {
    let modules = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../protocol/src/messages")).unwrap();
    let sources = modules.map(|module| std::fs::read_to_string(module.unwrap().path()).unwrap());
    assert_eq!(sources.filter(|source| source.contains("\napi! {")).count(), APIS.len());
}
