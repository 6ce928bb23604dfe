//! What the APIs that create, grow and delete topics have in common.
//!
//! Each answers when the change is made and this broker acts on it, or at the request's time-out.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::{Listed, STRICT_PARTITIONS_PER_REQUEST};

use super::Call;
use super::patience::within;

/// Keeps the first item of each key, and says whether there were more. Kafka refuses those, and answers for them once.
pub(super) fn distinct<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<(T, bool)> {
    let (mut kept, mut places) = (Vec::<(T, bool)>::new(), BTreeMap::new());
    for item in items {
        match places.entry(key(&item)) {
            Entry::Vacant(place) => {
                place.insert(kept.len());
                kept.push((item, false));
            }
            Entry::Occupied(place) => kept[*place.get()].1 = true,
        }
    }
    kept
}

pub(super) fn duplicate_name() -> ApiError {
    ErrorCode::INVALID_REQUEST.because("Duplicate topic name.")
}

/// Whether a request adds more partitions than Kafka takes at once, and this broker is to do as Kafka does.
pub(super) fn is_past_strict_cap(call: &Call<'_>, added: impl Iterator<Item = usize>) -> bool {
    call.config().strict() && added.sum::<usize>() > STRICT_PARTITIONS_PER_REQUEST
}

/// Has the controller carry out the plans that are commands, or only checks them. The outcomes keep the plans' order.
pub(super) async fn carry_out<C: Listed<Outcome = ()> + Clone>(
    call: &Call<'_>,
    plans: &[Result<C, ApiError>],
    validate_only: bool,
    timeout_ms: i32,
) -> Vec<Result<(), ApiError>> {
    let commands = plans.iter().flatten();
    let outcomes = match validate_only {
        true => commands.map(|command| command.check(call.image())).collect(),
        false => within(timeout_ms, call.broker.controller.submit_all(commands.clone().cloned().collect()))
            .await
            .unwrap_or_else(|late| vec![Err(late); commands.count()]),
    };
    let mut outcomes = outcomes.into_iter();
    let outcome = |plan: &Result<C, ApiError>| match plan {
        Ok(_) => outcomes.next().expect("every command has an outcome"),
        Err(error) => Err(error.clone()),
    };
    plans.iter().map(outcome).collect()
}

/// The error for a topic that was asked for by name, and went away while the controller had only its id.
pub(super) fn by_name(error: ApiError) -> ApiError {
    if error.code == ErrorCode::UNKNOWN_TOPIC_ID { unknown_name() } else { error }
}

pub(super) fn unknown_name() -> ApiError {
    ErrorCode::UNKNOWN_TOPIC_OR_PARTITION.because("This server does not host this topic-partition.")
}
