//! DescribeAcls 1 to 3: refused as by a Kafka without an authorizer, which is the one refusal that tools put up with.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::describe_acls::*;

use super::Call;

pub(super) async fn handle(_: &Call<'_>, _: DescribeAclsRequest) -> DescribeAclsResponse {
    DescribeAclsResponse {
        error_code: ErrorCode::SECURITY_DISABLED,
        error_message: Some("No Authorizer is configured on the broker".into()),
        ..Default::default()
    }
}
