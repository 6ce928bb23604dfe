//! Every version of every API that klamm advertises, under rules of each kind that it accepts.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use klamm::{Cluster, Rule};
use klamm_protocol::frame::{read_response, write_request};
use klamm_protocol::messages::*;
use klamm_protocol::wire::{Reader, Writer};
use klamm_protocol::{ErrorCode, TopicId};
use klamm_tests::client::Connection;

use super::start;
use crate::requests::metadata;

/// No handler gives it for these requests.
const ERROR: ErrorCode = ErrorCode::SASL_AUTHENTICATION_FAILED;

type Write = dyn Fn(i16, &mut Writer);

/// A request of one API in each version. Whatever it names is the group `g`, the topic `t` and partition 0.
struct Sample {
    api: &'static str,
    key: i16,
    write: Box<Write>,
    /// The first error of a response, and whether it has a throttle time.
    read: fn(i16, &[u8]) -> (ErrorCode, bool),
    has_throttle_time: bool,
}

fn sample<R: Request<Response: Default + std::fmt::Debug> + 'static>(request: R) -> Sample {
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
        has_throttle_time: format!("{:?}", <R::Response>::default()).contains("throttle_time_ms"),
    }
}

/// A default value, but for these fields.
macro_rules! with {
    ($module:ident::$type:ident $({ $($field:ident: $value:expr),* })?) => {
        $module::$type { $($($field: $value.into(),)*)? ..Default::default() }
    };
}

#[allow(clippy::needless_update, clippy::useless_conversion, reason = "one notation for all")]
#[rustfmt::skip]
fn samples(id: TopicId) -> Vec<Sample> {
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

/// Under one rule for the error and one for a throttle. `None` if the rule is not accepted.
async fn outcome(cluster: &Cluster, sample: &Sample, version: i16, rule: Rule) -> Result<Option<(ErrorCode, bool)>> {
    cluster.clear_rules();
    if cluster.add_rule(rule.api(sample.api)).is_err() {
        return Ok(None);
    }
    cluster.add_rule(Rule::throttle(Duration::from_millis(1)))?;
    let (mut connection, mut writer) = (Connection::open(&cluster.bootstrap()).await?, Writer::new());
    (sample.write)(version, &mut writer);
    connection.send_bytes(writer.as_bytes()).await?;
    let outcome = (sample.read)(version, &connection.receive_frame().await?);
    assert_eq!(super::hits(cluster), [1, 1], "{} {version}", sample.api);
    Ok(Some(outcome))
}

#[tokio::test]
async fn each_api_carries_an_error_and_a_throttle_time_and_matches_what_it_names() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    let samples = samples(metadata(&cluster.bootstrap()).await?.topics.to_vec()[0].topic_id);
    let samples: BTreeMap<_, _> = samples.iter().map(|sample| (sample.key, sample)).collect();
    let error = || Rule::error(ERROR.to_string());
    for api in connection.call(0, &api_versions::ApiVersionsRequest::default()).await?.api_keys {
        let sample = samples.get(&api.api_key).unwrap_or_else(|| panic!("API {} has no sample", api.api_key));
        let versions = match sample.api {
            "Produce" => 3..=api.max_version,
            // Later versions are for nodes.
            "AddPartitionsToTxn" => 0..=3,
            _ => api.min_version..=api.max_version,
        };
        for version in versions.clone() {
            let (code, is_throttled) = outcome(&cluster, sample, version, error()).await?.unwrap();
            assert_eq!(code, ERROR, "{} {version}", sample.api);
            if version == *versions.end() {
                assert_eq!(is_throttled, sample.has_throttle_time, "{}", sample.api);
            }
            for rule in [error().group("g"), error().topic("t"), error().topic("t").partition(0)] {
                let code = outcome(&cluster, sample, version, rule.clone()).await?.map_or(ERROR, |(code, _)| code);
                assert_eq!(code, ERROR, "{} {version} {rule:?}", sample.api);
            }
        }
    }
    Ok(())
}
