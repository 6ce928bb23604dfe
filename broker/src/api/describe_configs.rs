//! DescribeConfigs 1 to 4: the settings of topics, this broker, the cluster and subscriptions, with their sources.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_protocol::messages::describe_configs::*;
use klamm_protocol::wire::Streamed;
use klamm_protocol::{ApiError, ErrorCode, NodeId};
use klamm_raft::controller::check_name;

use super::Call;
use super::config_resource::{ResourceType, check_own_id, invalid_request};
use crate::config::{
    ConfigEntry, cluster_configs, describe_broker, describe_cluster_defaults, describe_subscription, describe_topic,
};
use crate::replica::View;

pub(super) async fn handle(call: &Call<'_>, mut request: DescribeConfigsRequest) -> DescribeConfigsResponse {
    // A few bytes ask for tens of kilobytes, so a resource is described once however often it is named.
    let mut named = BTreeSet::new();
    request.resources.retain(|resource| named.insert((resource.resource_type, resource.resource_name.clone())));

    let asked = Asked { view: call.view.clone(), node_id: call.broker.node.node_id, request };
    let results = Streamed::new(asked.request.resources.len(), move |emit| {
        asked.request.resources.iter().for_each(|resource| emit(&asked.describe(resource)));
    });
    DescribeConfigsResponse { results, ..Default::default() }
}

struct Asked {
    view: Arc<View>,
    node_id: NodeId,
    request: DescribeConfigsRequest,
}

impl Asked {
    fn describe(&self, resource: &DescribeConfigsResource) -> DescribeConfigsResult {
        let result = DescribeConfigsResult {
            resource_type: resource.resource_type,
            resource_name: resource.resource_name.clone(),
            ..Default::default()
        };
        let keys: BTreeSet<_> = resource.configuration_keys.iter().flatten().collect();
        match self.entries(resource) {
            Ok(entries) => {
                let wanted = entries.into_iter().filter(|entry| keys.is_empty() || keys.contains(&entry.name));
                DescribeConfigsResult { configs: wanted.map(|entry| self.translate(entry)).collect(), ..result }
            }
            Err(ApiError { code, message }) => {
                DescribeConfigsResult { error_code: code, error_message: message.or(result.error_message), ..result }
            }
        }
    }

    fn entries(&self, resource: &DescribeConfigsResource) -> Result<Vec<ConfigEntry>, ApiError> {
        let View { image, config, .. } = &*self.view;
        match (ResourceType::from_code(resource.resource_type)?, resource.resource_name.as_str()) {
            (ResourceType::Topic, name) => {
                check_name(name)?;
                Ok(describe_topic(config, &image.topic(name).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?.configs))
            }
            (ResourceType::Broker, "") => Ok(describe_cluster_defaults(config, &cluster_configs(image))),
            (ResourceType::Broker, id) => check_own_id(self.node_id, id).map(|()| describe_broker(config)),
            (ResourceType::BrokerLogger, id) => check_own_id(self.node_id, id).map(|()| Vec::new()),
            (ResourceType::ClientMetrics, "") => {
                Err(invalid_request("Client metrics subscription name must not be empty"))
            }
            (ResourceType::Group, "") => Err(invalid_request("Group name must not be empty")),
            (ResourceType::ClientMetrics, name) => {
                Ok(describe_subscription(image.client_metrics().get(name).unwrap_or(&Default::default())))
            }
            (ResourceType::Group, _) => Ok(Vec::new()),
        }
    }

    fn translate(&self, entry: ConfigEntry) -> DescribeConfigsResourceResult {
        let synonyms = entry.synonyms.into_iter().filter(|_| self.request.include_synonyms).map(|synonym| {
            DescribeConfigsSynonym { name: synonym.name, value: synonym.value, source: synonym.source as i8 }
        });
        DescribeConfigsResourceResult {
            name: entry.name,
            value: entry.value,
            read_only: entry.read_only,
            config_source: entry.source as i8,
            is_sensitive: entry.sensitive,
            synonyms: synonyms.collect(),
            config_type: entry.kind.map_or(0, |kind| kind as i8),
            documentation: entry.help.filter(|_| self.request.include_documentation).map(String::from),
        }
    }
}
