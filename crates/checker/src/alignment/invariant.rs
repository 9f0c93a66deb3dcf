//! What an alignment's certificate holds.

use std::collections::BTreeMap;

use proofmark_symbolic::{Formula, Pauses, Spacing, Term, Valuation};
use serde::{Deserialize, Serialize};

/// How two programs take turns, and what holds whenever both pause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alignment {
    pub spacing: Spacing,
    pub schedule: Schedule,
    /// By [`crate::Node::name`].
    pub invariants: BTreeMap<String, Invariant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub pauses: Pauses,
    /// Whether a program that has printed more than the other waits for it.
    pub follows_output: bool,
    /// The extra turns that the reference and the submission take at the start.
    pub head_start: [u8; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invariant {
    /// About the node's numbers.
    pub facts: Vec<Fact>,
    /// About its arrays, for every index from 0 on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_all: Vec<Fact>,
    /// Why a loop that the submission runs alone ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<Rank>,
}

/// A number of the node that moves one way in every round. Its type bounds it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    Rises(usize),
    Falls(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Fact {
    Holds(Relation),
    If { when: Relation, then: Relation },
}

/// Compares a constant plus multiples of atoms with 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relation(pub i64, pub Vec<(i64, Atom)>, pub Sign);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sign {
    #[serde(rename = "=0")]
    Zero,
    #[serde(rename = "!=0")]
    NotZero,
    #[serde(rename = ">=0")]
    NotNegative,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Atom {
    /// The index that a fact about arrays speaks of.
    Index,
    /// The element of this array at that index, and 1 if it is initialized.
    Element(usize),
    Defined(usize),
    #[serde(untagged)]
    Number(usize),
}

impl Relation {
    /// An atom that the node does not have counts as 0. That is sound, since any invariant that checks will do.
    fn formula(&self, values: &Valuation, index: Term) -> Formula {
        let value = |atom| match atom {
            Atom::Index => Some(index),
            Atom::Number(number) => values.numbers.get(number).copied(),
            Atom::Element(array) => values.arrays.get(array).map(|array| array.element(index).0),
            Atom::Defined(array) => values
                .arrays
                .get(array)
                .map(|array| array.element(index).1.term()),
        };
        let parts = self
            .1
            .iter()
            .filter_map(|&(factor, atom)| Some(value(atom)? * i128::from(factor).into()));
        let sum = parts.fold(Term::from(i128::from(self.0)), |sum, part| sum + part);
        match self.2 {
            Sign::Zero => sum.equals(0),
            Sign::NotZero => !sum.equals(0),
            Sign::NotNegative => sum.at_least(0),
        }
    }
}

impl Fact {
    pub fn formula(&self, values: &Valuation, index: Term) -> Formula {
        match self {
            Self::Holds(relation) => relation.formula(values, index),
            Self::If { when, then } => when
                .formula(values, index)
                .implies(then.formula(values, index)),
        }
    }
}

impl Invariant {
    pub fn of_numbers(&self, values: &Valuation) -> Formula {
        Formula::all(self.facts.iter().map(|fact| fact.formula(values, 0.into())))
    }

    pub fn of_arrays(&self, values: &Valuation, index: Term) -> Formula {
        index.at_least(0).implies(Formula::all(
            self.for_all.iter().map(|fact| fact.formula(values, index)),
        ))
    }
}

impl Rank {
    /// That a round which leads from `before` to `after` makes progress.
    pub fn progress(self, before: &Valuation, after: &Valuation) -> Formula {
        let (Self::Rises(number) | Self::Falls(number)) = self;
        match (
            before.numbers.get(number).zip(after.numbers.get(number)),
            self,
        ) {
            (Some((before, _)), _) if before.interval().is_none() => false.into(),
            (Some((before, after)), Self::Rises(_)) => before.below(*after),
            (Some((before, after)), Self::Falls(_)) => after.below(*before),
            (None, _) => false.into(),
        }
    }
}
