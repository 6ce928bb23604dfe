//! The batches that begin a transaction in their partition.

use klamm_protocol::{ApiError, ErrorCode, Timestamp};

use super::{Checked, Place, Progress};
use crate::api::{Call, enlisting};
use crate::coordinator::txn::{Addition, Partitions};
use crate::replica::{Origin, Protocol, Token};

const FIRST_VERSION_WITH_ABORTABLE: i16 = 11;
const FIRST_VERSION_THAT_ADDS_PARTITIONS: i16 = 12;

pub(super) fn origin(
    call: &Call<'_>,
    checked: &Checked<'_>,
    id: Option<&str>,
    now: Timestamp,
) -> Result<Origin, ApiError> {
    let header = &checked.batch.header;
    if !header.is_transactional() {
        return Ok(Origin::Unchecked);
    }
    if id.is_none() {
        let message = "a transactional batch needs a transactional id";
        return Err(ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED.because(message));
    }
    enlisting::origin(call, &checked.replica, header.producer(), protocol(call), now)
}

fn protocol(call: &Call<'_>) -> Protocol {
    Protocol::since(FIRST_VERSION_THAT_ADDS_PARTITIONS, call.version)
}

/// The connection waits meanwhile, so that no later batch overtakes these.
pub(super) async fn append_verified(
    call: &Call<'_>,
    id: &str,
    mut batches: Vec<(Place, Checked<'_>, Token)>,
    acks: i16,
    progress: &mut Progress,
) {
    let (producer, protocol) = (batches[0].1.batch.header.producer(), protocol(call));
    let mut partitions = Partitions::new();
    for (_, Checked { topic, replica, .. }, _) in &batches {
        partitions.entry(topic.metadata.name.to_string()).or_default().insert(replica.partition());
    }
    let renew = || {
        let now = call.broker.env.clock.now();
        batches.iter_mut().fold(false, |any, (_, checked, token)| checked.replica.renew(token, producer, now) | any)
    };
    let verified = call.broker.transactions.verify(id, Addition::by_write(producer, partitions, protocol), renew).await;
    let (knows_abortable, now) = (call.version >= FIRST_VERSION_WITH_ABORTABLE, call.broker.env.clock.now());
    for (place, checked, token) in batches {
        let header = &checked.batch.header;
        let answer = verified.check(&checked.topic.metadata.name, checked.replica.partition(), knows_abortable);
        // The log takes any sequence from a producer that it does not know, so an overtaken batch could never follow.
        let overtakes = token.is_stranger
            && match protocol {
                Protocol::Classic => {
                    call.broker.transactions.refused.overtakes(checked.replica.id(), header, answer.is_ok())
                }
                Protocol::EpochPerTransaction => header.base_sequence != 0,
            };
        let admitted = match answer {
            _ if header.producer() != producer => {
                Err(ErrorCode::INVALID_PRODUCER_ID_MAPPING.because("a request holds batches of several producers"))
            }
            Err(code) => Err(unverified(code, protocol)),
            Ok(()) if overtakes => {
                Err(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER.because("an earlier batch must come first"))
            }
            Ok(()) => Ok(Origin::Transaction(Some(token))),
        };
        match admitted {
            Ok(origin) => progress.append(place, checked, origin, acks, now),
            Err(error) => progress.note(place, Err(error.into())),
        }
    }
}

/// Old producers do not retry a coordinator's codes here.
fn unverified(code: ErrorCode, protocol: Protocol) -> ApiError {
    match code {
        ErrorCode::INVALID_TXN_STATE => code.because("the partition was not added to the transaction"),
        ErrorCode::CONCURRENT_TRANSACTIONS if protocol != Protocol::Classic => code.into(),
        ErrorCode::CONCURRENT_TRANSACTIONS
        | ErrorCode::NETWORK_EXCEPTION
        | ErrorCode::NOT_COORDINATOR
        | ErrorCode::COORDINATOR_NOT_AVAILABLE
        | ErrorCode::COORDINATOR_LOAD_IN_PROGRESS => {
            ErrorCode::NOT_ENOUGH_REPLICAS.because(format!("the transaction could not be verified: {code}"))
        }
        _ => code.into(),
    }
}
