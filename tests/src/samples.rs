//! A valid request of every API.

use klamm_protocol::frame::{read_response, write_request};
use klamm_protocol::messages::*;
use klamm_protocol::wire::{Reader, Writer};
use klamm_protocol::{ErrorCode, TopicId};

pub type Write = dyn Fn(i16, &mut Writer);

/// A request of one API in each version. Whatever it names is the group `g`, the topic `t` and partition 0.
pub struct Sample {
    pub api: &'static str,
    pub key: i16,
    pub write: Box<Write>,
    /// The first error of a response, and whether it has a throttle time.
    pub read: fn(i16, &[u8]) -> (ErrorCode, bool),
    /// All of a response, as text.
    pub show: fn(i16, &[u8]) -> String,
    pub has_throttle_time: bool,
}

pub fn sample<R: Request<Response: Default + std::fmt::Debug> + 'static>(request: R) -> Sample {
    Sample {
        api: R::NAME,
        key: R::KEY.0,
        write: Box::new(move |version, writer| write_request(version, 1, "test", &request, writer)),
        read: |version, frame| {
            let (response, mut writer) =
                (read_response::<R>(version, &mut Reader::new(frame)).unwrap().1, Writer::new());
            response.write(version, &mut writer);
            (writer.take_first_error(), format!("{response:?}").contains("throttle_time_ms: 1"))
        },
        show: |version, frame| format!("{:?}", read_response::<R>(version, &mut Reader::new(frame)).unwrap().1),
        has_throttle_time: format!("{:?}", <R::Response>::default()).contains("throttle_time_ms"),
    }
}

/// A default value, but for these fields.
#[macro_export]
macro_rules! with {
    ($module:ident::$type:ident $({ $($field:ident: $value:expr),* })?) => {
        $module::$type { $($($field: $value.into(),)*)? ..Default::default() }
    };
}

#[allow(clippy::needless_update, clippy::useless_conversion, reason = "one notation for all")]
#[rustfmt::skip]
pub fn samples(id: TopicId) -> Vec<Sample> {
    fn one<T: Default>() -> Vec<T> {
        vec![T::default()]
    }
    let (g, t) = (|| String::from("g"), || String::from("t"));
    let fetched = with!(offset_fetch::OffsetFetchRequestTopics { name: t(), topic_id: id, partition_indexes: one() });
    let marked = with!(write_txn_markers::WritableTxnMarkerTopic { name: t(), partition_indexes: one() });
    let moved = with!(alter_replica_log_dirs::AlterReplicaLogDirTopic { name: t(), partitions: one() });
    macro_rules! resources {
        ($module:ident::$type:ident) => {
            [(2i8, t()), (32, g())].map(|(kind, name)| with!($module::$type { resource_type: kind, resource_name: name }))
        };
    }
    macro_rules! samples {
        ($($module:ident::$type:ident $({ $($fields:tt)* })?,)*) => {
            vec![$(sample(with!($module::$type $({ $($fields)* })?))),*]
        };
    }
    samples![
        produce::ProduceRequest {
            acks: 1i16, topic_data: [with!(produce::TopicProduceData { name: t(), topic_id: id, partition_data: one() })]
        },
        fetch::FetchRequest { topics: [with!(fetch::FetchTopic { topic: t(), topic_id: id, partitions: one() })] },
        list_offsets::ListOffsetsRequest { topics: [with!(list_offsets::ListOffsetsTopic { name: t(), partitions: one() })] },
        offset_for_leader_epoch::OffsetForLeaderEpochRequest {
            topics: [with!(offset_for_leader_epoch::OffsetForLeaderTopic { topic: t(), partitions: one() })]
        },
        delete_records::DeleteRecordsRequest {
            topics: [with!(delete_records::DeleteRecordsTopic { name: t(), partitions: one() })]
        },
        find_coordinator::FindCoordinatorRequest { key: g(), coordinator_keys: [g()] },
        join_group::JoinGroupRequest { group_id: g() },
        sync_group::SyncGroupRequest { group_id: g() },
        heartbeat::HeartbeatRequest { group_id: g() },
        leave_group::LeaveGroupRequest { group_id: g() },
        consumer_group_heartbeat::ConsumerGroupHeartbeatRequest { group_id: g() },
        offset_commit::OffsetCommitRequest {
            group_id: g(),
            topics: [with!(offset_commit::OffsetCommitRequestTopic { name: t(), topic_id: id, partitions: one() })]
        },
        offset_fetch::OffsetFetchRequest {
            group_id: g(),
            topics: vec![with!(offset_fetch::OffsetFetchRequestTopic { name: t(), partition_indexes: one() })],
            groups: [with!(offset_fetch::OffsetFetchRequestGroup { group_id: g(), topics: vec![fetched] })]
        },
        offset_delete::OffsetDeleteRequest {
            group_id: g(), topics: [with!(offset_delete::OffsetDeleteRequestTopic { name: t(), partitions: one() })]
        },
        list_groups::ListGroupsRequest,
        describe_groups::DescribeGroupsRequest { groups: [g()] },
        consumer_group_describe::ConsumerGroupDescribeRequest { group_ids: [g()] },
        delete_groups::DeleteGroupsRequest { groups_names: [g()] },
        init_producer_id::InitProducerIdRequest,
        add_partitions_to_txn::AddPartitionsToTxnRequest {
            v3_and_below_topics: [with!(add_partitions_to_txn::AddPartitionsToTxnTopic { name: t(), partitions: one() })]
        },
        add_offsets_to_txn::AddOffsetsToTxnRequest { group_id: g() },
        txn_offset_commit::TxnOffsetCommitRequest {
            group_id: g(),
            topics: [with!(txn_offset_commit::TxnOffsetCommitRequestTopic { name: t(), topic_id: id, partitions: one() })]
        },
        end_txn::EndTxnRequest,
        write_txn_markers::WriteTxnMarkersRequest {
            markers: [with!(write_txn_markers::WritableTxnMarker { topics: [marked] })]
        },
        describe_producers::DescribeProducersRequest {
            topics: [with!(describe_producers::TopicRequest { name: t(), partition_indexes: one() })]
        },
        describe_transactions::DescribeTransactionsRequest { transactional_ids: one() },
        list_transactions::ListTransactionsRequest,
        api_versions::ApiVersionsRequest,
        metadata::MetadataRequest { topics: vec![with!(metadata::MetadataRequestTopic { name: t() })] },
        describe_cluster::DescribeClusterRequest,
        describe_topic_partitions::DescribeTopicPartitionsRequest {
            topics: [with!(describe_topic_partitions::TopicRequest { name: t() })]
        },
        create_topics::CreateTopicsRequest { topics: [with!(create_topics::CreatableTopic { name: t() })] },
        create_partitions::CreatePartitionsRequest { topics: [with!(create_partitions::CreatePartitionsTopic { name: t() })] },
        delete_topics::DeleteTopicsRequest {
            topic_names: [t()], topics: [with!(delete_topics::DeleteTopicState { topic_id: id })]
        },
        elect_leaders::ElectLeadersRequest {
            topic_partitions: vec![with!(elect_leaders::TopicPartitions { topic: t(), partitions: one() })]
        },
        alter_partition_reassignments::AlterPartitionReassignmentsRequest {
            topics: [with!(alter_partition_reassignments::ReassignableTopic { name: t(), partitions: one() })]
        },
        list_partition_reassignments::ListPartitionReassignmentsRequest,
        describe_quorum::DescribeQuorumRequest,
        unregister_broker::UnregisterBrokerRequest,
        update_features::UpdateFeaturesRequest,
        sasl_handshake::SaslHandshakeRequest,
        sasl_authenticate::SaslAuthenticateRequest,
        describe_user_scram_credentials::DescribeUserScramCredentialsRequest,
        alter_user_scram_credentials::AlterUserScramCredentialsRequest { deletions: one() },
        describe_log_dirs::DescribeLogDirsRequest,
        alter_replica_log_dirs::AlterReplicaLogDirsRequest {
            dirs: [with!(alter_replica_log_dirs::AlterReplicaLogDir { topics: [moved] })]
        },
        describe_configs::DescribeConfigsRequest { resources: resources!(describe_configs::DescribeConfigsResource) },
        alter_configs::AlterConfigsRequest { resources: resources!(alter_configs::AlterConfigsResource) },
        incremental_alter_configs::IncrementalAlterConfigsRequest {
            resources: resources!(incremental_alter_configs::AlterConfigsResource)
        },
        list_config_resources::ListConfigResourcesRequest,
        describe_acls::DescribeAclsRequest,
        create_acls::CreateAclsRequest { creations: one() },
        delete_acls::DeleteAclsRequest { filters: one() },
        get_telemetry_subscriptions::GetTelemetrySubscriptionsRequest,
        push_telemetry::PushTelemetryRequest,
        describe_client_quotas::DescribeClientQuotasRequest,
        alter_client_quotas::AlterClientQuotasRequest { entries: one() },
    ]
}
