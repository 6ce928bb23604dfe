//! What the stages before the handlers must know of each API: which groups, topics and partitions a request names, how
//! each of them is refused, and where the throttle time goes.

#[macro_use]
mod shapes;
mod admin;
mod groups;
mod records;
mod sieve;
mod topics;
mod transactions;
mod users;

use std::fmt::Debug;

use klamm_protocol::messages::Request;

use super::Call;
use crate::faults::rules::{Name, Part};
pub(super) use sieve::{Rest, Sieve, topic_name};

pub(super) trait Parts: Request<Response: Debug + Send + 'static> + Debug + Send + 'static {
    /// The names that its parts can have.
    const NAMES: &'static [Name];

    /// Shows each part to the sieve and takes out those that it refuses. The response holds only their errors, each
    /// where clients look for it. A request that has no place for an error shows nothing.
    fn sift(&mut self, sieve: &mut Sieve<'_>) -> Self::Response;

    /// Adds what `sift` gave to the handler's response. A request of one part never has both.
    fn join(served: &mut Self::Response, refused: Self::Response) {
        *served = refused;
    }

    fn set_throttle_time(response: &mut Self::Response, ms: i32);

    /// For a stage that must see every part: sees to it that this request and the next ones leave none unsaid. That
    /// may take a response, which has the client ask again.
    fn spell_out(&mut self) -> Option<Self::Response> {
        None
    }

    fn is_from_a_node(&self, _: &Call<'_>) -> bool {
        false
    }
}
