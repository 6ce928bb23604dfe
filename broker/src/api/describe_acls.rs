//! DescribeAcls 1 to 3: the ACLs that a filter matches, by their resource pattern.

use klamm_protocol::ApiError;
use klamm_protocol::messages::describe_acls::*;
use klamm_raft::metadata::acl::{Acl, AclFilter, Acls};

use super::Call;
use super::acl_changes::{acl_filter, check_enabled};

pub(super) async fn handle(call: &Call<'_>, request: DescribeAclsRequest) -> DescribeAclsResponse {
    match check_enabled(call).and(acl_filter!(request)) {
        Ok(filter) => {
            let acls = call.image().acls().clone();
            let resources = call.broker.env.threads.run(move || describe(&acls, &filter)).await;
            DescribeAclsResponse { resources, ..Default::default() }
        }
        Err(ApiError { code: error_code, message: error_message }) => {
            DescribeAclsResponse { error_code, error_message, ..Default::default() }
        }
    }
}

fn describe(acls: &Acls, filter: &AclFilter) -> Vec<DescribeAclsResource> {
    let matched: Vec<_> = acls.candidates(filter).filter(|acl| filter.matches(acl)).collect();
    let patterns = matched
        .chunk_by(|a, b| (a.resource_type, a.pattern_type, &a.name) == (b.resource_type, b.pattern_type, &b.name));
    let entry = |acl: &&Acl| AclDescription {
        principal: acl.principal.clone(),
        host: acl.host.clone(),
        operation: acl.operation as i8,
        permission_type: acl.permission as i8,
    };
    let resources = patterns.map(|alike| DescribeAclsResource {
        resource_type: alike[0].resource_type as i8,
        resource_name: alike[0].name.clone(),
        pattern_type: alike[0].pattern_type as i8,
        acls: alike.iter().map(entry).collect(),
    });
    resources.collect()
}
