//! DeleteAcls 1 to 3: deletes what the filters match, and tells each filter what that was.

use klamm_protocol::ApiError;
use klamm_protocol::messages::delete_acls::*;
use klamm_raft::controller::{AclLimits, DeleteAcls};
use klamm_raft::metadata::acl::Acl;

use super::Call;
use super::acl_changes::{acl_filter, check_enabled};

pub(super) async fn handle(call: &Call<'_>, request: DeleteAclsRequest) -> DeleteAclsResponse {
    let mut filters = Vec::new();
    let plan = |asked: DeleteAclsFilter| check_enabled(call).and(acl_filter!(asked)).map(|it| filters.push(it));
    let plans: Vec<_> = request.filters.into_iter().map(plan).collect();
    let outcome = match filters.is_empty() {
        true => Ok(Vec::new()),
        false => call.broker.controller.submit(DeleteAcls { filters, limits: AclLimits::STANDARD }).await,
    };
    let mut matches = outcome.map(Vec::into_iter);
    let mut next = || matches.as_mut().map(|rest| rest.next().unwrap_or_default()).map_err(|error| error.clone());
    let results = plans.into_iter().map(|plan| match plan.and_then(|()| next()) {
        Ok(acls) => DeleteAclsFilterResult {
            error_message: None,
            matching_acls: acls.into_iter().map(deleted).collect(),
            ..Default::default()
        },
        Err(ApiError { code: error_code, message: error_message }) => {
            DeleteAclsFilterResult { error_code, error_message, matching_acls: Vec::new() }
        }
    });
    DeleteAclsResponse { filter_results: results.collect(), ..Default::default() }
}

fn deleted(acl: Acl) -> DeleteAclsMatchingAcl {
    DeleteAclsMatchingAcl {
        error_message: None,
        resource_type: acl.resource_type as i8,
        resource_name: acl.name,
        pattern_type: acl.pattern_type as i8,
        principal: acl.principal,
        host: acl.host,
        operation: acl.operation as i8,
        permission_type: acl.permission as i8,
        ..Default::default()
    }
}
