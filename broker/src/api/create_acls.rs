//! CreateAcls 1 to 3: the valid creations are made together, and are in force when the reply arrives.

use klamm_protocol::messages::create_acls::*;
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::{AclLimits, CreateAcls};
use klamm_raft::metadata::acl::{Acl, Operation, PatternType, Permission, ResourceType};

use super::Call;
use super::acl_changes::{check_enabled, decoded};

pub(super) async fn handle(call: &Call<'_>, request: CreateAclsRequest) -> CreateAclsResponse {
    let mut acls = Vec::new();
    let plans = request.creations.into_iter().map(|asked| plan(call, asked).map(|acl| acls.push(acl)));
    let plans: Vec<_> = plans.collect();
    let outcome = match acls.is_empty() {
        true => Ok(()),
        false => call.broker.controller.submit(CreateAcls { acls, limits: AclLimits::STANDARD }).await,
    };
    let results = plans.into_iter().map(|plan| {
        let ApiError { code, message } = plan.and(outcome.clone()).err().unwrap_or(ErrorCode::NONE.into());
        AclCreationResult { error_code: code, error_message: message }
    });
    CreateAclsResponse { results: results.collect(), ..Default::default() }
}

fn plan(call: &Call<'_>, asked: AclCreation) -> Result<Acl, ApiError> {
    check_enabled(call)?;
    let acl = Acl {
        resource_type: decoded("resource type", asked.resource_type, ResourceType::from_code)?,
        pattern_type: decoded("pattern type", asked.resource_pattern_type, PatternType::from_code)?,
        name: asked.resource_name,
        principal: asked.principal,
        host: asked.host,
        operation: decoded("operation", asked.operation, Operation::from_code)?,
        permission: decoded("permission", asked.permission_type, Permission::from_code)?,
    };
    acl.check().map(|()| acl)
}
