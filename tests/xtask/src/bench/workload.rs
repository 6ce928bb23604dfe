//! What a workload is, and what it yields.

use std::time::Duration;

use anyhow::Result;

use super::lab::{Broker, Lab};

pub(super) struct Workload {
    pub(super) name: &'static str,
    /// The brokers that it makes sense for.
    pub(super) brokers: &'static [Broker],
    pub(super) rounds: usize,
    /// Does what is needed once for a broker, such as warming it up.
    pub(super) prepare: fn(&Lab, Broker) -> Result<Trial<'_>>,
}

impl Workload {
    /// One that only klamm is asked to do.
    pub(super) const fn of_klamm(
        name: &'static str,
        rounds: usize,
        prepare: fn(&Lab, Broker) -> Result<Trial<'_>>,
    ) -> Self {
        Self { name, brokers: &[Broker::Klamm], rounds, prepare }
    }
}

/// Each call measures one round on one broker.
pub(super) type Trial<'lab> = Box<dyn FnMut() -> Result<Vec<Figure>> + 'lab>;

/// One measurement. Its label names a row of the table, and ends in the unit.
pub(super) struct Figure {
    pub(super) label: String,
    pub(super) value: f64,
}

impl Figure {
    pub(super) fn new(name: &str, unit: &str, value: f64) -> Self {
        Self { label: format!("{name} ({unit})"), value }
    }

    pub(super) fn time(name: &str, time: Duration) -> Self {
        Self::new(name, "ms", time.as_secs_f64() * 1e3)
    }
}
