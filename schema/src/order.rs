//! Stable sorts that share one copy of the algorithm.
//!
//! Each call of the standard library's sorts compiles to 4 KB of its own, which came to a tenth of the viewer. These
//! sort positions behind a `dyn` comparison and then move the items. The crates in the viewer use them, except
//! where a profile shows the sort.

use std::cmp::Ordering;
use std::vec::IntoIter;

/// In place of a slice's `sort_by` and `sort_by_cached_key`.
pub trait Order<T> {
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    /// Each item's key is worked out once.
    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let positions = sorted_positions(self.len(), &mut |a, b| compare(&self[a], &self[b]));
        rearrange(positions, &mut |a, b| self.swap(a, b));
    }

    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys: Vec<K> = self.iter().map(key).collect();
        let positions = sorted_positions(keys.len(), &mut |a, b| keys[a].cmp(&keys[b]));
        rearrange(positions, &mut |a, b| self.swap(a, b));
    }
}

/// In place of itertools' `sorted`, `sorted_by` and `sorted_by_cached_key`.
pub trait Ordered: Iterator + Sized {
    fn ordered(self) -> IntoIter<Self::Item>
    where
        Self::Item: Ord,
    {
        self.ordered_by(Ord::cmp)
    }

    fn ordered_by(
        self,
        compare: impl FnMut(&Self::Item, &Self::Item) -> Ordering,
    ) -> IntoIter<Self::Item> {
        let mut items = Vec::from_iter(self);
        items.order_by(compare);
        items.into_iter()
    }

    fn ordered_by_key<K: Ord>(self, key: impl FnMut(&Self::Item) -> K) -> IntoIter<Self::Item> {
        let mut items = Vec::from_iter(self);
        items.order_by_key(key);
        items.into_iter()
    }
}

impl<I: Iterator> Ordered for I {}

#[inline(never)]
fn sorted_positions(count: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..count);
    positions.sort_by(|a, b| compare(*a, *b));
    positions
}

/// Brings the item at `sources[n]` to position `n`, one cycle of the permutation at a time.
#[inline(never)]
fn rearrange(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut position = start;
        while sources[position] != start {
            let source = std::mem::replace(&mut sources[position], position);
            swap(position, source);
            position = source;
        }
        sources[position] = position;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_order_is_that_of_the_standard_stable_sort(keys: Vec<u8>) {
            let items = keys.iter().map(|key| key % 8).enumerate();
            let mut expected = Vec::from_iter(items.clone());
            expected.sort_by_key(|(_, key)| *key);
            let by_key = items.clone().ordered_by_key(|(_, key)| *key);
            prop_assert_eq!(by_key.as_slice(), &expected);
            let by_comparison = items.ordered_by(|(_, a), (_, b)| a.cmp(b));
            prop_assert_eq!(by_comparison.as_slice(), &expected);
        }
    }
}
