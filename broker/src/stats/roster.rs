//! A bounded table of clients, which forgets those that have left. It has no timer.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

const FORGET_AFTER: Duration = Duration::from_secs(600);
/// The same while others wait for a place.
const MAKE_WAY_AFTER: Duration = Duration::from_secs(60);
/// So that a client with no place does not pay for a sweep with each request.
const SWEEP_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Roster<K, V> {
    /// With when each was last heard from.
    entries: BTreeMap<K, (Instant, V)>,
    capacity: usize,
    last_sweep: Option<Instant>,
}

impl<K: Ord, V: Default> Roster<K, V> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { entries: BTreeMap::new(), capacity, last_sweep: None }
    }

    /// `None` for a newcomer while every place is taken.
    pub(super) fn enter<Q>(&mut self, key: &Q, now: Instant) -> Option<&mut V>
    where
        K: Borrow<Q>,
        Q: Ord + ToOwned<Owned = K> + ?Sized,
    {
        if !self.entries.contains_key(key) && self.make_room(now) {
            self.entries.insert(key.to_owned(), (now, V::default()));
        }
        let (heard, value) = self.entries.get_mut(key)?;
        *heard = now;
        Some(value)
    }

    pub(super) fn contains(&self, key: &K) -> bool {
        self.entries.contains_key(key)
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }

    fn make_room(&mut self, now: Instant) -> bool {
        if self.entries.len() >= self.capacity && self.last_sweep.is_none_or(|at| now - at >= SWEEP_PAUSE) {
            self.last_sweep = Some(now);
            self.entries.retain(|_, (heard, _)| now - *heard < MAKE_WAY_AFTER);
        }
        self.entries.len() < self.capacity
    }

    /// In order of key, each with when it was last heard from.
    pub(super) fn present(&mut self, now: Instant) -> impl Iterator<Item = (&K, Instant, &V)> {
        self.entries.retain(|_, (heard, _)| now - *heard < FORGET_AFTER);
        self.entries.iter().map(|(key, (heard, value))| (key, *heard, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_gets_a_place_only_from_one_that_has_gone_quiet() {
        let (mut roster, start) = (Roster::<String, ()>::new(2), Instant::now());
        let mut enters = |name, seconds| roster.enter(name, start + Duration::from_secs(seconds)).is_some();
        assert_eq!([enters("a", 0), enters("b", 0), enters("c", 59), enters("b", 59)], [true, true, false, true]);
        assert_eq!([enters("c", 60), enters("a", 61)], [true, false]);
        let mut names =
            |seconds| roster.present(start + Duration::from_secs(seconds)).map(|it| it.0.clone()).collect::<Vec<_>>();
        assert_eq!(names(658), ["b", "c"]);
        assert_eq!(names(659), ["c"]);
    }
}
