//! The rights that requests about the cluster, settings and access need.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::alter_client_quotas::AlterClientQuotasRequest;
use klamm_protocol::messages::alter_configs::AlterConfigsRequest;
use klamm_protocol::messages::alter_user_scram_credentials::AlterUserScramCredentialsRequest;
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_protocol::messages::create_acls::CreateAclsRequest;
use klamm_protocol::messages::delete_acls::DeleteAclsRequest;
use klamm_protocol::messages::describe_acls::DescribeAclsRequest;
use klamm_protocol::messages::describe_client_quotas::DescribeClientQuotasRequest;
use klamm_protocol::messages::describe_cluster::DescribeClusterRequest;
use klamm_protocol::messages::describe_configs::DescribeConfigsRequest;
use klamm_protocol::messages::describe_log_dirs::DescribeLogDirsRequest;
use klamm_protocol::messages::describe_quorum::DescribeQuorumRequest;
use klamm_protocol::messages::describe_user_scram_credentials::DescribeUserScramCredentialsRequest;
use klamm_protocol::messages::get_telemetry_subscriptions::GetTelemetrySubscriptionsRequest;
use klamm_protocol::messages::incremental_alter_configs::IncrementalAlterConfigsRequest;
use klamm_protocol::messages::list_config_resources::ListConfigResourcesRequest;
use klamm_protocol::messages::list_partition_reassignments::ListPartitionReassignmentsRequest;
use klamm_protocol::messages::push_telemetry::PushTelemetryRequest;
use klamm_protocol::messages::sasl_authenticate::SaslAuthenticateRequest;
use klamm_protocol::messages::sasl_handshake::SaslHandshakeRequest;
use klamm_protocol::messages::unregister_broker::UnregisterBrokerRequest;
use klamm_protocol::messages::update_features::UpdateFeaturesRequest;
use klamm_raft::metadata::acl::{Operation, Resource};

use super::{Check, Guarded, Judged};
use crate::api::config_resource::ResourceType;

rules! {
    ApiVersionsRequest: open;
    DescribeClusterRequest: open;
    GetTelemetrySubscriptionsRequest: open;
    PushTelemetryRequest: open;
    SaslHandshakeRequest: open;
    SaslAuthenticateRequest: open;

    ListPartitionReassignmentsRequest: cluster(Describe);
    DescribeQuorumRequest: cluster(Describe);
    UnregisterBrokerRequest: cluster(Alter);
    UpdateFeaturesRequest: cluster(Alter);
    ListConfigResourcesRequest: cluster(DescribeConfigs);
    DescribeClientQuotasRequest: cluster(DescribeConfigs);
    AlterClientQuotasRequest: cluster(AlterConfigs);
    DescribeUserScramCredentialsRequest: cluster(Describe);
    AlterUserScramCredentialsRequest: cluster(Alter);
    DescribeAclsRequest: cluster(Describe);
    CreateAclsRequest: cluster(Alter);
    DeleteAclsRequest: cluster(Alter);
}

/// Versions with no code of their own are given no directory, which clients read as this refusal.
impl Guarded for DescribeLogDirsRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        check.whole(self, Operation::Describe, Resource::CLUSTER).map_err(|mut refusal| {
            refusal.response.results.clear();
            refusal
        })
    }
}

macro_rules! settings {
    ($($request:ty: $operation:ident;)*) => {$(
        impl Guarded for $request {
            fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
                let resources = self.resources.iter();
                let verdicts = resources.map(|it| judge(check, Operation::$operation, it.resource_type, &it.resource_name));
                let verdicts = verdicts.collect();
                check.in_turn(self, verdicts)
            }
        }
    )*};
}

settings! {
    DescribeConfigsRequest: DescribeConfigs;
    AlterConfigsRequest: AlterConfigs;
    IncrementalAlterConfigsRequest: AlterConfigs;
}

fn judge(check: &Check<'_>, operation: Operation, resource_type: i8, name: &str) -> Result<(), ErrorCode> {
    let resource = match ResourceType::from_code(resource_type).map_err(|unknown| unknown.code)? {
        ResourceType::Topic => Resource::topic(name),
        ResourceType::Group => Resource::group(name),
        ResourceType::Broker | ResourceType::BrokerLogger | ResourceType::ClientMetrics => Resource::CLUSTER,
    };
    check.rights.demand(operation, resource)
}
