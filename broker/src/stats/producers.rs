//! What each producing client has sent to this node, by its client id.

use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::roster::Roster;
use super::{Produced, Timeline, clipped};

pub(crate) struct Producers(Mutex<Table>);

struct Table {
    roster: Roster<String, Producer>,
    /// Of those that have no place in the roster too.
    total: Produced,
    unlisted_requests: u64,
    /// When a second of the wall clock began.
    beat: Instant,
}

#[derive(Default)]
struct Producer {
    total: Produced,
    timeline: Timeline,
    unreplicated_topic: Option<Arc<str>>,
}

#[derive(Clone)]
pub(crate) struct ProducerFigures {
    pub client_id: String,
    pub last_request: Instant,
    pub total: Produced,
    pub timeline: Timeline,
    /// The last topic with followers that it wrote to without waiting for them.
    pub unreplicated_topic: Option<Arc<str>>,
}

impl Producers {
    pub(super) fn new(capacity: usize, wall: Timestamp) -> Self {
        let beat = Instant::now() - Duration::from_millis(wall.0.rem_euclid(1_000) as u64);
        Self(Mutex::new(Table {
            roster: Roster::new(capacity),
            total: Produced::default(),
            unlisted_requests: 0,
            beat,
        }))
    }

    pub(crate) fn count(
        &self,
        client_id: &str,
        produced: &Produced,
        unreplicated_topic: Option<Arc<str>>,
        now: Instant,
    ) {
        let mut table = self.0.lock();
        table.total += produced;
        let beat = table.beat;
        let Some(producer) = table.roster.enter(clipped(client_id), now) else { return table.unlisted_requests += 1 };
        producer.total += produced;
        producer.timeline.add(produced, beat, now);
        producer.unreplicated_topic = unreplicated_topic.or_else(|| producer.unreplicated_topic.take());
    }

    pub(super) fn forget_each(&self) {
        self.0.lock().roster.clear();
    }

    pub(crate) fn total(&self) -> Produced {
        self.0.lock().total
    }

    /// Those of clients that came while the table was full.
    pub(crate) fn unlisted_requests(&self) -> u64 {
        self.0.lock().unlisted_requests
    }

    pub(crate) fn figures(&self, now: Instant) -> Vec<ProducerFigures> {
        let mut table = self.0.lock();
        let figures = table.roster.present(now).map(|(client_id, last_request, producer)| ProducerFigures {
            client_id: client_id.clone(),
            last_request,
            total: producer.total,
            timeline: producer.timeline.clone(),
            unreplicated_topic: producer.unreplicated_topic.clone(),
        });
        figures.collect()
    }
}
