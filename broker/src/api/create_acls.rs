//! CreateAcls 1 to 3: each creation is refused, as by a Kafka without an authorizer.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::create_acls::*;

use super::Call;

pub(super) async fn handle(_: &Call<'_>, request: CreateAclsRequest) -> CreateAclsResponse {
    let refusal = AclCreationResult {
        error_code: ErrorCode::SECURITY_DISABLED,
        error_message: Some("No Authorizer is configured.".into()),
    };
    CreateAclsResponse { results: vec![refusal; request.creations.len()], ..Default::default() }
}
