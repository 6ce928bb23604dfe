//! Topics and producer ids, where the conformance suite cannot look: the friendly defaults, and settings of a broker's own.

use std::collections::BTreeSet;

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::messages::create_partitions::{CreatePartitionsRequest, CreatePartitionsTopic};
use klamm_protocol::messages::create_topics::{CreatableTopic, CreatableTopicResult, CreateTopicsRequest};
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::messages::init_producer_id::{InitProducerIdRequest, InitProducerIdResponse};
use klamm_protocol::messages::list_offsets::{ListOffsetsPartition, ListOffsetsRequest, ListOffsetsTopic};
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataRequestTopic, MetadataResponse};
use klamm_protocol::{ErrorCode, PartitionIndex, Timestamp};
use klamm_tests::client::Connection;
use tempfile::TempDir;

struct Node {
    wire: Connection,
    cluster: Cluster,
    _directory: TempDir,
}

impl Node {
    async fn start(settings: Settings) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let cluster = Cluster::start(settings.port(klamm_tests::process::quiet_port()).data_dir(&directory))?;
        Ok(Self { wire: Connection::open(&cluster.bootstrap()).await?, cluster, _directory: directory })
    }

    async fn create(&mut self, topics: impl IntoIterator<Item = (String, i32)>) -> Result<Vec<CreatableTopicResult>> {
        let topic = |(name, num_partitions)| CreatableTopic {
            name,
            num_partitions,
            replication_factor: -1,
            ..Default::default()
        };
        let request = CreateTopicsRequest { topics: topics.into_iter().map(topic).collect(), ..Default::default() };
        Ok(self.wire.call(7, &request).await?.topics)
    }

    async fn metadata(&mut self, name: &str) -> Result<MetadataResponse> {
        let topics = Some(vec![MetadataRequestTopic { name: Some(name.into()), ..Default::default() }]);
        self.wire.call(12, &MetadataRequest { topics, allow_auto_topic_creation: true, ..Default::default() }).await
    }

    /// The topic's error and its number of partitions, with creation allowed.
    async fn ask_for(&mut self, name: &str) -> Result<(ErrorCode, usize)> {
        let topic = self.metadata(name).await?.topics.to_vec().remove(0);
        Ok((topic.error_code, topic.partitions.to_vec().len()))
    }

    async fn serves(&mut self, name: &str, partition: i32) -> Result<bool> {
        let latest = ListOffsetsPartition {
            partition_index: PartitionIndex(partition),
            timestamp: Timestamp(-1),
            ..Default::default()
        };
        let topics = vec![ListOffsetsTopic { name: name.into(), partitions: vec![latest] }];
        let response = self.wire.call(5, &ListOffsetsRequest { topics, ..Default::default() }).await?;
        Ok(response.topics[0].partitions[0].error_code == ErrorCode::NONE)
    }

    async fn init_producer(&mut self, transactional_id: Option<&str>) -> Result<InitProducerIdResponse> {
        let transactional_id = transactional_id.map(Into::into);
        self.wire
            .call(5, &InitProducerIdRequest { transactional_id, transaction_timeout_ms: 1000, ..Default::default() })
            .await
    }
}

const UNKNOWN: (ErrorCode, usize) = (ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, 0);

#[tokio::test]
async fn an_auto_created_topic_is_usable_when_the_reply_arrives() -> Result<()> {
    let mut node = Node::start(Settings::default().set("num.partitions", "3")).await?;
    assert_eq!(node.ask_for("fresh").await?, (ErrorCode::NONE, 3));
    assert!(node.serves("fresh", 2).await?);
    assert_eq!(node.ask_for("__consumer_offsets").await?, (ErrorCode::NONE, 50));
    assert_eq!(node.ask_for("__transaction_state").await?, (ErrorCode::NONE, 50));
    assert_eq!(node.ask_for("__share_group_state").await?, UNKNOWN);
    Ok(())
}

#[tokio::test]
async fn auto_creation_can_be_turned_off() -> Result<()> {
    let mut node = Node::start(Settings::default().set("auto.create.topics.enable", "false")).await?;
    assert_eq!(node.ask_for("fresh").await?, UNKNOWN);
    assert_eq!(node.create([("fresh".into(), 1)]).await?[0].error_code, ErrorCode::NONE);
    Ok(())
}

#[tokio::test]
async fn only_the_clusters_cap_limits_how_many_partitions_a_request_adds() -> Result<()> {
    let mut node = Node::start(Settings::default().set("klamm.max.partitions", "50000")).await?;
    let results = node.create([("wide".into(), 20_000), ("wider".into(), 30_001), ("widest".into(), i32::MAX)]).await?;
    assert_eq!(results[0].error_code, ErrorCode::NONE);
    assert!(node.serves("wide", 19_999).await?);
    for refused in &results[1..] {
        assert_eq!(refused.error_code, ErrorCode::POLICY_VIOLATION);
        assert!(refused.error_message.as_ref().is_some_and(|message| message.contains("klamm.max.partitions")));
    }

    let topics = vec![CreatePartitionsTopic { name: "wide".into(), count: 50_000, assignments: None }];
    let grown = node.wire.call(3, &CreatePartitionsRequest { topics, ..Default::default() }).await?;
    assert_eq!(grown.results[0].error_code, ErrorCode::NONE);
    assert!(node.serves("wide", 49_999).await?);
    assert_eq!(node.ask_for("one-more").await?, UNKNOWN);
    Ok(())
}

#[tokio::test]
async fn a_reply_lists_the_settings_of_ten_thousand_new_topics_at_most() -> Result<()> {
    let mut node = Node::start(Settings::default()).await?;
    let results = node.create((0..10_001).map(|number| (format!("t{number}"), 1))).await?;
    assert!(results.iter().all(|result| result.error_code == ErrorCode::NONE));
    let settings = |result: &CreatableTopicResult| (result.topic_config_error_code, result.configs != Some(Vec::new()));
    assert_eq!(settings(&results[9_999]), (ErrorCode::NONE, true));
    assert_eq!(settings(&results[10_000]), (ErrorCode::POLICY_VIOLATION, false));
    assert!(node.serves("t10000", 0).await?);
    Ok(())
}

#[tokio::test]
async fn deletion_can_be_turned_off() -> Result<()> {
    let mut node = Node::start(Settings::default().set("delete.topic.enable", "false")).await?;
    node.create([("kept".into(), 1)]).await?;
    let request = DeleteTopicsRequest { topic_names: vec!["kept".into()], ..Default::default() };
    assert_eq!(node.wire.call(2, &request).await?.responses[0].error_code, ErrorCode::INVALID_REQUEST);
    assert_eq!(node.wire.call(3, &request).await?.responses[0].error_code, ErrorCode::TOPIC_DELETION_DISABLED);
    assert!(node.serves("kept", 0).await?);
    Ok(())
}

#[tokio::test]
async fn metadata_advertises_what_it_was_told_to() -> Result<()> {
    let advertised = "mapped.example:29092".parse().map_err(anyhow::Error::msg)?;
    let mut node = Node::start(Settings::default().advertise(advertised)).await?;
    let broker = node.metadata("any").await?.brokers.remove(0);
    assert_eq!((broker.host.as_str(), broker.port), ("mapped.example", 29092));
    Ok(())
}

#[tokio::test]
async fn producer_ids_never_repeat_across_blocks_and_crashes() -> Result<()> {
    let mut node = Node::start(Settings::default()).await?;
    let mut seen = BTreeSet::new();
    for _ in 0..2 {
        for _ in 0..1100 {
            let response = node.init_producer(None).await?;
            response.error_code.into_result()?;
            assert!(seen.insert(response.producer_id));
        }
        node.cluster.crash(1).unwrap();
        node.cluster.restart(&[1])?;
        node.wire = Connection::open(&node.cluster.bootstrap()).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_transactional_id_gets_its_epoch_as_soon_as_the_state_topic_is_there() -> Result<()> {
    let mut node = Node::start(Settings::default()).await?;
    assert_eq!(node.init_producer(Some("payments")).await?.error_code, ErrorCode::NOT_COORDINATOR);
    node.ask_for("__transaction_state").await?;
    assert_eq!(node.init_producer(Some("payments")).await?.producer_epoch.0, 0);
    Ok(())
}
