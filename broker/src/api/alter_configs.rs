//! AlterConfigs 0 to 2: replaces all of a resource's settings, so that those which are not named are removed.

use klamm_protocol::messages::alter_configs::*;

use super::Call;
use super::config_resource::{Change, alter_all, alteration};
use crate::config::Edit;

pub(super) async fn handle(call: &Call<'_>, request: AlterConfigsRequest) -> AlterConfigsResponse {
    let outcomes = alter_all(call, request.resources.into_iter().map(change).collect(), request.validate_only).await;
    let responses = outcomes.into_iter().map(|(change, error)| AlterConfigsResourceResponse {
        error_code: error.code,
        error_message: error.message,
        resource_type: change.resource_type,
        resource_name: change.resource_name,
    });
    AlterConfigsResponse { responses: responses.collect(), ..Default::default() }
}

fn change(AlterConfigsResource { resource_type, resource_name, configs }: AlterConfigsResource) -> Change {
    let edits = configs.into_iter().map(|config| (config.name, config.value.map(Edit::Set)));
    Change { resource_type, resource_name, alteration: alteration(true, edits.collect()) }
}
