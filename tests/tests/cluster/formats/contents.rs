//! All that a client can learn of a fixture, as text. What an old fixture has must go on being told in these words.

use anyhow::{Context, Result, ensure};
use klamm_protocol::PartitionIndex;
use klamm_protocol::messages::consumer_group_describe::ConsumerGroupDescribeRequest;
use klamm_protocol::messages::describe_acls::DescribeAclsRequest;
use klamm_protocol::messages::describe_client_quotas::DescribeClientQuotasRequest;
use klamm_protocol::messages::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use klamm_protocol::messages::describe_groups::DescribeGroupsRequest;
use klamm_protocol::messages::describe_producers::{DescribeProducersRequest, TopicRequest};
use klamm_protocol::messages::describe_transactions::{DescribeTransactionsRequest, TransactionState};
use klamm_protocol::messages::describe_user_scram_credentials::DescribeUserScramCredentialsRequest;
use klamm_protocol::messages::end_txn::EndTxnRequest;
use klamm_protocol::messages::fetch::FetchRequest;
use klamm_protocol::messages::metadata::MetadataRequest;
use klamm_protocol::messages::offset_fetch::OffsetFetchRequest;
use klamm_protocol::records::Batches;
use klamm_tests::client::Client;
use klamm_tests::workload::{earliest_offset, fetch_request};

pub(super) const GROUPS: [&str; 2] = ["classic", "modern"];
pub(super) const TOPIC: i8 = 2;
pub(super) const BROKER: i8 = 4;
pub(super) const CLIENT_METRICS: i8 = 16;

type Lines = Vec<String>;

pub(super) async fn describe(client: &mut Client) -> Result<String> {
    let metadata = client.call_any(12, &MetadataRequest { topics: None, ..Default::default() }).await?;
    let mut lines = vec![format!("cluster {}", metadata.cluster_id.unwrap_or_default())];
    for (kind, name) in [(BROKER, ""), (BROKER, "1"), (CLIENT_METRICS, "subscription")] {
        lines.extend(configs(client, kind, name).await?);
    }
    for topic in metadata.topics.to_vec() {
        let (name, partitions) = (topic.name.unwrap_or_default(), topic.partitions.to_vec());
        lines.push(format!("topic {name}, id {}, {} partitions", topic.topic_id, partitions.len()));
        // The coordinators' topics show through what they load.
        if !topic.is_internal {
            lines.extend(configs(client, TOPIC, &name).await?);
            for partition in partitions {
                lines.extend(log(client, &name, partition.partition_index).await?);
                lines.extend(producers(client, &name, partition.partition_index).await?);
            }
        }
    }
    lines.extend(groups(client).await?);
    for id in ["committed", "aborted", "open"] {
        let it = transaction(client, id).await?;
        let topics: Vec<_> = it.topics.iter().map(|topic| &topic.topic).collect();
        let producer = format!("producer {} epoch {}", it.producer_id, it.producer_epoch);
        lines.push(format!("transaction {id}: {}, {producer}, in {topics:?}", it.transaction_state));
    }
    lines.extend(security(client).await?);
    Ok(lines.join("\n") + "\n")
}

pub(super) async fn commit_open_transaction(client: &mut Client) -> Result<()> {
    let TransactionState { transactional_id, producer_id, producer_epoch, .. } = transaction(client, "open").await?;
    let request = EndTxnRequest { transactional_id, producer_id, producer_epoch, committed: true };
    Ok(client.call_any(5, &request).await?.error_code.into_result()?)
}

async fn configs(client: &mut Client, resource_type: i8, name: &str) -> Result<Lines> {
    const STORED_SOURCES: [i8; 4] = [1, 2, 3, 7];
    let resources =
        vec![DescribeConfigsResource { resource_type, resource_name: name.into(), configuration_keys: None }];
    let request = DescribeConfigsRequest { resources, ..Default::default() };
    let result = client.call_any(4, &request).await?.results.to_vec().remove(0);
    result.error_code.into_result()?;
    let stored = result.configs.into_iter().filter(|config| STORED_SOURCES.contains(&config.config_source));
    let line = |name, value: Option<String>| format!("  {name}={}", value.unwrap_or_default());
    let mut lines: Lines = stored.map(|config| line(config.name, config.value)).collect();
    lines.sort();
    lines.insert(0, format!("settings of resource {resource_type} {name:?}"));
    Ok(lines)
}

/// A line for each batch, whose CRC stands for all that is not spelled out.
async fn log(client: &mut Client, topic: &str, partition: PartitionIndex) -> Result<Lines> {
    let mut next = earliest_offset(client, topic, partition).await?;
    let request = FetchRequest { isolation_level: 1, ..fetch_request(topic, partition, next) };
    let data = client.call_any(12, &request).await?.responses.remove(0).partitions.remove(0);
    let (stable, end) = (data.last_stable_offset, data.high_watermark);
    let mut lines = vec![format!("log {topic}-{partition}: from {next}, stable to {stable}, ends at {end}")];
    while next < end {
        let [all, committed] =
            [0, 1].map(|level| FetchRequest { isolation_level: level, ..fetch_request(topic, partition, next) });
        let data = client.call_any(12, &committed).await?.responses.remove(0).partitions.remove(0);
        data.error_code.into_result()?;
        for aborted in data.aborted_transactions.iter().flatten() {
            lines.push(format!("  aborted: producer {} from {}", aborted.producer_id, aborted.first_offset));
        }
        let data = client.call_any(12, &all).await?.responses.remove(0).partitions.remove(0);
        data.error_code.into_result()?;
        for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
            let batch = batch?;
            batch.verify_crc()?;
            let keys: Vec<_> = batch.records()?.into_iter().filter_map(|record| record.key).collect();
            let what = match batch.marker() {
                Some(marker) => format!("{:?}", marker.verdict),
                None => String::from_utf8(keys.join(&b' '))?,
            };
            let header = batch.header;
            lines.push(format!(
                "  {}: epoch {}, crc {:08x}, [{what}]",
                header.base_offset, header.leader_epoch, header.crc
            ));
            next = header.end_offset();
        }
    }
    Ok(lines)
}

async fn producers(client: &mut Client, topic: &str, partition: PartitionIndex) -> Result<Lines> {
    let topics = vec![TopicRequest { name: topic.into(), partition_indexes: vec![partition] }];
    let answer = client.call_any(0, &DescribeProducersRequest { topics }).await?.topics.remove(0).partitions.remove(0);
    answer.error_code.into_result()?;
    let lines = answer.active_producers.iter().map(|it| {
        let (id, epoch, sequence) = (it.producer_id, it.producer_epoch, it.last_sequence);
        format!("  producer {id}: epoch {epoch}, sequence {sequence}, open since {}", it.current_txn_start_offset)
    });
    Ok(sorted(lines))
}

async fn groups(client: &mut Client) -> Result<Lines> {
    let request = DescribeGroupsRequest { groups: vec![GROUPS[0].into()], ..Default::default() };
    let classic = client.call_any(5, &request).await?.groups.remove(0);
    classic.error_code.into_result()?;
    let mut lines = vec![format!("group {}: {}, {}", classic.group_id, classic.group_state, classic.protocol_data)];
    lines.extend(classic.members.iter().map(|it| format!("  {} has {:?}", it.member_id, &it.member_assignment[..])));

    let request = ConsumerGroupDescribeRequest { group_ids: vec![GROUPS[1].into()], ..Default::default() };
    let modern = client.call_any(0, &request).await?.groups.remove(0);
    modern.error_code.into_result()?;
    lines.push(format!("group {}: {}", modern.group_id, modern.group_state));
    for member in &modern.members {
        for topic in &member.assignment.topic_partitions {
            let partitions: Vec<_> = topic.partitions.iter().map(|index| index.0).collect();
            lines.push(format!("  {} has {} {partitions:?}", member.member_id, topic.topic_name));
        }
    }

    for group in GROUPS {
        let request = OffsetFetchRequest { group_id: group.into(), topics: None, ..Default::default() };
        let response = client.call_any(7, &request).await?;
        response.error_code.into_result()?;
        for (topic, it) in response.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (topic, it))) {
            lines.push(format!("offset of {group} in {}-{}: {}", topic.name, it.partition_index, it.committed_offset));
        }
    }
    Ok(lines)
}

async fn transaction(client: &mut Client, id: &str) -> Result<TransactionState> {
    let request = DescribeTransactionsRequest { transactional_ids: vec![id.into()] };
    let state = client.call_any(0, &request).await?.transaction_states.pop().context("no transaction")?;
    state.error_code.into_result()?;
    ensure!(!state.transaction_state.starts_with("Prepare"), "{id} is still ending");
    Ok(state)
}

async fn security(client: &mut Client) -> Result<Lines> {
    const ANY: i8 = 1;
    let request = DescribeAclsRequest {
        resource_type_filter: ANY,
        resource_name_filter: None,
        pattern_type_filter: ANY,
        principal_filter: None,
        host_filter: None,
        operation: ANY,
        permission_type: ANY,
    };
    let mut lines = Lines::new();
    for resource in client.call_any(3, &request).await?.resources {
        let on = format!("{} {} {}", resource.resource_type, resource.pattern_type, resource.resource_name);
        for acl in resource.acls {
            lines
                .push(format!("acl on {on}: {} {} {} {}", acl.principal, acl.host, acl.operation, acl.permission_type));
        }
    }
    for user in client.call_any(0, &DescribeUserScramCredentialsRequest { users: None }).await?.results {
        for info in user.credential_infos {
            lines.push(format!(
                "credential of {}: mechanism {}, {} iterations",
                user.user, info.mechanism, info.iterations
            ));
        }
    }
    for entry in client.call_any(1, &DescribeClientQuotasRequest::default()).await?.entries.unwrap_or_default() {
        let entity = sorted(entry.entity.iter().map(|it| format!("{} {:?}", it.entity_type, it.entity_name)));
        lines.extend(entry.values.iter().map(|it| format!("quota of {}: {}={}", entity.join(", "), it.key, it.value)));
    }
    Ok(sorted(lines))
}

fn sorted(lines: impl IntoIterator<Item = String>) -> Lines {
    let mut lines = Lines::from_iter(lines);
    lines.sort();
    lines
}
