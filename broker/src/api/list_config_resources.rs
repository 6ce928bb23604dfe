//! ListConfigResources 0 to 1: topics, brokers and subscriptions to client metrics. Version 0 lists only the last.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::list_config_resources::*;
use klamm_raft::metadata::Image;

use super::Call;
use super::config_resource::ResourceType;

pub(super) async fn handle(call: &Call<'_>, request: ListConfigResourcesRequest) -> ListConfigResourcesResponse {
    let asked = match request.resource_types.into_iter().map(ResourceType::from_code).collect::<Result<Vec<_>, _>>() {
        Ok(_) if call.version == 0 => vec![ResourceType::ClientMetrics],
        Ok(asked) => asked,
        Err(_) => {
            return ListConfigResourcesResponse { error_code: ErrorCode::UNSUPPORTED_VERSION, ..Default::default() };
        }
    };
    let types = ResourceType::ALL.into_iter().filter(|listed| asked.is_empty() || asked.contains(listed));
    let resources = types.flat_map(|listed| {
        let resource = move |resource_name| ConfigResource { resource_name, resource_type: listed as i8 };
        names(call.image(), listed).into_iter().map(resource)
    });
    ListConfigResourcesResponse { config_resources: resources.collect(), ..Default::default() }
}

fn names(image: &Image, resource_type: ResourceType) -> Vec<String> {
    match resource_type {
        ResourceType::Topic => image.topics().map(|topic| topic.name.to_string()).collect(),
        ResourceType::Broker | ResourceType::BrokerLogger => {
            image.brokers().map(|broker| broker.id.to_string()).collect()
        }
        ResourceType::ClientMetrics => image.client_metrics().keys().cloned().collect(),
        ResourceType::Group => Vec::new(),
    }
}
