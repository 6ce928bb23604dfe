//! DeleteAcls 1 to 3: each filter is refused, as by a Kafka without an authorizer.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::delete_acls::*;

use super::Call;

pub(super) async fn handle(_: &Call<'_>, request: DeleteAclsRequest) -> DeleteAclsResponse {
    let refusal = DeleteAclsFilterResult {
        error_code: ErrorCode::SECURITY_DISABLED,
        error_message: Some("No Authorizer is configured.".into()),
        matching_acls: Vec::new(),
    };
    DeleteAclsResponse { filter_results: vec![refusal; request.filters.len()], ..Default::default() }
}
