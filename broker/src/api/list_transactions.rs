//! ListTransactions 0 to 2: the transactional ids that this broker coordinates, by state, producer, age and pattern.

use futures_util::future::try_join_all;
use klamm_protocol::messages::list_transactions::*;
use klamm_protocol::{ErrorCode, ProducerId};

use super::{Call, Reply};
use crate::coordinator::txn::{Filter, is_status};
use crate::pattern::Pattern;

pub(super) async fn handle(call: &Call<'_>, request: ListTransactionsRequest) -> Reply<ListTransactionsResponse> {
    let failure = |error_code| ListTransactionsResponse { error_code, ..Default::default() };
    let pattern = request.transactional_id_pattern.filter(|pattern| !pattern.is_empty());
    let compiled = match pattern {
        Some(source) => call.broker.checker.in_turn(move || Pattern::compile(&source)).await.map(Some),
        None => Ok(None),
    };
    let Ok(ids) = compiled else {
        return failure(ErrorCode::INVALID_REGULAR_EXPRESSION).into();
    };
    let filter = Filter {
        statuses: request.state_filters.into_iter().collect(),
        producers: request.producer_id_filters.into_iter().map(ProducerId).collect(),
        longer_than_ms: Some(request.duration_filter).filter(|&duration| duration >= 0),
        ids,
    };
    let unknown_state_filters = filter.statuses.iter().filter(|name| !is_status(name)).cloned().collect();
    let listed = try_join_all(call.broker.transactions.list(filter));
    Reply::later(async move {
        listed.await.map_or_else(failure, |states| ListTransactionsResponse {
            unknown_state_filters,
            transaction_states: states.into_iter().flatten().collect(),
            ..Default::default()
        })
    })
}
