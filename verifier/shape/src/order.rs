//! The abstract domain of numbers, which tracks only how each pair of them compares.
//!
//! An item is one number, or a *group*: the keys of all nodes of a summary. A relation with a group holds for each
//! member. Groups are never empty, so relations are transitive through them too.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use proofmark_ir::Comparison;
use serde::{Deserialize, Serialize};

use crate::choices::{Step, Stop};

/// The set of outcomes that a comparison may have, out of less, equal and greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Relation(u8);

impl Relation {
    pub const NONE: Self = Self(0);
    pub const LESS: Self = Self(1);
    pub const EQUAL: Self = Self(2);
    pub const AT_MOST: Self = Self(3);
    pub const GREATER: Self = Self(4);
    pub const UNEQUAL: Self = Self(5);
    pub const AT_LEAST: Self = Self(6);
    pub const ANY: Self = Self(7);

    pub(crate) fn between(a: i128, b: i128) -> Self {
        Self(1 << (a.cmp(&b) as i8 + 1))
    }

    pub fn implies(self, other: Self) -> bool {
        self & other == self
    }

    pub(crate) fn allows(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub(crate) fn reversed(self) -> Self {
        Self(self.0 & 2 | (self.0 & 1) << 2 | self.0 >> 2)
    }

    /// Composes two relations: from those of `a` to `b` and of `b` to `c`, it gives that of `a` to `c`.
    fn then(self, next: Self) -> Self {
        let opposed =
            |one: Self, other: Self| one.allows(Self::LESS) && other.allows(Self::GREATER);
        match opposed(self, next) || opposed(next, self) {
            true => Self::ANY,
            false => (self | next) & Self::UNEQUAL | self & next & Self::EQUAL,
        }
    }

    /// The transitive closure of this relation.
    pub(crate) fn repeated(self) -> Self {
        self | self.then(self)
    }
}

impl From<Comparison> for Relation {
    fn from(comparison: Comparison) -> Self {
        match comparison {
            Comparison::Equal => Self::EQUAL,
            Comparison::NotEqual => Self::UNEQUAL,
            Comparison::Less => Self::LESS,
            Comparison::LessOrEqual => Self::AT_MOST,
            Comparison::Greater => Self::GREATER,
            Comparison::GreaterOrEqual => Self::AT_LEAST,
        }
    }
}

impl BitAnd for Relation {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Relation {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Relation {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Not for Relation {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0 ^ Self::ANY.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Item(pub u32);

impl Item {
    pub const ZERO: Self = Self(0);
    pub const INT_MIN: Self = Self(1);
    pub const INT_MAX: Self = Self(2);
    /// The items that every order starts with, and their values.
    pub const FIXED: [(Self, i128); 3] = [
        (Self::ZERO, 0),
        (Self::INT_MIN, i32::MIN as i128),
        (Self::INT_MAX, i32::MAX as i128),
    ];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Order {
    count: u32,
    /// The relation of each item to each earlier one, as a triangular matrix.
    relations: Vec<Relation>,
}

fn slot(later: Item, earlier: Item) -> usize {
    (later.0 * (later.0 - 1) / 2 + earlier.0) as usize
}

impl Default for Order {
    fn default() -> Self {
        let mut order = Self {
            count: 0,
            relations: Vec::new(),
        };
        for (_, value) in Item::FIXED {
            order.push(|_, other| Relation::between(value, Item::FIXED[other.0 as usize].1));
        }
        order
    }
}

impl Order {
    pub fn items(&self) -> impl Iterator<Item = Item> + use<> {
        (0..self.count).map(Item)
    }

    /// The relation of `a` to `b`. They must not be the same group, whose members need not be equal.
    pub fn get(&self, a: Item, b: Item) -> Relation {
        match a.cmp(&b) {
            std::cmp::Ordering::Greater => self.relations[slot(a, b)],
            std::cmp::Ordering::Equal => Relation::EQUAL,
            std::cmp::Ordering::Less => self.relations[slot(b, a)].reversed(),
        }
    }

    fn push(&mut self, relation: impl Fn(&Self, Item) -> Relation) -> Item {
        for other in self.items() {
            self.relations.push(relation(self, other));
        }
        self.count += 1;
        Item(self.count - 1)
    }

    pub fn fresh(&mut self) -> Item {
        self.push(|_, _| Relation::ANY)
    }

    pub fn constant(&mut self, value: i128) -> Step<Item> {
        if value == 0 {
            return Ok(Item::ZERO);
        }
        let item = self.fresh();
        for (fixed, known) in Item::FIXED {
            self.assume(item, fixed, Relation::between(value, known))?;
        }
        Ok(item)
    }

    /// Adds an item for one or more members of a group.
    pub fn part_of(&mut self, group: Item) -> Item {
        self.union(&[], &[group])
    }

    /// Adds a group that consists of these numbers and the members of these groups.
    pub fn union(&mut self, numbers: &[Item], groups: &[Item]) -> Item {
        self.push(|order, other| match groups.contains(&other) {
            true => Relation::ANY,
            false => (numbers.iter().chain(groups)).fold(Relation::NONE, |all, &member| {
                all | order.get(member, other)
            }),
        })
    }

    /// Assumes for `member` every relation that is known for its group.
    pub fn inherit(&mut self, member: Item, group: Item) -> Step {
        for other in self.items().filter(|&other| other != group) {
            self.assume(member, other, self.get(group, other))?;
        }
        Ok(())
    }

    /// Adds a relation with all that follows from it.
    pub fn assume(&mut self, a: Item, b: Item, relation: Relation) -> Step {
        if !self.narrow(a, b, relation)? {
            return Ok(());
        }
        let mut pending = vec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            for c in self.items().filter(|&c| c != a && c != b) {
                for (from, via) in [(a, b), (b, a)] {
                    if self.narrow(from, c, self.get(from, via).then(self.get(via, c)))? {
                        pending.push((from, c));
                    }
                }
            }
        }
        Ok(())
    }

    /// Intersects the relation of `a` to `b` with `relation`, and returns whether that changed it.
    fn narrow(&mut self, a: Item, b: Item, relation: Relation) -> Step<bool> {
        let known = self.get(a, b);
        match known & relation {
            Relation::NONE => return Err(Stop::Impossible),
            narrowed if narrowed == known => return Ok(false),
            narrowed if a > b => self.relations[slot(a, b)] = narrowed,
            narrowed => self.relations[slot(b, a)] = narrowed.reversed(),
        }
        Ok(true)
    }

    /// Projects the order onto `items`, numbered by their position there. They must start with the fixed items, and
    /// repeat no group.
    pub fn restricted(&self, items: &[Item]) -> Self {
        let mut relations = Vec::with_capacity(items.len() * items.len() / 2);
        for (index, &later) in items.iter().enumerate() {
            relations.extend(
                items[..index]
                    .iter()
                    .map(|&earlier| self.get(later, earlier)),
            );
        }
        Self {
            count: items.len() as u32,
            relations,
        }
    }

    /// Adds the items of another order, and returns the new item for each.
    pub fn import(&mut self, other: &Self) -> Vec<Item> {
        let (fixed, start) = (Item::FIXED.len() as u32, self.count);
        let add = |item: Item| match item.0 < fixed {
            true => item,
            false => self.push(|_, known| match known.0.checked_sub(start) {
                Some(index) => other.get(item, Item(fixed + index)),
                None if known.0 < fixed => other.get(item, known),
                None => Relation::ANY,
            }),
        };
        other.items().map(add).collect()
    }

    pub fn covers(&self, other: &Self) -> bool {
        let mut pairs = self.relations.iter().zip(&other.relations);
        self.relations.len() == other.relations.len()
            && pairs.all(|(own, other)| other.implies(*own))
    }

    pub fn join(&mut self, other: &Self) {
        for (own, other) in self.relations.iter_mut().zip(&other.relations) {
            *own |= *other;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_follows_from_true_relations_is_true(
            numbers in prop::collection::vec(-2i128..3, 6),
            told in prop::collection::vec((0usize..8, 0usize..8, 0u8..8), 0..20),
        ) {
            let mut order = Order::default();
            let mut items: Vec<_> = numbers.iter().map(|&number| (order.fresh(), vec![number])).collect();
            items.push((order.union(&[items[0].0, items[1].0], &[]), numbers[..2].to_vec()));
            items.push((Item::ZERO, vec![0]));
            let truth = |a: &[i128], b: &[i128]| {
                let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| Relation::between(a, b)));
                pairs.fold(Relation::NONE, |all, each| all | each)
            };
            for (a, b, slack) in told.into_iter().filter(|(a, b, _)| a != b) {
                let relation = truth(&items[a].1, &items[b].1) | Relation(slack);
                prop_assert!(order.assume(items[a].0, items[b].0, relation).is_ok());
            }
            for (index, (a, left)) in items.iter().enumerate() {
                for (b, right) in &items[..index] {
                    prop_assert!(truth(left, right).implies(order.get(*a, *b)));
                }
            }
        }
    }

    #[test]
    fn a_chain_is_followed_and_a_cycle_is_impossible() {
        let mut order = Order::default();
        let [a, b, c] = [(); 3].map(|()| order.fresh());
        assert!(order.assume(a, b, Relation::AT_MOST).is_ok());
        assert!(order.assume(b, c, Relation::LESS).is_ok());
        assert_eq!(order.get(c, a), Relation::GREATER);
        assert!(order.assume(c, a, Relation::AT_MOST).is_err());
    }
}
