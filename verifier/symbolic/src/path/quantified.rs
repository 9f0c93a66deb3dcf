//! Universally quantified facts about the elements of arrays.
//!
//! Z3 is never given a quantifier. Each fact is instead instantiated at every index that the path uses. That is sound,
//! since the instances are weaker than the fact.

use std::rc::Rc;

use proofmark_smt::{Formula, Term};
use rustc_hash::FxHashSet;

use crate::memory::Base;
use crate::{Array, Halt, Path, Step};

/// A sample ends where a string is longer than this. An array of unknown size may have no terminator at all.
const MAX_SAMPLED_INDEX: i128 = 5000;

type Predicate = Rc<dyn Fn(Term) -> Formula>;
type PairPredicate = Rc<dyn Fn(Term, Term) -> Formula>;

#[derive(Default)]
pub(crate) struct Quantified {
    facts: Vec<Predicate>,
    pair_facts: Vec<PairPredicate>,
    indices: Vec<Term>,
    seen: FxHashSet<Term>,
    /// The string lengths that this path has computed, each as the array, its size and the length.
    lengths: Vec<(Array, Term, Term)>,
}

/// The range of an index that is at most `end`. No object is larger than a `long` can count.
pub(crate) fn indices_up_to(end: Term) -> (i128, i128) {
    (
        0,
        end.interval()
            .map_or(i64::MAX.into(), |(_, high)| high.max(0)),
    )
}

/// The predicate that holds at an index whose byte is zero or uninitialized.
fn ends_text(array: Array) -> Predicate {
    Rc::new(move |index| {
        let (byte, defined) = array.element(index);
        !defined | byte.equals(0)
    })
}

impl Path<'_> {
    pub fn assume_for_all(&mut self, fact: Predicate) -> Step<()> {
        self.spend(self.quantified.indices.len() as u64)?;
        self.assume(Formula::all(
            self.quantified.indices.iter().map(|&index| fact(index)),
        ))?;
        let condition = self.condition();
        self.quantified.facts.push(match condition.constant() {
            Some(true) => fact,
            _ => Rc::new(move |index| condition.implies(fact(index))),
        });
        Ok(())
    }

    /// The quantified facts, instantiated at `index`.
    pub fn for_all(&self, index: Term) -> Formula {
        Formula::all(self.quantified.facts.iter().map(|fact| fact(index)))
    }

    /// Assumes a fact about every two indices.
    pub fn assume_for_pairs(&mut self, fact: PairPredicate) -> Step<()> {
        self.quantified.pair_facts.push(fact);
        self.assume(self.for_pairs(&self.quantified.indices))
    }

    /// The facts about two indices, instantiated at each of `indices` with another of them or one that the path uses.
    pub fn for_pairs(&self, indices: &[Term]) -> Formula {
        let mut instances = Vec::new();
        for fact in &self.quantified.pair_facts {
            for (count, &one) in indices.iter().enumerate() {
                let others = indices[..count].iter().chain(&self.quantified.indices);
                for &other in others.filter(|&&other| other != one) {
                    instances.extend([fact(one, other), fact(other, one)]);
                }
            }
        }
        self.solver.budget.charge(5 * instances.len() as u64);
        Formula::all(instances)
    }

    pub fn instantiate(&mut self, index: Term) -> Step<()> {
        if self.solver.sample.is_some() || !self.quantified.seen.insert(index) {
            return Ok(());
        }
        self.quantified.indices.push(index);
        self.assume_always(self.for_all(index) & self.for_pairs(&[index]))
    }

    /// The least index from `start` on at which `stops` holds, or `end` if there is none before it. The caller must
    /// ensure `0 <= start <= end`, so that this index exists.
    pub(crate) fn first(&mut self, start: Term, end: Term, stops: Predicate) -> Step<Term> {
        let found = self.arbitrary(Some(indices_up_to(end))).variable();
        if let Some(sample) = &mut self.solver.sample {
            let (mut index, end) = (sample.value(start), sample.value(end));
            while index < end && !sample.holds(stops(index.into())) {
                self.solver.budget.spend(2)?;
                index += 1;
                if index > MAX_SAMPLED_INDEX {
                    return Err(Halt::Ended);
                }
            }
            sample.bind(found, index);
            return Ok(found);
        }
        self.assume_first(found, start, end, stops).map(|()| found)
    }

    fn assume_first(&mut self, found: Term, start: Term, end: Term, stops: Predicate) -> Step<()> {
        self.assume(
            found.at_least(start) & found.at_most(end) & (found.equals(end) | stops(found)),
        )?;
        self.assume_for_all(Rc::new(move |index| {
            (index.at_least(start) & index.below(found)).implies(!stops(index))
        }))?;
        self.instantiate(found)
    }

    /// How many of the `size` bytes of `array` come before the first that is zero or uninitialized.
    pub(crate) fn text_length(&mut self, array: &Array, size: Term) -> Step<Term> {
        if let (Base::Text(_, length, _), []) = (&array.base, &array.writes[..]) {
            return Ok(*length);
        }
        if let Some(word) = array.word() {
            return Ok(word.length());
        }
        let mut known = self.quantified.lengths.iter();
        if let Some(&(.., length)) =
            known.find(|(other, bytes, _)| other == array && *bytes == size)
        {
            return Ok(length);
        }
        let length = self.first(0.into(), size, ends_text(array.clone()))?;
        self.quantified.lengths.push((array.clone(), size, length));
        Ok(length)
    }

    /// Assumes that `length` is the result of [`Self::text_length`].
    pub(crate) fn assume_text_length(
        &mut self,
        array: &Array,
        size: Term,
        length: Term,
    ) -> Step<()> {
        self.quantified.lengths.push((array.clone(), size, length));
        if self.solver.sample.is_some() {
            return Ok(());
        }
        self.assume_first(length, 0.into(), size, ends_text(array.clone()))
    }
}
