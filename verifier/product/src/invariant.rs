//! Invariants, which hold whenever all runs pause at a node, and the ranks that show termination.

mod fact;
mod index;
mod legend;
mod permutation;

use std::rc::Rc;

use proofmark_smt::{Formula, Term};
use proofmark_symbolic::{Path, Step, Valuation};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use fact::{Atom, Fact, Relation, Sign, Sum, Total};
pub use index::{AnyIndex, Index};
pub use legend::Legend;
pub use permutation::{Multiset, Permutation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invariant {
    /// Facts about the node's numbers.
    pub facts: Vec<Fact>,
    /// Facts about the node's arrays, which hold for every index from 0 on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_all: Vec<Fact>,
    /// Facts about the order of elements, which hold for every two indices from 0 on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub orders: Vec<Fact>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub permutations: Vec<Permutation>,
    /// A disjunction: unless this is empty, at least one of the cases holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
    /// A ranking function. It decreases lexicographically in each step in which the reference does not move.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rank: Vec<Rank>,
    /// Names for a reader. The checker ignores them.
    #[serde(default)]
    pub legend: Legend,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    Level(u32),
    /// A number of the node, which must have a type that bounds it.
    Rises(usize),
    Falls(usize),
}

/// A subset of a node's states, and the runs that move from those states. `movers` overrides the schedule's choice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub when: Vec<Relation>,
    pub movers: Vec<usize>,
}

impl Case {
    pub fn formula(&self, values: &Valuation) -> Formula {
        Formula::all(
            self.when
                .iter()
                .map(|relation| relation.formula(values, Index::none())),
        )
    }
}

/// Each index at which one of `facts` reads an array.
pub(crate) fn places(
    facts: &[Fact],
    values: &Valuation,
    index: impl Fn(&Fact) -> Index,
) -> Vec<Term> {
    let mut places = Vec::new();
    for fact in facts {
        places.extend(
            fact.relations()
                .flat_map(|relation| relation.0.places())
                .map(|sum| sum.term(values, index(fact))),
        );
    }
    places.sort();
    places.dedup();
    places
}

/// The operands of these conjunctions, and of the conjunctions among them.
fn conjuncts(mut pending: Vec<Formula>) -> FxHashSet<Formula> {
    let mut found = FxHashSet::default();
    while let Some(formula) = pending.pop() {
        if found.insert(formula) {
            pending.extend(formula.conjuncts());
        }
    }
    found
}

/// The condition that one of `facts` is false, conjoined with what `path` knows about the elements that they read.
fn is_broken(
    path: &Path,
    facts: &[Fact],
    values: &Valuation,
    index: impl Fn(&Fact) -> Index,
) -> Formula {
    let known: Vec<_> = places(facts, values, &index)
        .into_iter()
        .map(|place| path.for_all(place))
        .collect();
    // Most facts are about values that the path did not change, so they are already known and can be skipped.
    let given = conjuncts(known.clone());
    let open = facts
        .iter()
        .map(|fact| fact.formula(values, index(fact)))
        .filter(|claim| !given.contains(claim) && path.evident(*claim) != Some(true));
    Formula::all(known.iter().copied().chain([!Formula::all(open)]))
}

impl Invariant {
    /// One invariant for each of its cases.
    pub fn by_case(&self) -> impl Iterator<Item = Self> {
        self.cases.iter().map(|case| Self {
            facts: self.facts.clone(),
            for_all: self.for_all.clone(),
            orders: self.orders.clone(),
            permutations: self.permutations.clone(),
            cases: vec![case.clone()],
            ..Self::default()
        })
    }

    /// Assumes all but the cases of a node's `variables`.
    pub(crate) fn assume(self: &Rc<Self>, path: &mut Path, variables: &Valuation) -> Step<()> {
        let quantified = self.for_all.len() + self.orders.len() + self.permutations.len();
        path.spend((self.facts.len() + 3 * quantified) as u64)?;
        path.assume(self.of_numbers(variables))?;
        let (kept, values) = (self.clone(), variables.clone());
        path.assume_for_all(Rc::new(move |index| {
            kept.of_arrays(&values, index) & kept.of_orders(&values, index, None)
        }))?;
        if !self.orders.is_empty() {
            let (kept, values) = (self.clone(), variables.clone());
            path.assume_for_pairs(Rc::new(move |one, other| {
                kept.of_orders(&values, one, Some(other))
            }))?;
        }
        self.permutations.iter().try_for_each(|permutation| {
            permutation.assume(path, variables, |one, other| {
                self.of_orders(variables, one, Some(other)) & self.of_orders(variables, one, None)
            })
        })
    }

    /// An instance of the orders that have two indices or, without `other`, of the rest.
    fn of_orders(&self, values: &Valuation, one: Term, other: Option<Term>) -> Formula {
        let index = Index::pair(one, other.unwrap_or(0.into()));
        let fitting =
            (self.orders.iter()).filter(|it| it.mentions(&Atom::Other) == other.is_some());
        Formula::all(fitting.map(|fact| fact.formula(values, index)))
    }

    fn of_numbers(&self, values: &Valuation) -> Formula {
        Formula::all(
            self.facts
                .iter()
                .map(|fact| fact.formula(values, Index::none())),
        )
    }

    fn of_arrays(&self, values: &Valuation, index: Term) -> Formula {
        let plain = Index::new(index, None);
        let of = |fact: &Fact| {
            fact.formula(
                values,
                fact.columns()
                    .map_or(plain, |columns| Index::new(index, Some(columns))),
            )
        };
        Formula::all(self.for_all.iter().map(of))
    }

    /// The condition that `values` break one of `facts`, or fit none of `cases`, at the end of `path`.
    pub fn numbers_break(&self, path: &Path, values: &Valuation) -> Formula {
        let fits = self.cases.iter().map(|case| case.formula(values));
        is_broken(path, &self.facts, values, |_| Index::none())
            | !Formula::any(fits.chain([self.cases.is_empty().into()]))
    }

    /// The condition that `values` break one of `for_all`, at the end of `path`.
    pub fn arrays_break(&self, path: &Path, values: &Valuation, any: AnyIndex) -> Formula {
        is_broken(path, &self.for_all, values, |fact| any.of(fact.columns()))
    }

    /// The condition that `values` break one of `orders`, at the end of `path`.
    pub fn orders_break(&self, path: &Path, values: &Valuation, any: AnyIndex) -> Formula {
        if self.orders.is_empty() {
            return false.into();
        }
        let index = any.pair();
        let pairs = path.for_pairs(&places(&self.orders, values, |_| index));
        let known = [pairs, path.for_all(index.whole), path.for_all(index.other)];
        let given = conjuncts(known.into());
        let is_open = |fact: &&Fact| !given.contains(&fact.formula(values, index));
        let open: Vec<_> = self.orders.iter().filter(is_open).cloned().collect();
        Formula::all(known) & is_broken(path, &open, values, |_| index)
    }

    /// The condition that `values` break one of `permutations`, at the end of `path`.
    pub fn permutations_break(&self, path: &Path, values: &Valuation, any: AnyIndex) -> Formula {
        Formula::any((self.permutations.iter()).map(|it| it.is_broken(path, values, any)))
    }
}

impl Rank {
    /// This component of the rank as a term. `None` if it is unbounded.
    fn term(self, variables: &Valuation, values: &Valuation) -> Option<Term> {
        let bounded = |number: usize| {
            variables
                .numbers
                .get(number)?
                .interval()
                .map(|_| values.numbers[number])
        };
        match self {
            Self::Level(level) => Some(i128::from(level).into()),
            Self::Rises(number) => bounded(number).map(|value| -value),
            Self::Falls(number) => bounded(number),
        }
    }

    /// The condition that the rank decreases in a step. `before` and `after` each hold a node's rank, its variables,
    /// and their values. A rank has finitely many values, so it cannot decrease for ever.
    pub fn falls([before, after]: [(&[Self], &Valuation, &Valuation); 2]) -> Formula {
        before
            .0
            .iter()
            .zip(after.0)
            .rfold(false.into(), |rest, (earlier, later)| {
                match earlier
                    .term(before.1, before.2)
                    .zip(later.term(after.1, after.2))
                {
                    Some((earlier, later)) => later.below(earlier) | later.equals(earlier) & rest,
                    None => false.into(),
                }
            })
    }
}
