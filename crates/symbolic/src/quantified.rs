//! Facts about every index of an array.
//!
//! Z3 is never given a quantifier. Such a fact is assumed of each index that the path uses, which can only
//! lose knowledge.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::memory::Base;
use crate::{Array, Formula, Path, Step, Term};

type Predicate = Rc<dyn Fn(Term) -> Formula>;

#[derive(Default)]
pub(crate) struct Quantified {
    facts: Vec<Predicate>,
    indices: Vec<Term>,
    seen: FxHashSet<Term>,
    /// The arrays whose text has been measured on this path.
    lengths: Vec<(Array, Term, Term)>,
}

/// The values of an index that is at most `end`. No object is larger than a `long` can count.
pub(crate) fn indices_up_to(end: Term) -> (i128, i128) {
    (
        0,
        end.interval()
            .map_or(i64::MAX.into(), |(_, high)| high.max(0)),
    )
}

/// Where the text in `array` has ended, or cannot be read.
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
        self.quantified.facts.push(fact);
        Ok(())
    }

    /// What holds of the arrays at `index`.
    pub fn for_all(&self, index: Term) -> Formula {
        Formula::all(self.quantified.facts.iter().map(|fact| fact(index)))
    }

    pub fn instantiate(&mut self, index: Term) -> Step<()> {
        if self.solver.sample.is_some() || !self.quantified.seen.insert(index) {
            return Ok(());
        }
        self.quantified.indices.push(index);
        self.assume_always(self.for_all(index))
    }

    /// The least index from `start` on at which `stops` holds, or `end` if there is none before it. There is
    /// such a number if `0 <= start <= end`, which the caller must know.
    pub(crate) fn first(&mut self, start: Term, end: Term, stops: Predicate) -> Step<Term> {
        let found = self.arbitrary(Some(indices_up_to(end))).variable();
        if let Some(sample) = &mut self.solver.sample {
            let (mut index, end) = (sample.value(start), sample.value(end));
            while index < end && !sample.holds(stops(index.into())) {
                self.solver.budget.spend(2)?;
                index += 1;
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
        if let (Base::Text(_, length), []) = (&array.base, &array.writes[..]) {
            return Ok(*length);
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

    /// Takes `length` to be what [`Self::text_length`] gives.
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
