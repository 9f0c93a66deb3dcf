//! Candidate facts about the arrays that are sorted, or are being sorted: where two elements are in order, where an
//! element is on one side of a value, and that the array stays a permutation of the other program's.
//!
//! The same few claims describe insertion, selection, exchange and bubble sorts. What tells them apart is the
//! [region](super::regions) in which each claim holds.

use std::hash::BuildHasher;
use std::rc::Rc;

use proofmark_product::{
    AnyIndex, Atom, Fact, Index, Multiset, Node, Permutation, Relation, Sign, Sum,
};
use proofmark_smt::{Budget, Formula, Model, OutOfBudget, Point};
use proofmark_symbolic::{Kind, Path, Role, Valuation};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::elements::plus;
use super::inference::Attempt;
use super::regions::{Literal, Members, Regions, SIDE, difference, only, scaled};
use super::sample_traces::evaluate;
use super::segments::indices;
use super::sorted::{Sorted, Span};
use crate::proof::indices::Use;

/// At most this many sample points are examined.
const MAX_POINTS: usize = 160;
/// How far the sum of two indices may be from an array's end, for that bound to be a candidate.
const MAX_SLACK: i128 = 2;

#[derive(Default)]
pub(super) struct Orders {
    orders: Vec<(Fact, Regions)>,
    permutations: Vec<([Multiset; 2], Regions)>,
}

/// One sorted array at one node, with the terms that facts about it may use.
struct Subject<'a> {
    sorted: &'a Sorted,
    span: Span,
    /// Whether its run takes a step of a sorting loop from here. If not, far fewer regions are plausible.
    is_sorting: bool,
    /// The elements of the span at each point.
    contents: Vec<Vec<i128>>,
    /// The numbers that may be indices and that change during a run, and the terms that may hold an element.
    counters: Vec<usize>,
    values: Vec<Sum>,
    points: &'a [&'a Point],
}

fn at_least(one: &Sum, other: &Sum, gap: i64) -> Relation {
    Relation(difference(one, other, -gap), Sign::NotNegative)
}

impl<'a> Subject<'a> {
    fn new(
        attempt: &Attempt,
        node: usize,
        sorted: &'a Sorted,
        points: &'a [&'a Point],
    ) -> Option<Self> {
        let (Node { state, cut }, uses) = (&attempt.traces.nodes[node], &attempt.constants.indices);
        let (span, run) = (
            Span::new(cut, sorted.array(cut)?, points)?,
            sorted.origin.run,
        );
        let contents: Vec<_> = points.iter().map(|point| span.elements(point)).collect();
        let varies = |sum: &Sum| {
            (points.iter()).any(|point| evaluate(sum, point, 0) != evaluate(sum, points[0], 0))
        };
        let differ = |one, other: &Sum| varies(&difference(&plus(one, 0), other, 0));
        let (indices, varying) = (indices(cut, points, uses), attempt.traces.varying(node));
        let is_counter = |&number: &usize| {
            cut.origins[number].role.is_variable() && varying[number] && differ(number, &span.end)
        };
        let counters: Vec<_> = indices.iter().copied().filter(is_counter).collect();
        let sizes =
            (0..cut.kinds.len()).filter(|&it| matches!(cut.origins[it].role, Role::Size(_)));
        let counts: Vec<_> = sizes.chain(indices).map(|number| plus(number, 0)).collect();
        let holds_element = |&number: &usize| match cut.origins[number] {
            _ if cut.kinds[number] != Kind::Integer => false,
            // The grammar may keep the last element, to make the next one greater.
            origin if matches!(origin.role, Role::Grammar(_)) => (points.iter().zip(&contents))
                .all(|(point, own)| own.last().is_none_or(|&last| last == point.numbers[number])),
            origin => {
                origin.role.is_variable()
                    && uses.use_of(origin) == Use::Other
                    && counts.iter().all(|count| differ(number, count))
            }
        };
        let scalars = (0..cut.kinds.len()).filter(holds_element);
        let others = (0..cut.extents.len()).filter(|&array| {
            let origin = cut.extents[array].origin;
            array != span.array && origin.owner.is_some() && origin.run == run
        });
        let elements = others.flat_map(|array| {
            (counters.iter()).map(move |&number| only(Atom::Element(array, plus(number, 0))))
        });
        let values = scalars.map(|number| plus(number, 0)).chain(elements);
        Some(Self {
            values: values.filter(varies).collect(),
            is_sorting: sorted.sites.contains(&state.threads[run].site())
                && attempt.schedule.movers(state).contains(&run),
            sorted,
            span,
            contents,
            counters,
            points,
        })
    }

    fn element(&self, index: Sum) -> Sum {
        only(Atom::Element(self.span.array, index))
    }

    /// The literals that bound these indices by a counter, or by its distance from the end, and those without an index.
    fn literals(&self, indices: &[Atom]) -> Vec<Rc<Literal>> {
        let (end, points) = (&self.span.end, self.points);
        let counters = || self.counters.iter().map(|&number| plus(number, 0));
        let near = [0, 1, -1, 2].map(|step| self.counters.iter().map(move |&it| plus(it, step)));
        let mirrored =
            [0, -1, 1, -2].map(|step| counters().map(move |it| difference(end, &it, step)));
        let mirrored = mirrored.into_iter().flatten().filter(|_| self.is_sorting);
        let mut literals = Vec::new();
        for limit in near.into_iter().flatten().chain(mirrored) {
            literals.extend(
                indices
                    .iter()
                    .flat_map(|it| Literal::bounding(it, &limit, points)),
            );
        }
        let mut guards = Vec::new();
        for counter in counters() {
            for other in counters().chain([end.clone()]).filter(|it| *it != counter) {
                guards.extend([0, 1].map(|gap| at_least(&counter, &other, gap)));
                guards.extend([0, 1].map(|gap| at_least(&other, &counter, gap)));
            }
        }
        // A value may also be a flag, or the number of swaps in this pass.
        let flags = self
            .values
            .iter()
            .filter(|it| matches!(it.1[..], [(_, Atom::Number(_))]));
        guards.extend(
            flags.flat_map(|it| [Sign::Zero, Sign::NotZero].map(|sign| Relation(it.clone(), sign))),
        );
        literals.extend(
            guards
                .into_iter()
                .filter(|_| self.is_sorting)
                .map(|it| Literal::guard(it, points)),
        );
        let mut seen = FxHashSet::default();
        literals.retain(|literal| seen.insert(literal.members.clone()));
        literals.into_iter().map(Rc::new).collect()
    }

    /// The pairs of indices at each point that pass a test, which gets the point, `k` with its element, and the same
    /// for `l`.
    fn pairs(&self, test: impl Fn(&Point, (i128, i128), (i128, i128)) -> bool) -> Members {
        let of = |(point, own): (&&Point, &Vec<i128>)| {
            let elements = || (self.span.start.into()..SIDE).zip(own.iter().copied());
            let pairs = elements().flat_map(|one| elements().map(move |other| (one, other)));
            pairs.fold(0, |mask, (one, other)| {
                mask | u64::from(test(point, one, other)) << (SIDE * one.0 + other.0)
            })
        };
        self.points.iter().zip(&self.contents).map(of).collect()
    }

    fn orders(&self, budget: &Budget) -> Result<Vec<(Fact, Regions)>, OutOfBudget> {
        let (
            Span { start, end, .. },
            Sorted {
                is_descending,
                is_strict,
                is_permuted,
                ..
            },
        ) = (&self.span, self.sorted);
        let (k, l, gap) = (
            only(Atom::Index),
            only(Atom::Other),
            i64::from(*is_strict && !is_permuted),
        );
        let from_start = (*start > 0).then(|| at_least(&k, &Sum::default(), *start));
        let mut found = Vec::new();
        let mut add = |when: &[Relation], then, literals: &[_], [domain, fails]: [&Members; 2]| {
            let size = 1 + usize::from(self.is_sorting);
            let when = from_start.iter().chain(when).cloned().collect();
            found.push((
                Fact { when, then },
                Regions::new(literals, domain, fails, size),
            ));
            budget.spend(100 + literals.len().pow(2) as u64 / 40)
        };
        let indices = if self.is_sorting {
            &[Atom::Index, Atom::Other][..]
        } else {
            &[]
        };
        let (literals, domain) = (self.literals(indices), self.pairs(|_, k, l| k.0 < l.0));
        for sign in [1, -1] {
            if self.is_sorting || (sign < 0) == *is_descending {
                let [earlier, later] = [&k, &l].map(|it| scaled(sign, &self.element(it.clone())));
                let fails = self.pairs(|_, k, l| i128::from(sign) * (l.1 - k.1) < gap.into());
                let when = [at_least(&l, &k, 1), at_least(end, &l, 1)];
                add(
                    &when,
                    at_least(&later, &earlier, gap),
                    &literals,
                    [&domain, &fails],
                )?;
            }
        }
        // An array that is not in order has no side on which a value lies.
        let is_ordered = |own: &Vec<i128>| own.is_sorted() || own.iter().rev().is_sorted();
        let values = self
            .values
            .iter()
            .filter(|_| self.is_sorting || self.contents.iter().all(is_ordered));
        let (literals, domain) = (
            self.literals(&[Atom::Index]),
            self.pairs(|_, k, l| k.0 == l.0),
        );
        for (value, sign) in values.flat_map(|it| [(it, 1), (it, -1)]) {
            for gap in 0..=gap {
                let then = at_least(
                    &scaled(sign, &self.element(k.clone())),
                    &scaled(sign, value),
                    gap,
                );
                let fails = self.pairs(|point, k, l| {
                    k.0 == l.0 && evaluate(&then.0, point, k.0).is_none_or(|it| it < 0)
                });
                add(&[at_least(end, &k, 1)], then, &literals, [&domain, &fails])?;
            }
        }
        found.extend(self.sums().into_iter().filter(|_| self.is_sorting));
        Ok(found)
    }

    /// Bounds on the sum of two counters, such as `i + j < n` in a bubble sort.
    fn sums(&self) -> Vec<(Fact, Regions)> {
        let (always, never) = (vec![1; self.points.len()], vec![0; self.points.len()]);
        let mut found = Vec::new();
        for (count, &one) in self.counters.iter().enumerate() {
            for (&other, sign) in self.counters[..count]
                .iter()
                .flat_map(|it| [(it, 1), (it, -1)])
            {
                let both = Sum(0, vec![(1, Atom::Number(one)), (1, Atom::Number(other))]);
                let sum = scaled(sign, &difference(&self.span.end, &both, 0));
                let least = self
                    .points
                    .iter()
                    .filter_map(|it| evaluate(&sum, it, 0))
                    .min();
                found.extend(least.filter(|it| it.abs() <= MAX_SLACK).map(|least| {
                    let then = at_least(&sum, &Sum::default(), least as i64);
                    (then.into(), Regions::new(&[], &always, &never, 0))
                }));
            }
        }
        found
    }

    fn multiset(&self, extra: Option<&Sum>) -> Multiset {
        Multiset {
            array: self.span.array,
            start: Sum(self.span.start, Vec::new()),
            end: self.span.end.clone(),
            extra: extra.into_iter().cloned().collect(),
            is_descending: self.sorted.is_descending,
        }
    }

    /// A hash of the multiset at each point.
    fn hashes(&self, extra: Option<&Sum>) -> Vec<Option<u64>> {
        let hash =
            |value: &i128| FxBuildHasher.hash_one(FxBuildHasher.hash_one(value).swap_bytes());
        let of = |(point, own): (&&Point, &Vec<i128>)| {
            let extra = extra.map_or(Some(0), |it| evaluate(it, point, 0).as_ref().map(hash))?;
            Some(own.iter().map(hash).fold(extra, u64::wrapping_add))
        };
        self.points.iter().zip(&self.contents).map(of).collect()
    }

    /// Claims that the array is a permutation of `other`, perhaps once a value is put back in the place of an element.
    fn permutations(&self, other: &Self) -> Vec<([Multiset; 2], Regions)> {
        let holes = (self.counters.iter())
            .flat_map(|&it| [0, 1, -1].map(|step| self.element(plus(it, step))));
        let holes: Vec<_> = holes.collect();
        let values = self.values.iter().filter(|_| self.is_sorting);
        let replacements = values.flat_map(|value| holes.iter().map(move |hole| (value, hole)));
        let (guards, always) = (self.literals(&[]), vec![1; self.points.len()]);
        let mut found = Vec::new();
        for (value, hole) in [(None, None)]
            .into_iter()
            .chain(replacements.map(|(a, b)| (Some(a), Some(b))))
        {
            let hashes = self.hashes(value).into_iter().zip(other.hashes(hole));
            let fails: Vec<_> = hashes
                .map(|(a, b)| u64::from(a.is_none() || a != b))
                .collect();
            let sides = [self.multiset(value), other.multiset(hole)];
            let claim = (sides, Regions::new(&guards, &always, &fails, 1));
            if !fails.contains(&1) {
                return vec![claim];
            }
            found.push(claim);
        }
        found
    }
}

impl Orders {
    /// The candidates at the sampled node with this number.
    pub fn new(attempt: &Attempt, node: usize, budget: &Budget) -> Result<Self, OutOfBudget> {
        let points = &attempt.traces.points[node];
        let stride = points.len().div_ceil(MAX_POINTS).max(1);
        let points: Vec<_> = points.iter().step_by(stride).collect();
        let subjects =
            (attempt.sorted.iter()).filter_map(|it| Subject::new(attempt, node, it, &points));
        let (subjects, mut found): (Vec<_>, _) = (subjects.collect(), Self::default());
        for (count, subject) in subjects.iter().enumerate() {
            // What holds of an array holds of its copy.
            let is_copied = subjects[count + 1..]
                .iter()
                .any(|it| it.contents == subject.contents);
            if subject.sorted.is_permuted || !is_copied {
                found.orders.extend(subject.orders(budget)?);
            }
            for other in subjects[..count].iter().filter(|other| {
                other.sorted.origin.run != subject.sorted.origin.run
                    && (other.sorted.is_permuted || subject.sorted.is_permuted)
            }) {
                budget.spend(10 * points.len() as u64)?;
                // The two directions differ in which array has the hole.
                let is_always = |claims: &[(_, Regions)]| matches!(claims, [(_, only)] if only.shown == [Vec::new()]);
                let both = [subject.permutations(other), other.permutations(subject)];
                let needed = both.iter().position(|claims| is_always(claims));
                let kept = both
                    .into_iter()
                    .enumerate()
                    .filter(|(it, _)| needed.is_none_or(|needed| needed == *it));
                found
                    .permutations
                    .extend(kept.flat_map(|(_, claims)| claims));
            }
        }
        found
            .orders
            .retain(|(_, regions)| !regions.shown.is_empty());
        found
            .permutations
            .retain(|(_, regions)| !regions.shown.is_empty());
        Ok(found)
    }

    pub fn orders(&self) -> Vec<Fact> {
        let facts = self.orders.iter().flat_map(|(claim, regions)| {
            regions.shown.iter().map(|when| Fact {
                when: [&claim.when[..], when].concat(),
                then: claim.then.clone(),
            })
        });
        facts.collect()
    }

    pub fn permutations(&self) -> Vec<Permutation> {
        let facts = self.permutations.iter().flat_map(|(sides, regions)| {
            regions.shown.iter().map(|when| Permutation {
                when: when.clone(),
                sides: sides.clone(),
            })
        });
        facts.collect()
    }

    /// Drops each region in which `model` breaks an order.
    pub fn admit_orders(&mut self, model: &mut Model, values: &Valuation, any: AnyIndex) {
        for (claim, regions) in &mut self.orders {
            if !model.holds(claim.formula(values, any.pair())) {
                regions.exclude(|literal| model.holds(literal.formula(values, any.pair())));
            }
        }
    }

    /// For each claim of a permutation, the condition that it is false at the end of `path`.
    pub fn broken_permutations(
        &self,
        path: &Path,
        values: &Valuation,
        any: AnyIndex,
    ) -> Vec<Formula> {
        let always = self.permutations.iter().map(|(sides, _)| Permutation {
            when: Vec::new(),
            sides: sides.clone(),
        });
        always.map(|it| it.is_broken(path, values, any)).collect()
    }

    /// Drops each region in which `model` meets one of [`Self::broken_permutations`].
    pub fn admit_permutations(
        &mut self,
        model: &mut Model,
        values: &Valuation,
        broken: &[Formula],
    ) {
        for ((_, regions), &broken) in self.permutations.iter_mut().zip(broken) {
            if model.holds(broken) {
                regions.exclude(|literal| model.holds(literal.formula(values, Index::none())));
            }
        }
    }
}
