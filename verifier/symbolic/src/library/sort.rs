//! `qsort` on any number of integers, for a run that advances in product steps.
//!
//! The comparator is run on two arbitrary elements. If it orders them by value and changes nothing, it does so for every
//! pair that `qsort` compares. The result is then a sorted permutation, and nothing else is assumed of it.

use std::rc::Rc;

use proofmark_ir::{FunctionId, Scalar};
use proofmark_libc::{Memory, Runtime};
use proofmark_smt::Term;

use super::LibraryCall;
use crate::memory::{Contents, Splice};
use crate::{Array, ObjectId, Step, UbPolicy, Value, range_of};

const UNUSUAL: &str = "a comparison function that does more than order numbers by their value";

impl LibraryCall<'_, '_, '_> {
    /// Returns `false` if `base` does not point into an array of integers of this size.
    pub(super) fn sort_integers(
        &mut self,
        base: Value,
        [count, size]: [Term; 2],
        comparator: FunctionId,
    ) -> Step<bool> {
        let Value::Pointer(id, offset) = base.unconfined() else {
            return Ok(false);
        };
        let Some(Contents::Array(old)) = self.thread.objects.get(&id).map(|it| it.contents.clone())
        else {
            return Ok(false);
        };
        let (element, bytes) = (old.element, i128::from(old.element.size()));
        let (Scalar::Int(_), true, Some(start)) =
            (element, size == bytes.into(), offset.divided_exactly(bytes))
        else {
            return Ok(false);
        };
        for index in [0.into(), count - 1.into()] {
            self.check_bounds(base.moved(index * size), element.size(), true)?;
        }
        let mut any_element = || {
            let index = self.path.arbitrary(None).variable();
            self.path.assume(index.at_least(0) & index.below(count))?;
            let value = self.load(base.moved(index * size), element)?;
            self.thread.as_number(self.path, value, self.call.at)
        };
        let [one, other] = [any_element()?, any_element()?];
        // The array need not hold 0 and 1, so a fault on those does not make the input invalid.
        let probe = self.order_of(
            comparator,
            (id, element),
            [0.into(), 1.into()],
            UbPolicy::Avoid,
        )?;
        let sign = Term::from(if self.path.decide(probe.at_most(0))? {
            1
        } else {
            -1
        });
        let order = self.order_of(
            comparator,
            (id, element),
            [one, other],
            self.thread.ub_policy,
        )?;
        let is_by_value = (one * sign).below(other * sign).implies(order.at_most(0))
            & (other * sign).below(one * sign).implies(order.at_least(1));
        self.is_usual(is_by_value, UNUSUAL)?;

        let (values, span) = (
            self.path.arbitrary(range_of(element)),
            [start, start + count],
        );
        let new = Array::spliced(Splice {
            target: old.clone(),
            start,
            length: count,
            source: Array::given(element, values),
            from: start,
        });
        self.path
            .assume(new.weight(span).equals(old.weight(span)))?;
        self.path.assume_for_pairs(Rc::new(move |k, l| {
            (k.at_least(start) & k.below(l) & l.below(start + count))
                .implies((values.at(&[k]) * sign).at_most(values.at(&[l]) * sign))
        }))?;
        (self.thread.objects.entry(id)).and_modify(|it| it.contents = Contents::Array(new));
        Ok(true)
    }

    /// Runs the comparator on two numbers, in a copy of the run that lacks the array `id`.
    fn order_of(
        &mut self,
        comparator: FunctionId,
        (id, element): (ObjectId, Scalar),
        pair: [Term; 2],
        ub_policy: UbPolicy,
    ) -> Step<Term> {
        let mut thread = self.thread.clone();
        thread.objects.remove(&id);
        thread.sorting.push(id);
        thread.ub_policy = ub_policy;
        let mut copy = LibraryCall {
            thread: &mut thread,
            path: self.path,
            function: self.function,
            call: self.call,
        };
        let mut pointers = [Value::null(); 2];
        for (pointer, number) in pointers.iter_mut().zip(pair) {
            *pointer = copy.allocate(i128::from(element.size()).into(), false)?;
            copy.store(*pointer, element, number.into())?;
            copy.freeze(*pointer);
        }
        let before = copy.thread.clone();
        let order = copy.compare(comparator, pointers)?;
        copy.is_usual((*copy.thread == before).into(), UNUSUAL)?;
        Ok(order)
    }

    /// Makes the block that holds a comparator's argument read-only.
    pub(super) fn freeze(&mut self, block: Value) {
        if let Value::Pointer(id, _) = block {
            (self.thread.objects.entry(id)).and_modify(|object| object.read_only = true);
        }
    }
}
