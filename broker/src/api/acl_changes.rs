//! What the APIs that create, describe and delete ACLs have in common.

use klamm_protocol::{ApiError, ErrorCode};

use super::Call;

/// The code with which a filter lets any value through.
const ANY: i8 = 1;

/// SECURITY_DISABLED is the one refusal that tools put up with.
pub(super) fn check_enabled(call: &Call<'_>) -> Result<(), ApiError> {
    match call.broker.node.authorizer {
        Some(_) => Ok(()),
        None => Err(ErrorCode::SECURITY_DISABLED.because("No Authorizer is configured on the broker.")),
    }
}

pub(super) fn decoded<T>(what: &str, code: i8, from_code: fn(i8) -> Option<T>) -> Result<T, ApiError> {
    from_code(code).ok_or_else(|| ErrorCode::INVALID_REQUEST.because(format!("{code} is no valid {what} here.")))
}

pub(super) fn decoded_or_any<T>(what: &str, code: i8, from_code: fn(i8) -> Option<T>) -> Result<Option<T>, ApiError> {
    (code != ANY).then(|| decoded(what, code, from_code)).transpose()
}

/// The `Result<AclFilter, ApiError>` for a request's filter. Two APIs give those the same fields.
macro_rules! acl_filter {
    ($asked:ident) => {
        (|| {
            use klamm_raft::metadata::acl::*;

            use super::acl_changes::{decoded, decoded_or_any};
            Ok::<_, klamm_protocol::ApiError>(AclFilter {
                resource_type: decoded_or_any("resource type", $asked.resource_type_filter, ResourceType::from_code)?,
                pattern: decoded("pattern type", $asked.pattern_type_filter, PatternFilter::from_code)?,
                name: $asked.resource_name_filter,
                principal: $asked.principal_filter,
                host: $asked.host_filter,
                operation: decoded_or_any("operation", $asked.operation, Operation::from_code)?,
                permission: decoded_or_any("permission", $asked.permission_type, Permission::from_code)?,
            })
        })()
    };
}

pub(super) use acl_filter;
