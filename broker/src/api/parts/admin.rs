//! The parts of requests about the cluster, settings and access.

use klamm_protocol::messages::alter_client_quotas::{self, AlterClientQuotasRequest};
use klamm_protocol::messages::alter_configs::{self, AlterConfigsRequest};
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_protocol::messages::create_acls::*;
use klamm_protocol::messages::delete_acls::*;
use klamm_protocol::messages::describe_acls::DescribeAclsRequest;
use klamm_protocol::messages::describe_client_quotas::DescribeClientQuotasRequest;
use klamm_protocol::messages::describe_cluster::DescribeClusterRequest;
use klamm_protocol::messages::describe_configs::*;
use klamm_protocol::messages::describe_log_dirs::*;
use klamm_protocol::messages::describe_quorum::{DescribeQuorumRequest, DescribeQuorumResponse};
use klamm_protocol::messages::get_telemetry_subscriptions::GetTelemetrySubscriptionsRequest;
use klamm_protocol::messages::incremental_alter_configs::{self, IncrementalAlterConfigsRequest};
use klamm_protocol::messages::list_config_resources::ListConfigResourcesRequest;
use klamm_protocol::messages::list_partition_reassignments::ListPartitionReassignmentsRequest;
use klamm_protocol::messages::push_telemetry::PushTelemetryRequest;
use klamm_protocol::messages::unregister_broker::UnregisterBrokerRequest;
use klamm_protocol::messages::update_features::UpdateFeaturesRequest;
use klamm_protocol::{ErrorCode, TopicId};

use super::sieve::chain;
use super::{Name, Parts, Sieve};
use crate::api::config_resource::ResourceType;

const FIRST_LOG_DIRS_WITH_ERROR: i16 = 3;

// Without a message, clients show their own text for the code.
whole! {
    ApiVersionsRequest;
    DescribeClusterRequest;
    ListPartitionReassignmentsRequest { error_message: None };
    UnregisterBrokerRequest { error_message: None };
    UpdateFeaturesRequest { error_message: None };
    ListConfigResourcesRequest;
    DescribeAclsRequest { error_message: None };
    GetTelemetrySubscriptionsRequest;
    PushTelemetryRequest;
    DescribeClientQuotasRequest { error_message: None, entries: None };
}

by_item! {
    AlterClientQuotasRequest.entries [] => entries,
        |sieve, _| sieve.whole(),
        |asked, error_code| {
            let echo = |alter_client_quotas::AskedEntityData { entity_type, entity_name }| {
                alter_client_quotas::EntityData { entity_type, entity_name }
            };
            let entity = asked.entity.into_iter().map(echo).collect();
            alter_client_quotas::EntryData { entity, error_code, error_message: None }
        };
    AlterConfigsRequest.resources [Group, Topic] => responses,
        |sieve, asked| resource(sieve, asked.resource_type, &asked.resource_name),
        |alter_configs::AlterConfigsResource { resource_type, resource_name, .. }, error_code| {
            alter_configs::AlterConfigsResourceResponse { resource_type, resource_name, error_code, error_message: None }
        };
    IncrementalAlterConfigsRequest.resources [Group, Topic] => responses,
        |sieve, asked| resource(sieve, asked.resource_type, &asked.resource_name),
        |asked, error_code| incremental_alter_configs::AlterConfigsResourceResponse {
            resource_type: asked.resource_type,
            resource_name: asked.resource_name,
            error_code,
            error_message: None,
        };
}

fn resource(sieve: &mut Sieve<'_>, resource_type: i8, name: &str) -> ErrorCode {
    match ResourceType::from_code(resource_type) {
        Ok(ResourceType::Topic) => sieve.topic(name, TopicId::NONE),
        Ok(ResourceType::Group) => sieve.group(name),
        _ => sieve.whole(),
    }
}

impl Parts for DescribeConfigsRequest {
    const NAMES: &'static [Name] = &[Name::Group, Name::Topic];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> DescribeConfigsResponse {
        let results = sieve.each(
            &mut self.resources,
            |sieve, asked| resource(sieve, asked.resource_type, &asked.resource_name),
            |DescribeConfigsResource { resource_type, resource_name, .. }, error_code| DescribeConfigsResult {
                resource_type,
                resource_name,
                error_code,
                error_message: None,
                configs: Vec::new(),
            },
        );
        DescribeConfigsResponse { results: results.into(), ..Default::default() }
    }

    fn join(served: &mut DescribeConfigsResponse, refused: DescribeConfigsResponse) {
        chain(&mut served.results, refused.results);
    }

    throttle_time!();
}

impl Parts for DescribeLogDirsRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> DescribeLogDirsResponse {
        let error_code = sieve.whole();
        if sieve.version >= FIRST_LOG_DIRS_WITH_ERROR {
            return DescribeLogDirsResponse { error_code, ..Default::default() };
        }
        let results = vec![DescribeLogDirsResult { error_code, ..Default::default() }];
        DescribeLogDirsResponse { results, ..Default::default() }
    }

    throttle_time!();
}

impl Parts for DescribeQuorumRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> DescribeQuorumResponse {
        DescribeQuorumResponse { error_code: sieve.whole(), error_message: None, ..Default::default() }
    }

    fn set_throttle_time(_: &mut DescribeQuorumResponse, _: i32) {}
}

/// Its results go by position, so all are refused or none.
impl Parts for CreateAclsRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> CreateAclsResponse {
        let result = AclCreationResult { error_code: sieve.whole(), error_message: None };
        CreateAclsResponse { results: vec![result; self.creations.len()], ..Default::default() }
    }

    throttle_time!();
}

/// Its results go by position too.
impl Parts for DeleteAclsRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> DeleteAclsResponse {
        let result = DeleteAclsFilterResult { error_code: sieve.whole(), error_message: None, ..Default::default() };
        DeleteAclsResponse { filter_results: vec![result; self.filters.len()], ..Default::default() }
    }

    throttle_time!();
}
