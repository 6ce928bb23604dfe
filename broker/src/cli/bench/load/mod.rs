//! The load: producers of ready-made batches, consumers, and the ledger that holds one against the other.

mod accumulator;
mod batches;
mod consumer;
mod ledger;
mod producer;
mod schedule;
mod tally;

use indicatif::ProgressBar;

use self::batches::Batches;
use super::point::Point;
use super::subject::{Place, Router};
pub(super) use consumer::{Sessions, consume};
pub(super) use ledger::Ledger;
pub(super) use producer::Producer;
pub(super) use schedule::Round;
pub(super) use tally::{Latencies, Tally};

/// What the producers and consumers of one run share.
pub(super) struct Load {
    pub point: Point,
    pub router: Router,
    pub batches: Batches,
    pub ledger: Ledger,
    pub sessions: Sessions,
    pub progress: ProgressBar,
}

impl Load {
    pub(super) fn new(point: Point, router: Router, progress: ProgressBar) -> Self {
        Self {
            batches: Batches::new(&point),
            ledger: Ledger::new(point.acks),
            sessions: Sessions::default(),
            point,
            router,
            progress,
        }
    }
}

/// The partitions of one producer or consumer: every so many, from its own number on. They are its slots.
#[derive(Clone, Copy)]
struct Share {
    first: Place,
    step: u32,
    slots: u32,
}

impl Share {
    /// Where there are more clients than partitions, several get the same one.
    fn new(number: u32, clients: u32, places: u32) -> Self {
        let (first, step) = (number % places, clients.min(places));
        Self { first, step, slots: (places - first).div_ceil(step) }
    }

    fn place(self, slot: u32) -> Place {
        self.first + slot * self.step
    }

    fn slot(self, place: Place) -> usize {
        (place / self.step) as usize
    }

    fn places(self) -> impl Iterator<Item = Place> {
        (0..self.slots).map(move |slot| self.place(slot))
    }
}
