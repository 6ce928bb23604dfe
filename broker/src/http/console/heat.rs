//! `/api/heat`: any number of partitions in a bounded number of cells.
//!
//! The partitions stand in one line, by topic and number. `from` and `until` are places in that line.

use std::cmp::Reverse;
use std::ops::Range;

use axum::{Extension, Json};
use klamm_raft::metadata::acl::{Operation, Resource};
use klamm_raft::metadata::{Topic, is_internal};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::partitions::{Health, Load, Measure, row};
use super::source::{self, Reply};
use crate::access::Rights;
use crate::cluster::{Busiest, Census};
use crate::http::access::demand;
use crate::http::json::Params;

const MAX_CELLS: usize = 2_000;
const HOTTEST_PARTITIONS: usize = 10;

#[derive(Deserialize)]
pub(super) struct Which {
    topic: Option<String>,
    #[serde(default)]
    internal: bool,
    #[serde(default)]
    measure: Measure,
    from: Option<usize>,
    until: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct Heat {
    total: usize,
    from: usize,
    until: usize,
    per_cell: usize,
    cells: Vec<Cell>,
    /// Hottest first, and none that is cold.
    hottest: Vec<Value>,
}

/// A topic and a partition.
type Place = (String, i32);

#[derive(Default, Serialize)]
struct Cell {
    first: Place,
    hottest: Option<Place>,
    /// An average would hide one hot partition among hundreds.
    max: u64,
    sum: u64,
    #[serde(flatten)]
    health: Health,
    /// The partitions that no node of this process holds.
    elsewhere: usize,
}

pub(super) async fn map(
    census: Census,
    Extension(rights): Extension<Rights>,
    Params(which): Params<Which>,
) -> Reply<Heat> {
    which.topic.iter().try_for_each(|name| demand(&rights, Operation::Describe, Resource::topic(name)))?;
    let tally = census.look(move |census| {
        let is_shown =
            |topic: &&Topic| (which.internal || !is_internal(&topic.name)) && rights.may_see_topic(&topic.name);
        let topics: Vec<&Topic> = match &which.topic {
            Some(name) => vec![source::topic(census, name)?],
            None => census.image.topics().map(|topic| &**topic).filter(is_shown).collect(),
        };
        let total = topics.iter().map(|topic| topic.partitions.len()).sum();
        let until = which.until.unwrap_or(total).min(total);
        let range = which.from.unwrap_or(0).min(until)..until;
        Ok(Json(draw(census, &topics, total, range, which.measure)))
    });
    tally.await?
}

fn draw(census: &Census, topics: &[&Topic], total: usize, range: Range<usize>, measure: Measure) -> Heat {
    let (per_cell, mut cells) = (per_cell(range.len()), Vec::<Cell>::new());
    let (mut hottest, mut start) = (Busiest::new(HOTTEST_PARTITIONS), 0);
    for topic in topics {
        let count = topic.partitions.len();
        let within = |place: usize| place.saturating_sub(start).min(count);
        for partition in census.partitions(topic, within(range.start)..within(range.end)) {
            let place = || (topic.name.to_string(), partition.index.0);
            let number = (start + partition.index.0 as usize - range.start) / per_cell;
            if number == cells.len() {
                cells.push(Cell { first: place(), ..Cell::default() });
            }
            let (cell, heat) = (&mut cells[number], partition.log.map_or(0, |log| Load::of(census, &log).by(measure)));
            cell.health.add(partition.metadata);
            cell.elsewhere += usize::from(partition.log.is_none());
            cell.sum += heat;
            if heat > cell.max {
                (cell.max, cell.hottest) = (heat, Some(place()));
            }
            if heat > 0 {
                hottest.offer(heat, || (heat, topic, partition));
            }
        }
        start += count;
    }
    let (mut hottest, _) = hottest.finish();
    hottest.sort_by_key(|&(heat, ..)| Reverse(heat));
    let hottest = hottest.into_iter().map(|(_, topic, partition)| row(census, &topic.name, partition)).collect();
    Heat { total, from: range.start, until: range.end, per_cell, cells, hottest }
}

/// A round number, so that cells begin at round partitions.
fn per_cell(partitions: usize) -> usize {
    let least = partitions.div_ceil(MAX_CELLS).max(1);
    let decade = 10_usize.pow(least.ilog10());
    [1, 2, 5].into_iter().map(|step| step * decade).find(|&size| size >= least).unwrap_or(10 * decade)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_holds_the_smallest_round_number_that_fits() {
        let partitions = [0, 1, 2_000, 2_001, 4_001, 10_001, 1_000_000, 1_000_001];
        assert_eq!(partitions.map(per_cell), [1, 1, 1, 2, 5, 10, 500, 1_000]);
    }
}
