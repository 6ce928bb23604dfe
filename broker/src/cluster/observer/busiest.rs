//! Keeping the few that weigh most, out of any number.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(crate) struct Busiest<W, T> {
    capacity: usize,
    /// By weight and by arrival, so that the earlier of two equals stays.
    kept: BTreeMap<(W, Reverse<usize>), T>,
    offered: usize,
}

impl<W: Ord, T> Busiest<W, T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, kept: BTreeMap::new(), offered: 0 }
    }

    /// `item` is made only if it has a chance.
    pub(crate) fn offer(&mut self, weight: W, item: impl FnOnce() -> T) {
        self.offered += 1;
        if self.kept.len() == self.capacity {
            let Some(lightest) = self.kept.first_entry().filter(|lightest| lightest.key().0 < weight) else { return };
            lightest.remove();
        }
        self.kept.insert((weight, Reverse(self.offered)), item());
    }

    /// Those that stayed, in the order of their arrival, and how many did not.
    pub(crate) fn finish(self) -> (Vec<T>, usize) {
        let omitted = self.offered - self.kept.len();
        let by_arrival: BTreeMap<_, _> = self.kept.into_iter().map(|((_, Reverse(at)), item)| (at, item)).collect();
        (by_arrival.into_values().collect(), omitted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heaviest_stay_in_their_order_and_the_earlier_of_equals() {
        let mut busiest = Busiest::new(3);
        [2, 1, 2, 9, 2, 3].into_iter().zip('a'..).for_each(|(weight, name)| busiest.offer(weight, || name));
        assert_eq!(busiest.finish(), (vec!['a', 'd', 'f'], 3));
    }
}
