//! DescribeUserScramCredentials 0: the mechanisms and iterations of the credentials in the metadata log.

use std::collections::BTreeMap;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::describe_user_scram_credentials::*;
use klamm_raft::metadata::{ScramCredentials, ScramMechanism};

use super::Call;

pub(super) async fn handle(
    call: &Call<'_>,
    request: DescribeUserScramCredentialsRequest,
) -> DescribeUserScramCredentialsResponse {
    let (held, asked) = (call.image().scram_credentials(), request.users.unwrap_or_default());
    let mut is_repeated = BTreeMap::new();
    for user in &asked {
        is_repeated.entry(&*user.name).and_modify(|is_repeated| *is_repeated = true).or_insert(false);
    }
    if asked.is_empty() {
        is_repeated.extend(held.iter().map(|(user, ..)| (user, false)));
    }
    let results = is_repeated.into_iter().map(|(user, is_repeated)| describe(held, user, is_repeated)).collect();
    DescribeUserScramCredentialsResponse { results, ..Default::default() }
}

fn describe(held: &ScramCredentials, user: &str, is_repeated: bool) -> DescribeUserScramCredentialsResult {
    let info = |mechanism| {
        let iterations = held.get(user, mechanism)?.iterations as i32;
        Some(CredentialInfo { mechanism: mechanism as i8, iterations })
    };
    let credential_infos: Vec<_> = ScramMechanism::ALL.into_iter().filter_map(info).collect();
    let (error_code, reason) = if is_repeated {
        (ErrorCode::DUPLICATE_RESOURCE, "Cannot describe SCRAM credentials for the same user twice in a single request")
    } else if credential_infos.is_empty() {
        (ErrorCode::RESOURCE_NOT_FOUND, "Attempt to describe a user credential that does not exist")
    } else {
        return DescribeUserScramCredentialsResult { user: user.into(), credential_infos, ..Default::default() };
    };
    let error_message = Some(format!("{reason}: {user}"));
    DescribeUserScramCredentialsResult { user: user.into(), error_code, error_message, credential_infos: Vec::new() }
}
