//! Kafka's APIs: the connection loop, the table, and a file for each API.
//!
//! Each of those has one shape: check the request, call a subsystem, and translate its answer.

mod accept;
mod authenticate;
mod authorize;
mod call;
mod connection;
mod dispatch;
mod door;
mod encode;
mod fault_rules;
mod hints;
mod hold;
mod measure;
mod parts;
mod patience;
mod pending;
mod quota;
mod release;
mod reply;
mod seats;
mod stages;
mod table;
mod trace;

// Records.
mod delete_records;
mod fetch;
mod init_producer_id;
mod list_offsets;
mod offset_for_leader_epoch;
mod produce;

// Groups and their offsets.
mod consumer_group_describe;
mod consumer_group_heartbeat;
mod delete_groups;
mod describe_groups;
mod find_coordinator;
mod heartbeat;
mod join_group;
mod leave_group;
mod list_groups;
mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod sync_group;

// Transactions.
mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod describe_producers;
mod describe_transactions;
mod end_txn;
mod enlisting;
mod fencing;
mod list_transactions;
mod txn_offset_commit;
mod write_txn_markers;

// The cluster and its topics.
mod api_versions;
mod auto_create;
mod create_partitions;
mod create_topics;
mod delete_topics;
mod describe_cluster;
mod describe_topic_partitions;
mod describing;
mod metadata;
mod topic_changes;

// Operating a cluster.
mod alter_partition_reassignments;
mod describe_quorum;
mod elect_leaders;
mod list_partition_reassignments;
mod unregister_broker;
mod update_features;

// Log directories.
mod alter_replica_log_dirs;
mod describe_log_dirs;

// Settings and access.
mod acl_changes;
mod alter_configs;
mod config_resource;
mod create_acls;
mod delete_acls;
mod describe_acls;
mod describe_configs;
mod incremental_alter_configs;
mod list_config_resources;

// Quotas.
mod alter_client_quotas;
mod describe_client_quotas;
mod quota_names;

// Users.
mod alter_user_scram_credentials;
mod describe_user_scram_credentials;
mod sasl_authenticate;
mod sasl_handshake;

// Clients' own metrics.
mod get_telemetry_subscriptions;
mod push_telemetry;

pub(crate) use call::Broker;
use call::Call;
pub(crate) use door::Door;
pub(crate) use fault_rules::{CONSOLE_CLIENT_ID, LAG_READER_CLIENT_ID, rule_apis};
pub(crate) use produce::Checker;
use reply::{Answer, Reply};
