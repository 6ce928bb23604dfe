//! AlterUserScramCredentials 0: sets and deletes credentials, one for each user in a request.

use std::collections::BTreeMap;

use futures_util::future::join;
use klamm_protocol::messages::alter_user_scram_credentials::*;
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::{DeleteScramCredential, SetScramCredential};
use klamm_raft::metadata::ScramMechanism;

use super::Call;
use crate::config::keys;
use crate::net::sasl::{ITERATIONS, SaltedPassword};

/// Every node keeps them in memory.
const MAX_NAME_AND_SALT_BYTES: usize = 1024;
/// Each takes some hashing, on the connection's task.
const MAX_CHANGES: usize = 10_000;

enum Change {
    Delete(DeleteScramCredential),
    Set(SetScramCredential),
}

pub(super) async fn handle(
    call: &Call<'_>,
    request: AlterUserScramCredentialsRequest,
) -> AlterUserScramCredentialsResponse {
    let (mut outcomes, mut deleting, mut setting) = (Vec::new(), (Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
    for (user, change) in changes(call, &request) {
        match change {
            Ok(Change::Delete(command)) => deleting.extend([(user, command)]),
            Ok(Change::Set(command)) => setting.extend([(user, command)]),
            Err(cause) => outcomes.push((user, Err(cause))),
        }
    }
    let controller = &call.broker.controller;
    let (deleted, set) = join(controller.submit_all(deleting.1), controller.submit_all(setting.1)).await;
    let submitted = deleting.0.into_iter().zip(deleted).chain(setting.0.into_iter().zip(set));
    let results = submitted.chain(outcomes).map(|(user, outcome): (&str, Result<(), ApiError>)| {
        let ApiError { code, message } = outcome.err().unwrap_or(ErrorCode::NONE.into());
        AlterUserScramCredentialsResult { user: user.into(), error_code: code, error_message: message }
    });
    AlterUserScramCredentialsResponse { results: results.collect(), ..Default::default() }
}

/// What is to be done for each user. As in Kafka, a user's first error stands.
fn changes<'a>(
    call: &Call<'_>,
    request: &'a AlterUserScramCredentialsRequest,
) -> BTreeMap<&'a str, Result<Change, ApiError>> {
    let is_too_many = request.deletions.len() + request.upsertions.len() > MAX_CHANGES;
    let mut changes = BTreeMap::new();
    let mut add =
        |user: &'a str, change: &dyn Fn() -> Result<Change, ApiError>| {
            let change =
                match changes.get(user) {
                    Some(Err(_)) => return,
                    Some(Ok(_)) => Err(ErrorCode::DUPLICATE_RESOURCE
                        .because("A user credential cannot be altered twice in the same request")),
                    None if is_too_many => Err(ErrorCode::POLICY_VIOLATION
                        .because(format!("A request may hold {MAX_CHANGES} changes at most"))),
                    None => change(),
                };
            changes.insert(user, change);
        };
    for ScramCredentialDeletion { name, mechanism } in &request.deletions {
        let delete = |mechanism| Change::Delete(DeleteScramCredential { user: name.clone(), mechanism });
        add(name, &|| checked_mechanism(name, *mechanism).map(delete));
    }
    for upsertion in &request.upsertions {
        add(&upsertion.name, &|| set(call, upsertion).map(Change::Set));
    }
    changes
}

fn set(call: &Call<'_>, upsertion: &ScramCredentialUpsertion) -> Result<SetScramCredential, ApiError> {
    let ScramCredentialUpsertion { name, mechanism, iterations, salt, salted_password } = upsertion.clone();
    let mechanism = checked_mechanism(&name, mechanism)?;
    let iterations = u32::try_from(iterations).unwrap_or(0);
    let unacceptable = |reason: &str| Err(ErrorCode::UNACCEPTABLE_CREDENTIAL.because(reason));
    if iterations < *ITERATIONS.start() {
        return unacceptable("Too few iterations");
    }
    if iterations > *ITERATIONS.end() {
        return unacceptable("Too many iterations");
    }
    if salted_password.is_empty() {
        return unacceptable("The salted password must not be empty");
    }
    if name.len() + salt.len() > MAX_NAME_AND_SALT_BYTES {
        return unacceptable(&format!("The name and the salt must fit in {MAX_NAME_AND_SALT_BYTES} bytes"));
    }
    let credential = SaltedPassword { mechanism, salt, iterations, bytes: salted_password }.credential();
    let max_credentials = call.config().get(keys::MAX_SCRAM_CREDENTIALS) as u32;
    Ok(SetScramCredential { user: name, mechanism, credential, max_credentials })
}

fn checked_mechanism(user: &str, code: i8) -> Result<ScramMechanism, ApiError> {
    if user.is_empty() {
        return Err(ErrorCode::UNACCEPTABLE_CREDENTIAL.because("Username must not be empty"));
    }
    ScramMechanism::from_code(code)
        .ok_or_else(|| ErrorCode::UNSUPPORTED_SASL_MECHANISM.because("Unknown SCRAM mechanism"))
}
