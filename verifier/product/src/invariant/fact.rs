//! The language of invariants and of claims: comparisons of sums over a node's numbers and arrays.

use proofmark_smt::{Formula, Term};
use proofmark_symbolic::Valuation;
use serde::{Deserialize, Serialize};

use super::Index;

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
    /// The index variable of a quantified fact. `Row` and `Column` are its two parts in a matrix with this many
    /// columns.
    Index,
    Row(u32),
    Column(u32),
    /// The second index variable of a fact about two elements.
    Other,
    /// The element of this array at that index. `Defined` is 1 if that element is initialized, and otherwise 0.
    Element(usize, Sum),
    Defined(usize, Sum),
    /// The remainder of a sum by a constant, which is never negative.
    Remainder(Sum, u32),
    /// The product of two of the node's numbers.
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
    /// The index of that array among the node's arrays. No proof depends on this.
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
    /// The number of columns of the first matrix that the sum refers to.
    pub fn columns(&self) -> Option<u32> {
        self.1.iter().find_map(|(_, atom)| match atom {
            Atom::Row(columns) | Atom::Column(columns) => Some(*columns),
            Atom::Element(_, sum) | Atom::Defined(_, sum) | Atom::Remainder(sum, _) => {
                sum.columns()
            }
            Atom::Total(total) => total.end.columns(),
            Atom::Index | Atom::Other | Atom::Number(_) | Atom::Product(..) => None,
        })
    }

    /// The sum as a term. An atom that the node does not have counts as 0. That is sound, since the checker verifies
    /// whatever invariant results.
    pub fn term(&self, values: &Valuation, index: Index) -> Term {
        let element = |array: usize, place: &Self| {
            Some(values.arrays.get(array)?.element(place.term(values, index)))
        };
        let value = |atom: &Atom| match *atom {
            Atom::Index => Some(index.whole),
            Atom::Other => Some(index.other),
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

    /// Whether the atom is a part of the sum, or of an index in it.
    fn mentions(&self, atom: &Atom) -> bool {
        self.1.iter().any(|(_, own)| own == atom) || self.places().any(|it| it.mentions(atom))
    }

    /// The indices at which the sum reads arrays.
    pub(super) fn places(&self) -> impl Iterator<Item = &Self> {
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

impl Fact {
    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.when.iter().chain([&self.then])
    }

    pub fn mentions(&self, atom: &Atom) -> bool {
        self.relations().any(|relation| relation.0.mentions(atom))
    }

    /// The number of columns of the matrix that the fact ranges over.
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
