//! Derives the declarations in `protocol/src/messages` from Kafka's message specs. Only their facts are kept.

mod declare;
mod spec;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use heck::ToSnakeCase;

use spec::Jars;

/// The APIs that klamm speaks.
const APIS: &str = "\
    AddOffsetsToTxn AddPartitionsToTxn AlterClientQuotas AlterConfigs AlterPartitionReassignments \
    AlterReplicaLogDirs AlterUserScramCredentials ApiVersions ConsumerGroupDescribe ConsumerGroupHeartbeat CreateAcls \
    CreatePartitions CreateTopics DeleteAcls DeleteGroups DeleteRecords DeleteTopics DescribeAcls \
    DescribeClientQuotas DescribeCluster DescribeConfigs DescribeGroups DescribeLogDirs DescribeProducers \
    DescribeQuorum DescribeTopicPartitions DescribeTransactions DescribeUserScramCredentials ElectLeaders EndTxn \
    Fetch FindCoordinator GetTelemetrySubscriptions Heartbeat IncrementalAlterConfigs InitProducerId JoinGroup \
    LeaveGroup ListConfigResources ListGroups ListOffsets ListPartitionReassignments ListTransactions Metadata \
    OffsetCommit OffsetDelete OffsetFetch OffsetForLeaderEpoch Produce PushTelemetry SaslAuthenticate SaslHandshake \
    SyncGroup TxnOffsetCommit UnregisterBroker UpdateFeatures WriteTxnMarkers";

/// Messages that travel inside others, by the module that they go to.
const EMBEDDED: &[(&str, &[&str])] = &[
    (
        "consumer_group_records",
        &[
            "ConsumerGroupMetadataKey",
            "ConsumerGroupMetadataValue",
            "ConsumerGroupMemberMetadataKey",
            "ConsumerGroupMemberMetadataValue",
            "ConsumerGroupTargetAssignmentMetadataKey",
            "ConsumerGroupTargetAssignmentMetadataValue",
            "ConsumerGroupTargetAssignmentMemberKey",
            "ConsumerGroupTargetAssignmentMemberValue",
            "ConsumerGroupCurrentMemberAssignmentKey",
            "ConsumerGroupCurrentMemberAssignmentValue",
        ],
    ),
    ("consumer_offsets", &["OffsetCommitKey", "OffsetCommitValue", "GroupMetadataKey", "GroupMetadataValue"]),
    ("consumer_protocol", &["ConsumerProtocolSubscription"]),
    ("transaction_state", &["TransactionLogKey", "TransactionLogValue"]),
];

const PREAMBLE: &str = "// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.\n\n";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A directory with Kafka's jars: the clients', and those of the group and transaction coordinators
    jars: PathBuf,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let jars = Jars::open(&options.jars)?;
    let mut modules = Vec::new();
    for api in APIS.split_whitespace() {
        let (request, response) = (jars.spec(&format!("{api}Request"))?, jars.spec(&format!("{api}Response"))?);
        modules.push((api.to_snake_case(), declare::api(api, &request, &response)?));
    }
    for (module, names) in EMBEDDED {
        let specs = names.iter().map(|name| jars.spec(name)).collect::<Result<Vec<_>>>()?;
        modules.push((module.to_string(), declare::embedded(&specs)?));
    }
    modules.sort();

    let directory = crate::root().join("protocol/src/messages");
    let mut index = format!(
        "//! Kafka's messages, a module for each API. `schema` explains the notation.\n\n{PREAMBLE}\
         #[macro_use]\nmod schema;\n\npub use schema::{{ApiKey, Message, Request, TaggedStruct}};\n\n"
    );
    for (module, text) in modules {
        fs::write(
            directory.join(format!("{module}.rs")),
            format!("{PREAMBLE}use super::schema::prelude::*;\n\n{text}"),
        )?;
        index += &format!("pub mod {module};\n");
    }
    Ok(fs::write(directory.join("mod.rs"), index)?)
}
