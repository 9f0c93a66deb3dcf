//! The language of predicates: linear comparisons over variables and the elements of arguments. A
//! variable is identified by its origin, so one predicate serves every node that has its variables.

use std::collections::BTreeMap;

use proofmark_product::{Atom, Index, Relation, Sign, Sum};
use proofmark_smt::{Comparison, Formula, Model, Term};
use proofmark_symbolic::{Cut, Origin, Role, Valuation};

/// A literal with larger numbers is dropped. That excludes the ranges of types, and keeps products
/// from overflowing.
const MAX_FACTOR: i128 = 1 << 12;
const MAX_CONSTANT: i128 = (1 << 31) - (1 << 20);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part {
    Number(Origin),
    /// An element of an array that all runs share and none changes.
    Element(Origin, Linear),
    /// A term that the language cannot express. It exists only to be eliminated, as does `Earlier`,
    /// which is a variable's value before a step.
    Other(Term),
    Earlier(Box<Part>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Linear {
    pub constant: i128,
    /// Each part with its coefficient, which is never 0.
    pub parts: BTreeMap<Part, i128>,
}

/// A comparison of a linear expression with 0, in lowest terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Literal(pub Linear, pub Sign);

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

pub(super) fn position(cut: &Cut, origin: Origin) -> Option<usize> {
    cut.position(origin)
        .filter(|_| origin.role != Role::Pending)
}

impl Part {
    pub fn is_expressible(&self) -> bool {
        match self {
            Self::Number(_) => true,
            Self::Element(_, index) => index.parts.keys().all(Self::is_expressible),
            Self::Other(_) | Self::Earlier(_) => false,
        }
    }

    fn atom(&self, cut: &Cut) -> Option<Atom> {
        match self {
            Self::Number(origin) => position(cut, *origin).map(Atom::Number),
            Self::Element(origin, index) => {
                let array = cut
                    .extents
                    .iter()
                    .position(|extent| extent.origin == *origin)?;
                Some(Atom::Element(array, index.sum(cut)?))
            }
            Self::Other(_) | Self::Earlier(_) => None,
        }
    }

    /// The part's value under `values`.
    pub fn term(&self, cut: &Cut, values: &Valuation) -> Option<Term> {
        Some(Sum(0, vec![(1, self.atom(cut)?)]).term(values, Index::none()))
    }
}

impl Linear {
    pub fn new(constant: i128, parts: impl IntoIterator<Item = (Part, i128)>) -> Self {
        let mut linear = Self {
            constant,
            ..Self::default()
        };
        for (part, factor) in parts {
            let sum = linear.parts.entry(part).or_default();
            *sum = sum.saturating_add(factor);
        }
        linear.parts.retain(|_, factor| *factor != 0);
        linear
    }

    /// `factors[0] * self + factors[1] * other`.
    pub fn combined(&self, other: &Self, factors: [i128; 2]) -> Self {
        let scaled = [self, other].into_iter().zip(factors);
        let constant = scaled
            .clone()
            .map(|(own, by)| own.constant.saturating_mul(by))
            .fold(0, i128::saturating_add);
        let parts = scaled.flat_map(|(own, by)| {
            own.parts
                .iter()
                .map(move |(part, factor)| (part.clone(), factor.saturating_mul(by)))
        });
        Self::new(constant, parts)
    }

    /// Substitutes an expression for each part.
    pub fn mapped(&self, mut replace: impl FnMut(&Part) -> Self) -> Self {
        let start = Self::new(self.constant, []);
        self.parts.iter().fold(start, |sum, (part, &factor)| {
            sum.combined(&replace(part), [1, factor])
        })
    }

    fn sum(&self, cut: &Cut) -> Option<Sum> {
        let parts = self
            .parts
            .iter()
            .map(|(part, &factor)| Some((factor.try_into().ok()?, part.atom(cut)?)));
        Some(Sum(
            self.constant.try_into().ok()?,
            parts.collect::<Option<_>>()?,
        ))
    }
}

impl From<Part> for Linear {
    fn from(part: Part) -> Self {
        Self::new(0, [(part, 1)])
    }
}

impl Literal {
    /// Normalises the comparison. Returns `None` if it is constant, or if its numbers are too
    /// large.
    pub fn new(mut linear: Linear, sign: Sign) -> Option<Self> {
        let first = *linear.parts.values().next()?;
        let mut divisor = linear
            .parts
            .values()
            .fold(0, |divisor, &factor| gcd(divisor, factor.max(-i128::MAX)));
        if sign != Sign::NotNegative {
            divisor = gcd(divisor, linear.constant.max(-i128::MAX)) * first.signum();
        }
        linear
            .parts
            .values_mut()
            .for_each(|factor| *factor /= divisor);
        linear.constant = linear.constant.div_euclid(divisor);
        let is_small = (-MAX_CONSTANT..MAX_CONSTANT).contains(&linear.constant)
            && linear
                .parts
                .values()
                .all(|factor| (-MAX_FACTOR..MAX_FACTOR).contains(factor));
        is_small.then_some(Self(linear, sign))
    }

    pub fn negated(&self) -> Self {
        match self.1 {
            Sign::Zero => Self(self.0.clone(), Sign::NotZero),
            Sign::NotZero => Self(self.0.clone(), Sign::Zero),
            Sign::NotNegative => Self(
                self.0.combined(&Linear::new(1, []), [-1, -1]),
                Sign::NotNegative,
            ),
        }
    }

    /// The literal as a relation over a node's variables, or `None` if the node lacks one of them.
    pub fn relation(&self, cut: &Cut) -> Option<Relation> {
        Some(Relation(self.0.sum(cut)?, self.1))
    }

    /// The literal as a formula. Pass `cut.values` to describe the state that was cut, or
    /// `cut.variables` to describe any state of the node.
    pub fn formula(&self, cut: &Cut, values: &Valuation) -> Option<Formula> {
        Some(self.relation(cut)?.formula(values, Index::none()))
    }
}

/// Turns terms over a node's variables into the language.
pub(super) struct Translation<'a, 'm> {
    cut: &'a Cut,
    /// If there is a model, it decides each if-then-else, whose condition is then added to
    /// `literals`.
    model: Option<Model<'m>>,
    pub literals: Vec<Literal>,
}

impl<'a, 'm> Translation<'a, 'm> {
    pub fn new(cut: &'a Cut, model: Option<Model<'m>>) -> Self {
        Self {
            cut,
            model,
            literals: Vec::new(),
        }
    }

    pub fn add(&mut self, formula: Formula) {
        for comparison in formula.comparisons(self.model.as_mut()) {
            let (term, sign) = match comparison {
                Comparison::Zero(term) => (term, Sign::Zero),
                Comparison::NotZero(term) => (term, Sign::NotZero),
                Comparison::NotNegative(term) => (term, Sign::NotNegative),
            };
            let literal = Literal::new(self.linear(term), sign);
            self.literals
                .extend(literal.filter(|literal| !self.literals.contains(literal)));
        }
    }

    pub fn linear(&mut self, term: Term) -> Linear {
        let (constant, parts) = term.parts();
        let start = Linear::new(constant, []);
        parts.into_iter().fold(start, |sum, (part, factor)| {
            sum.combined(&self.part(part), [1, factor])
        })
    }

    fn part(&mut self, term: Term) -> Linear {
        let Cut {
            variables,
            origins,
            extents,
            ..
        } = self.cut;
        let mut numbers = variables.numbers.iter().zip(origins);
        if let Some((_, origin)) =
            numbers.find(|(number, origin)| **number == term && origin.role != Role::Pending)
        {
            return Part::Number(*origin).into();
        }
        if let Some(((condition, [then, otherwise]), model)) =
            term.choice().zip(self.model.as_mut())
        {
            let (condition, chosen) = if model.holds(condition) {
                (condition, then)
            } else {
                (!condition, otherwise)
            };
            self.add(condition);
            return self.linear(chosen);
        }
        let element = term.argument().and_then(|index| {
            let mut arrays = variables.arrays.iter().zip(extents);
            let (_, extent) = arrays.find(|(array, extent)| {
                extent.origin.owner.is_none() && array.element(index).0 == term
            })?;
            Some(Part::Element(extent.origin, self.linear(index)))
        });
        element.unwrap_or(Part::Other(term)).into()
    }
}
