//! DescribeTransactions 0: the state of each transactional id that this broker coordinates.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_protocol::messages::describe_transactions::*;

use super::{Call, Reply};

pub(super) async fn handle(
    call: &Call<'_>,
    request: DescribeTransactionsRequest,
) -> Reply<DescribeTransactionsResponse> {
    // A few bytes ask for all of a transaction's partitions, so an id that is named again is answered once.
    let mut named = BTreeSet::new();
    let states = request.transactional_ids.into_iter().filter(|id| named.insert(id.clone())).map(|transactional_id| {
        call.broker.transactions.describe(&transactional_id).map(|described| {
            described.unwrap_or_else(|error_code| TransactionState {
                error_code,
                transactional_id,
                ..Default::default()
            })
        })
    });
    let response = |transaction_states| DescribeTransactionsResponse { transaction_states, ..Default::default() };
    Reply::later(join_all(states).map(response))
}
