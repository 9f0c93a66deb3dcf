//! What holds whenever both programs pause.

use proofmark_symbolic::{Formula, Path, Term, Valuation};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{AnyIndex, Index, Legend};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invariant {
    /// About the node's numbers.
    pub facts: Vec<Fact>,
    /// About its arrays, for every index from 0 on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_all: Vec<Fact>,
    /// If there are any, one of them holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
    /// Falls, in the order of a dictionary, in each turn that the submission takes alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rank: Vec<Rank>,
    /// For people. Nothing checks it.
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

/// Some states of a node, and the runs that move from them, in the place of those that the schedule names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub when: Vec<Relation>,
    pub movers: Vec<usize>,
}

/// `then` holds where all of `when` do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Relation>,
    pub then: Relation,
}

/// Compares a sum with 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Relation(pub Sum, pub Sign);

/// A constant plus multiples of atoms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sum(pub i64, pub Vec<(i64, Atom)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sign {
    #[serde(rename = "=0")]
    Zero,
    #[serde(rename = "!=0")]
    NotZero,
    #[serde(rename = ">=0")]
    NotNegative,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Atom {
    /// The index that a fact about arrays speaks of, and its two parts in a matrix with this many columns.
    Index,
    Row(u32),
    Column(u32),
    /// The element of this array at that index, and 1 if it is initialized.
    Element(usize, Sum),
    Defined(usize, Sum),
    /// Never negative.
    Remainder(Sum, u32),
    /// Of two numbers.
    Product(usize, usize),
    Total(Box<Total>),
    #[serde(untagged)]
    Number(usize),
}

/// The sum of the elements before `end` of an array as it was passed.
///
/// It is named by its position and range, and not as one of the node's arrays, so it means the same in every state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Total {
    pub argument: usize,
    pub range: (i64, i64),
    /// Which of the node's arrays that is. No proof depends on this.
    pub array: usize,
    pub end: Sum,
}

impl From<Relation> for Fact {
    fn from(then: Relation) -> Self {
        Self {
            when: Vec::new(),
            then,
        }
    }
}

impl Sum {
    /// The width of the first matrix that it speaks of.
    pub fn columns(&self) -> Option<u32> {
        self.1.iter().find_map(|(_, atom)| match atom {
            Atom::Row(columns) | Atom::Column(columns) => Some(*columns),
            Atom::Element(_, sum) | Atom::Defined(_, sum) | Atom::Remainder(sum, _) => {
                sum.columns()
            }
            Atom::Total(total) => total.end.columns(),
            Atom::Index | Atom::Number(_) | Atom::Product(..) => None,
        })
    }

    /// An atom that the node does not have counts as 0. That is sound, since any invariant that checks will do.
    pub fn term(&self, values: &Valuation, index: Index) -> Term {
        let element = |array: usize, place: &Self| {
            Some(values.arrays.get(array)?.element(place.term(values, index)))
        };
        let value = |atom: &Atom| match *atom {
            Atom::Index => Some(index.whole),
            Atom::Row(_) => Some(index.row),
            Atom::Column(_) => Some(index.column),
            Atom::Number(number) => values.numbers.get(number).copied(),
            Atom::Product(a, b) => Some(*values.numbers.get(a)? * *values.numbers.get(b)?),
            Atom::Total(ref total) => Some(Term::total(
                total.argument,
                total.range,
                total.end.term(values, index),
            )),
            Atom::Remainder(ref sum, modulus) => Some(
                sum.term(values, index)
                    .remainder(i128::from(modulus.max(1)).into()),
            ),
            Atom::Element(array, ref place) => Some(element(array, place)?.0),
            Atom::Defined(array, ref place) => Some(element(array, place)?.1.term()),
        };
        let parts = self
            .1
            .iter()
            .filter_map(|(factor, atom)| Some(value(atom)? * i128::from(*factor).into()));
        parts.fold(Term::from(i128::from(self.0)), |sum, part| sum + part)
    }

    /// The indices at which it looks into arrays.
    fn places(&self) -> impl Iterator<Item = &Self> {
        self.1.iter().filter_map(|(_, atom)| match atom {
            Atom::Element(_, place) | Atom::Defined(_, place) => Some(place),
            _ => None,
        })
    }
}

impl Relation {
    pub fn formula(&self, values: &Valuation, index: Index) -> Formula {
        let sum = self.0.term(values, index);
        match self.1 {
            Sign::Zero => sum.equals(0),
            Sign::NotZero => !sum.equals(0),
            Sign::NotNegative => sum.at_least(0),
        }
    }
}

impl Case {
    pub(super) fn formula(&self, values: &Valuation) -> Formula {
        Formula::all(
            self.when
                .iter()
                .map(|relation| relation.formula(values, Index::none())),
        )
    }
}

impl Fact {
    pub(super) fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.when.iter().chain([&self.then])
    }

    /// The width of the matrix whose rows and columns it speaks of.
    pub fn columns(&self) -> Option<u32> {
        self.relations().find_map(|relation| relation.0.columns())
    }

    pub fn formula(&self, values: &Valuation, index: Index) -> Formula {
        let when = self
            .when
            .iter()
            .map(|relation| relation.formula(values, index));
        Formula::all(when.chain([index.is_valid])).implies(self.then.formula(values, index))
    }
}

/// Each index at which one of `facts` looks into an array.
pub(super) fn places(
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

/// That one of `facts` is false, together with what `path` knows of the elements that they speak of.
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
    // Most facts are about what a path leaves alone.
    let given: FxHashSet<_> = known
        .iter()
        .flat_map(|formula| formula.conjuncts())
        .collect();
    let open = facts
        .iter()
        .map(|fact| fact.formula(values, index(fact)))
        .filter(|claim| !given.contains(claim) && path.evident(*claim) != Some(true));
    Formula::all(known.iter().copied().chain([!Formula::all(open)]))
}

impl Invariant {
    /// One invariant for each of its cases.
    pub(super) fn by_case(&self) -> impl Iterator<Item = Self> {
        self.cases.iter().map(|case| Self {
            facts: self.facts.clone(),
            for_all: self.for_all.clone(),
            cases: vec![case.clone()],
            ..Self::default()
        })
    }

    pub(super) fn of_numbers(&self, values: &Valuation) -> Formula {
        Formula::all(
            self.facts
                .iter()
                .map(|fact| fact.formula(values, Index::none())),
        )
    }

    pub(super) fn of_arrays(&self, values: &Valuation, index: Term) -> Formula {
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

    /// That `path` arrives with `values` that break one of `facts`, or fit none of `cases`.
    pub fn numbers_break(&self, path: &Path, values: &Valuation) -> Formula {
        let fits = self.cases.iter().map(|case| case.formula(values));
        is_broken(path, &self.facts, values, |_| Index::none())
            | !Formula::any(fits.chain([self.cases.is_empty().into()]))
    }

    /// That they break one of `for_all`.
    pub fn arrays_break(&self, path: &Path, values: &Valuation, any: AnyIndex) -> Formula {
        is_broken(path, &self.for_all, values, |fact| any.of(fact.columns()))
    }
}

impl Rank {
    /// `None` if nothing bounds it.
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

    /// That the rank falls between two nodes. Each side gives a node's rank, its variables and their values.
    /// There are finitely many ranks, so none falls for ever.
    pub(super) fn falls([before, after]: [(&[Self], &Valuation, &Valuation); 2]) -> Formula {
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
