//! Counting each request, from when its turn comes until its reply is encoded.

use std::sync::Arc;

use futures_util::FutureExt;
use klamm_protocol::ErrorCode;
use tokio::time::Instant;

use super::encode::{Encoder, Outcome};
use super::table::Api;
use crate::stats::{Ending, Stats};

pub(super) struct Stopwatch {
    pub stats: Arc<Stats>,
    pub api: &'static Api,
    pub started: Instant,
}

impl Stopwatch {
    pub(super) fn stop_with(self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Now(encoder) => return Outcome::Now(self.stop_after(encoder)),
            Outcome::Later(reply) => return Outcome::Later(reply.map(|encoder| self.stop_after(encoder)).boxed()),
            Outcome::None => self.stop(Ending::Answered(ErrorCode::NONE)),
            Outcome::Close(_) => self.stop(Ending::Closed),
        }
        outcome
    }

    fn stop_after(self, encoder: Encoder) -> Encoder {
        Box::new(move |outbox| {
            outbox.writer.take_first_error();
            encoder(outbox);
            self.stop(Ending::Answered(outbox.writer.take_first_error()));
        })
    }

    pub(super) fn stop(self, ending: Ending) {
        self.stats.requests.count(self.api.key, self.api.name, ending, self.started.elapsed());
    }
}
