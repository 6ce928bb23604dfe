//! IncrementalAlterConfigs 0 to 1: sets, deletes, appends to or subtracts from single settings, and keeps the others.

use klamm_protocol::ApiError;
use klamm_protocol::messages::incremental_alter_configs::*;

use super::Call;
use super::config_resource::{Change, alter_all, alteration, invalid_request};
use crate::config::Edit;

pub(super) async fn handle(
    call: &Call<'_>,
    request: IncrementalAlterConfigsRequest,
) -> IncrementalAlterConfigsResponse {
    let outcomes = alter_all(call, request.resources.into_iter().map(change).collect(), request.validate_only).await;
    let responses = outcomes.into_iter().map(|(change, error)| AlterConfigsResourceResponse {
        error_code: error.code,
        error_message: error.message,
        resource_type: change.resource_type,
        resource_name: change.resource_name,
    });
    IncrementalAlterConfigsResponse { responses: responses.collect(), ..Default::default() }
}

fn change(AlterConfigsResource { resource_type, resource_name, configs }: AlterConfigsResource) -> Change {
    let edits = configs.into_iter().map(edit).collect::<Result<_, _>>();
    Change { resource_type, resource_name, alteration: edits.and_then(|edits| alteration(false, edits)) }
}

fn edit(
    AlterableConfig { name, config_operation, value }: AlterableConfig,
) -> Result<(String, Option<Edit>), ApiError> {
    let edit = match config_operation {
        0 => value.map(Edit::Set),
        1 => Some(Edit::Delete),
        2 => value.map(Edit::Append),
        3 => value.map(Edit::Subtract),
        unknown => return Err(invalid_request(format!("Unknown operations type {unknown}"))),
    };
    Ok((name, edit))
}
