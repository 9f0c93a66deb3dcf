//! The fact that one part of an array is a permutation of another, which is what a sorting loop preserves.
//!
//! It is stated as an equality of [weights](proofmark_symbolic::weight). The solver knows how a write changes an
//! array's weight, and is given two lemmas: equal arrays weigh the same, and sorted permutations are equal.

use std::rc::Rc;

use proofmark_smt::{Formula, Term};
use proofmark_symbolic::{Array, Path, Step, Valuation, weight};
use serde::{Deserialize, Serialize};

use super::{AnyIndex, Index, Relation, Sum};

/// The two multisets are equal where all of `when` hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permutation {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Relation>,
    pub sides: [Multiset; 2],
}

/// The elements of an array from `start` to before `end`, and some more values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Multiset {
    pub array: usize,
    pub start: Sum,
    pub end: Sum,
    /// Such as an element that a variable holds while the others are shifted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra: Vec<Sum>,
    /// The order in which the elements may turn out to be sorted. This claims nothing.
    pub is_descending: bool,
}

/// A part of an array, in one state.
#[derive(Clone)]
struct Part {
    array: Array,
    start: Term,
    end: Term,
}

impl Part {
    fn weight(&self) -> Term {
        self.array.weight([self.start, self.end])
    }

    /// The law for the weight of a part that is one element longer.
    fn grows(&self) -> Formula {
        let longer = self.array.weight([self.start, self.end + 1.into()]);
        (self.start.at_most(self.end))
            .implies(longer.equals(self.weight() + weight(self.at(self.end))))
    }

    fn at(&self, index: Term) -> Term {
        self.array.element(index).0
    }

    fn has(&self, index: Term) -> Formula {
        index.at_least(self.start) & index.below(self.end)
    }
}

impl Permutation {
    /// `None` if the node lacks an array. The fact then claims nothing.
    fn parts(&self, values: &Valuation) -> Option<[Part; 2]> {
        let [one, other] = self.sides.each_ref().map(|side| {
            Some(Part {
                array: values.arrays.get(side.array)?.clone(),
                start: side.start.term(values, Index::none()),
                end: side.end.term(values, Index::none()),
            })
        });
        Some([one?, other?])
    }

    fn condition(&self, values: &Valuation) -> Formula {
        Formula::all((self.when.iter()).map(|it| it.formula(values, Index::none())))
    }

    fn formula(&self, values: &Valuation, parts: &[Part; 2]) -> Formula {
        let [one, other] = [0, 1].map(|side| {
            let extra = self.sides[side].extra.iter();
            extra.fold(parts[side].weight(), |total, value| {
                total + weight(value.term(values, Index::none()))
            })
        });
        self.condition(values).implies(one.equals(other))
    }

    /// The condition that `values` break the fact, at the end of `path`.
    pub fn is_broken(&self, path: &Path, values: &Valuation, any: AnyIndex) -> Formula {
        let Some(parts) = self.parts(values) else {
            return false.into();
        };
        let claim = self.formula(values, &parts);
        if path.evident(claim) == Some(true) {
            return false.into();
        }
        // Parts of one length and of different weights differ at some offset, for which `any` stands.
        let ([one, other], offset) = (parts, any.of(None).whole);
        let [here, there] = [one.start + offset, other.start + offset];
        let differs = one.has(here) & !one.at(here).equals(other.at(there));
        let is_as_long = (one.end - one.start).equals(other.end - other.start);
        let lemma = (is_as_long & !one.weight().equals(other.weight())).implies(differs);
        !claim & lemma & path.for_all(here) & path.for_all(there)
    }

    /// Assumes the fact, and that the two parts have the same elements in turn if both are sorted. `order` gives what
    /// is known about the elements at two indices.
    pub(super) fn assume(
        &self,
        path: &mut Path,
        values: &Valuation,
        order: impl Fn(Term, Term) -> Formula,
    ) -> Step<()> {
        let Some(parts) = self.parts(values) else {
            return Ok(());
        };
        path.assume(self.formula(values, &parts))?;
        if self.sides.iter().any(|side| !side.extra.is_empty()) {
            return Ok(());
        }
        let mut are_sorted = self.condition(values);
        for (part, side) in parts.iter().zip(&self.sides) {
            // This is an index whose element is out of order with the next one, if there is such an index.
            let index = path.arbitrary(None).variable();
            let next = index + 1.into();
            let [low, high] = if side.is_descending {
                [next, index]
            } else {
                [index, next]
            };
            path.assume(order(index, next) & part.grows())?;
            are_sorted = are_sorted
                & (part.has(index) & part.has(next)).implies(part.at(low).at_most(part.at(high)));
        }
        let is_reversed = self.sides[0].is_descending != self.sides[1].is_descending;
        let [one, other] = parts;
        path.assume_for_all(Rc::new(move |index| {
            let partner = match is_reversed {
                true => other.end - 1.into() - (index - one.start),
                false => other.start + (index - one.start),
            };
            (are_sorted & one.has(index)).implies(one.at(index).equals(other.at(partner)))
        }))
    }
}
