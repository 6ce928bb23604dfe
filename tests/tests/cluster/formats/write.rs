//! Writes the fixture of the present format. `cargo xtask fixture` runs it, once for each format.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use klamm::{Cluster, Fault};
use klamm_protocol::messages::alter_client_quotas::{
    AlterClientQuotasRequest, AskedEntityData, AskedEntryData, OpData,
};
use klamm_protocol::messages::alter_user_scram_credentials::*;
use klamm_protocol::messages::create_acls::{AclCreation, CreateAclsRequest};
use klamm_protocol::messages::create_topics::{CreatableTopic, CreateTopicsRequest};
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::messages::end_txn::EndTxnRequest;
use klamm_protocol::messages::incremental_alter_configs::*;
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::{BatchBuilder, Compression, Producer, RecordHeader};
use klamm_protocol::{Offset, PartitionIndex, Timestamp};
use klamm_storage::DataDir;
use klamm_storage::format::{FileKind, split_framed};
use klamm_tests::client::{Client, eventually};
use klamm_tests::workload::{Member, delete_records, produce_request};

use super::contents::{BROKER, CLIENT_METRICS, GROUPS, TOPIC, describe};
use super::login::{USERS, salted_password};
use super::{ENDINGS, files, fixture, save, settings};

/// The node's clock is this far ahead, so no record, offset, producer or transaction expires in anyone's lifetime.
const LEAD_MS: u64 = 200 * 365 * 24 * 60 * 60 * 1000;
const RECORD_TIME: Timestamp = Timestamp(1_700_000_000_000);
const FIRST: PartitionIndex = PartitionIndex(0);

const TOPICS: [&str; 4] = [
    "shared:2:1:retention.ms=-1",
    "own:1:1:retention.ms=-1:internal.segment.bytes=6000:index.interval.bytes=0",
    "compacted:1:1:cleanup.policy=compact:max.compaction.lag.ms=1",
    "compacted-own:1:1:cleanup.policy=compact:max.compaction.lag.ms=1",
];

#[tokio::test]
#[ignore = "it writes into the source tree"]
async fn the_fixture() -> Result<()> {
    let (fixture, directory) = (fixture(DataDir::FORMAT_VERSION), tempfile::tempdir()?);
    ensure!(!fixture.exists(), "{fixture:?} exists, and a fixture is never written again");
    let mut settings = settings(directory.path())
        .set("klamm.log.shared.bytes", "4000")
        .set("offsets.topic.num.partitions", "1")
        .set("transaction.state.log.num.partitions", "1");
    for topic in TOPICS {
        settings = settings.topic(topic.parse().map_err(anyhow::Error::msg)?);
    }
    let mut cluster = Cluster::start(settings)?;
    cluster.inject(Fault::AdvanceClock { ms: LEAD_MS })?;
    let client = &mut Client::new(&cluster.bootstrap());
    write_metadata(client, directory.path()).await?;

    // The first stop writes a base, the second a delta, and what follows is in the shared files alone.
    for round in 0..3 {
        if round > 0 {
            cluster.restart(&[1])?;
        }
        write_records(client, round).await?;
        cluster.inject(Fault::AdvanceClock { ms: 1000 })?;
    }
    for (group, is_classic) in GROUPS.into_iter().zip([true, false]) {
        let mut member = Member::new(&cluster.bootstrap(), group, "member", ("shared", 2), is_classic);
        member.session_timeout_ms = 1_800_000;
        eventually(async || member.heartbeat().await).await?;
        member.heartbeat().await?;
        member.commit(FIRST, Offset(if is_classic { 3 } else { 4 })).await?;
    }
    transact(client, "open", None).await?;
    let contents = eventually(async || describe(client).await).await?;

    cluster.crash(1)?;
    keep(directory.path(), &fixture.join(ENDINGS[0]))?;
    cluster.restart(&[1])?;
    cluster.stop()?;
    keep(directory.path(), &fixture.join(ENDINGS[1]))?;
    Ok(fs::write(fixture.join("contents.txt"), contents)?)
}

/// The reserve is only zeros, and a node gives it its size again.
fn keep(directory: &Path, fixture: &Path) -> Result<()> {
    let mut files = files(directory)?;
    files.insert("reserve".into(), Vec::new());
    save(&files, fixture)
}

/// Puts one of each thing into the quorum's snapshot, and another into its log.
async fn write_metadata(client: &mut Client, directory: &Path) -> Result<()> {
    set(client, (BROKER, ""), "log.retention.bytes", "123456789").await?;
    set(client, (CLIENT_METRICS, "subscription"), "interval.ms", "60000").await?;
    secure(client, USERS[0]).await?;
    // This is work enough to bring a snapshot about.
    create(client, "large", 300_000).await?;
    let request = DeleteTopicsRequest { topic_names: vec!["large".into()], timeout_ms: 60_000, ..Default::default() };
    client.call_any(5, &request).await?.responses[0].error_code.into_result()?;
    create(client, "empty", 1).await?;
    set(client, (TOPIC, "empty"), "max.message.bytes", "4321").await?;
    set(client, (BROKER, "1"), "log.cleaner.backoff.ms", "14000").await?;
    secure(client, USERS[1]).await?;

    let journal = fs::read(directory.join("metadata.journal"))?;
    let (snapshot, log) = split_framed(&journal[FileKind::HEADER_BYTES..])?;
    let has = |bytes: &[u8], name: &str| bytes.windows(name.len()).any(|window| window == name.as_bytes());
    ensure!(has(snapshot, "in-snapshot") && !has(snapshot, "in-log") && has(log, "in-log"), "no snapshot lies between");
    Ok(())
}

async fn create(client: &mut Client, name: &str, num_partitions: i32) -> Result<()> {
    let topic = CreatableTopic { name: name.into(), num_partitions, replication_factor: 1, ..Default::default() };
    let request = CreateTopicsRequest { topics: vec![topic], ..Default::default() };
    Ok(client.call_any(7, &request).await?.topics[0].error_code.into_result()?)
}

async fn set(client: &mut Client, (resource_type, resource): (i8, &str), name: &str, value: &str) -> Result<()> {
    let configs = vec![AlterableConfig { name: name.into(), config_operation: 0, value: Some(value.into()) }];
    let resources = vec![AlterConfigsResource { resource_type, resource_name: resource.into(), configs }];
    let request = IncrementalAlterConfigsRequest { resources, validate_only: false };
    Ok(client.call_any(1, &request).await?.responses[0].error_code.into_result()?)
}

/// Gives a user an ACL, a credential and a quota, which all differ by `variant`, 1 or 2.
async fn secure(client: &mut Client, (user, variant): (&str, i8)) -> Result<()> {
    let creation = AclCreation {
        resource_type: 1 + variant,
        resource_name: "shared".into(),
        resource_pattern_type: 2 + variant,
        principal: format!("User:{user}"),
        host: "*".into(),
        operation: 3,
        permission_type: 1 + variant,
    };
    client.call_any(3, &CreateAclsRequest { creations: vec![creation] }).await?.results[0].error_code.into_result()?;

    let upsertion = ScramCredentialUpsertion {
        name: user.into(),
        mechanism: variant,
        iterations: 4096,
        salt: "salt".into(),
        salted_password: salted_password(variant).into(),
    };
    let request = AlterUserScramCredentialsRequest { upsertions: vec![upsertion], deletions: Vec::new() };
    client.call_any(0, &request).await?.results[0].error_code.into_result()?;

    let parts = [("user", Some(user.into())), ("client-id", None)].into_iter().take(variant as usize);
    let entity = parts.map(|(kind, entity_name)| AskedEntityData { entity_type: kind.into(), entity_name }).collect();
    let ops = vec![OpData { key: "producer_byte_rate".into(), value: 1e6 * f64::from(variant), remove: false }];
    let request = AlterClientQuotasRequest { entries: vec![AskedEntryData { entity, ops }], validate_only: false };
    Ok(client.call_any(1, &request).await?.entries[0].error_code.into_result()?)
}

async fn write_records(client: &mut Client, round: usize) -> Result<()> {
    let producer = init(client, None).await?;
    let headers =
        RecordHeader::encode_all(&[RecordHeader { key: "round".into(), value: Some(round.to_string().into()) }]);
    for (sequence, codec) in (0..).zip(&Compression::ALL[round..round + 3]) {
        let mut builder = BatchBuilder::new().producer(producer.id, producer.epoch, sequence);
        builder.push_with_headers(RECORD_TIME, Some(format!("{codec:?}").as_bytes()), Some(b"value"), &headers);
        send(client, produce_request("shared", FIRST, &builder.build(*codec))).await?;
    }
    if round == 0 {
        transact(client, "committed", Some(true)).await?;
    }
    transact(client, "aborted", Some(false)).await?;
    // An index file takes 64 batches in one segment, and the large batch begins the next.
    for value_bytes in [1].repeat(if round == 1 { 66 } else { 1 }).into_iter().chain([4000]) {
        put(client, "own", "k", Some(value_bytes)).await?;
    }
    for (topic, value_bytes) in [("compacted", 1), ("compacted-own", 1500)] {
        for (key, value) in [("a", Some(value_bytes)), ("b", Some(1)), ("a", Some(value_bytes)), ("b", None)] {
            put(client, topic, key, value).await?;
        }
        put(client, topic, &format!("round-{round}"), Some(1)).await?;
    }
    delete_records(client, "shared", FIRST, Offset(round as i64)).await
}

async fn put(client: &mut Client, topic: &str, key: &str, value_bytes: Option<usize>) -> Result<()> {
    let mut builder = BatchBuilder::new();
    builder.push(RECORD_TIME, Some(key.as_bytes()), value_bytes.map(|len| vec![b'v'; len]).as_deref());
    send(client, produce_request(topic, FIRST, &builder.build(Compression::None))).await
}

/// Writes to a shared log and to an own one.
async fn transact(client: &mut Client, id: &str, commits: Option<bool>) -> Result<()> {
    let producer = init(client, Some(id)).await?;
    for topic in ["shared", "own"] {
        let mut builder = BatchBuilder::new().producer(producer.id, producer.epoch, 0).transactional();
        builder.push(RECORD_TIME, Some(id.as_bytes()), Some(b"value"));
        let request = produce_request(topic, FIRST, &builder.build(Compression::None));
        send(client, ProduceRequest { transactional_id: Some(id.into()), ..request }).await?;
    }
    let Some(committed) = commits else { return Ok(()) };
    let request = EndTxnRequest {
        transactional_id: id.into(),
        producer_id: producer.id,
        producer_epoch: producer.epoch,
        committed,
    };
    Ok(client.call_any(5, &request).await?.error_code.into_result()?)
}

async fn init(client: &mut Client, id: Option<&str>) -> Result<Producer> {
    let request = InitProducerIdRequest {
        transactional_id: id.map(Into::into),
        transaction_timeout_ms: 900_000,
        ..Default::default()
    };
    eventually(async || {
        client.transaction_coordinator("any").await?;
        let response = client.call_any(5, &request).await?;
        response.error_code.into_result()?;
        Ok(Producer { id: response.producer_id, epoch: response.producer_epoch })
    })
    .await
}

async fn send(client: &mut Client, request: ProduceRequest) -> Result<()> {
    eventually(async || {
        Ok(client.call_any(12, &request).await?.responses[0].partition_responses[0].error_code.into_result()?)
    })
    .await
}
