//! When a log is worth compacting, and how much of it may be. This reads nothing from the disk.

use klamm_protocol::{Offset, Timestamp};

use crate::Compaction;
use crate::agenda::{AT_ONCE, NEVER};
use crate::log::chain::Chain;
use crate::log::state::{Body, State};
use crate::segment::{Segment, Segments};

/// An eager log's active segment is left alone below this size.
const MIN_EAGER_BYTES: u32 = 1 << 20;

/// The times at which each reason for a visit arises.
#[derive(Clone, Copy)]
pub(super) struct Due {
    /// The active segment must be closed, so that it can be cleaned.
    pub(super) roll: Timestamp,
    pub(super) dirty: Timestamp,
    pub(super) tombstones: Timestamp,
}

impl Due {
    const NEVER: Self = Self { roll: NEVER, dirty: NEVER, tombstones: NEVER };

    pub(super) fn of(state: &State) -> Self {
        let Some(rules) = state.config().compaction.filter(|_| state.check_usable().is_ok()) else {
            return Self::NEVER;
        };
        let due = match &state.body {
            Body::Shared(chain) => Self { dirty: chain_due(state, chain, &rules), ..Self::NEVER },
            Body::Own(segments) => segments_due(state, segments, &rules),
        };
        Self { tombstones: tombstones_due(state, &rules), ..due }
    }

    pub(super) fn first(self) -> Timestamp {
        self.roll.min(self.dirty).min(self.tombstones)
    }

    pub(super) fn is_at_once(self) -> bool {
        self.first() == AT_ONCE
    }
}

impl Compaction {
    fn is_dirty_enough(&self, dirty_bytes: u64, clean_bytes: u64) -> bool {
        dirty_bytes as f64 > self.min_dirty_ratio * (dirty_bytes + clean_bytes) as f64
    }

    /// The age at which a batch of a shared log may be cleaned, which stands in for the roll of a segment.
    pub(super) fn shared_age_ms(&self, segment_ms: i64) -> i64 {
        segment_ms.min(self.max_lag_ms).max(self.min_lag_ms)
    }
}

fn chain_due(state: &State, chain: &Chain, rules: &Compaction) -> Timestamp {
    let summary = &state.summary;
    if summary.first_dirty() >= summary.last_stable() {
        return NEVER;
    }
    let (since, dirty_bytes) = match summary.cleaned.as_ref().filter(|cleaned| cleaned.up_to > summary.start) {
        Some(cleaned) => (cleaned.dirty_since, cleaned.dirty_bytes.min(chain.size_bytes)),
        None => (chain.first_time, chain.size_bytes),
    };
    let age_ms = rules.shared_age_ms(state.config().segment_ms);
    let is_dirty_enough = rules.is_dirty_enough(dirty_bytes.into(), (chain.size_bytes - dirty_bytes).into());
    since + if is_dirty_enough { age_ms } else { age_ms.max(rules.max_lag_ms) }
}

fn segments_due(state: &State, segments: &Segments, rules: &Compaction) -> Due {
    let dirty = segments.after(state.summary.first_dirty());
    let clean_bytes = segments.size_bytes() - dirty.iter().map(|segment| u64::from(segment.end.position)).sum::<u64>();
    let (mut due, mut dirty_bytes, mut ripe, mut overdue) = (Due::NEVER, 0, AT_ONCE, NEVER);
    for segment in dirty.iter().filter(|segment| segment.end.position > 0) {
        dirty_bytes += u64::from(segment.end.position);
        let is_dirty_enough = rules.is_dirty_enough(dirty_bytes, clean_bytes);
        if is_active(segments, segment) {
            let is_worth_it = rules.is_eager && is_dirty_enough && segment.end.position >= MIN_EAGER_BYTES;
            due.roll = if is_worth_it { AT_ONCE } else { segment.oldest() + rules.max_lag_ms };
        } else if segment.end.offset <= state.summary.last_stable() {
            ripe = ripe.max(cleanable_at(state, segments, segment, rules));
            overdue = overdue.min(segment.oldest() + rules.max_lag_ms);
            due.dirty = due.dirty.min(if is_dirty_enough { ripe } else { ripe.max(overdue) });
        } else {
            break;
        }
    }
    due
}

fn tombstones_due(state: &State, rules: &Compaction) -> Timestamp {
    let Some(cleaned) = state.summary.cleaned.as_ref().filter(|cleaned| cleaned.up_to > state.summary.start) else {
        return NEVER;
    };
    // A log that was shared has moved its clean records into one segment with dirty ones.
    let holder = state.segments().and_then(|segments| Some((segments, segments.after(cleaned.up_to - 1).first()?)));
    cleaned.delete_horizon.max(holder.map_or(AT_ONCE, |(segments, last)| cleanable_at(state, segments, last, rules)))
}

/// When a pass may take a segment, if nothing changes.
fn cleanable_at(state: &State, segments: &Segments, segment: &Segment, rules: &Compaction) -> Timestamp {
    if is_active(segments, segment) || segment.end.offset > state.summary.last_stable() {
        NEVER
    } else if rules.min_lag_ms == 0 || segment.end.offset <= state.summary.first_dirty() {
        AT_ONCE
    } else {
        segment.newest() + rules.min_lag_ms
    }
}

fn is_active(segments: &Segments, segment: &Segment) -> bool {
    segments.active().is_some_and(|active| active.serial == segment.serial)
}

/// The segments with batches that a pass may take: the clean ones, and then those that are stable and old enough.
pub(super) fn cleanable(state: &State, rules: &Compaction, limit: Offset, now: Timestamp) -> Vec<Segment> {
    let Some(segments) = state.segments() else { return Vec::new() };
    let is_cleanable =
        |segment: &&Segment| segment.end.offset <= limit && cleanable_at(state, segments, segment, rules) <= now;
    segments.list().iter().filter(|segment| segment.end.position > 0).take_while(is_cleanable).copied().collect()
}
