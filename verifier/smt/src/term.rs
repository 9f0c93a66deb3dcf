//! Terms over the mathematical integers, and formulas about them.
//!
//! Terms are hash-consed, sums are kept in a normal form, and each term carries an interval that contains its value
//! under every assignment. That decides most of a program's conditions without a solver.

mod digits;
mod formula;
mod node;
mod number;

use std::ops::{Add, Mul, Neg, Sub};

use proofmark_ir::{Binary, Float, Library};
use smallvec::SmallVec;

pub use digits::{Digit, Table};
pub use node::{Node, TermKind, take_cost_of_long_sums};

/// The least and the greatest value, where both are known.
pub type Interval = Option<(i128, i128)>;

/// The terms of a sum, with their coefficients. Most sums have few, so looking one up needs no allocation.
type Parts = SmallVec<[(Term, i128); 6]>;

/// The constant and the coefficients of a sum stay below this magnitude, so that adding two sums cannot overflow.
const LARGE: u128 = 1 << 100;
/// A total (a prefix sum) up to `n + k` is written as the total up to `n` and the elements in between, if the constant
/// `k` is no further from 0 than this.
const MAX_UNFOLDED: i128 = 16;

/// An uninterpreted function from integers to an integer in `range`. With no arguments it is a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: Name,
    pub range: Interval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// The values that one part of the input grammar yields, by position in the input.
    Draw(usize),
    /// An argument of the function under test: a number, or an array's elements by index.
    Argument(usize),
    /// The length of a string argument.
    Length(usize),
    /// The sum of an array argument's elements before an index. The fields are the argument's position, and the least
    /// and the greatest value of an element.
    Total(usize, i64, i64),
    /// A number in the state at a cut.
    Number(usize),
    /// The elements of an array in the state at a cut. `Defined` says whether each is initialized.
    Cells(usize),
    Defined(usize),
    /// An array in the state at a cut that has not been written.
    Unset(usize),
    /// An arbitrary weight of each number. Two multisets are equal if they weigh the same whatever the weights are.
    Weight,
    /// The total weight of an array's elements between two indices. The field identifies the array.
    Weights(usize),
    /// A value about which nothing is known.
    Arbitrary(usize),
    /// The result of one of the reference's functions, as a function of its arguments.
    Result(proofmark_ir::FunctionId),
    /// A decimal digit of a number, by its power of ten.
    Digit(u32),
    FloatOperation(Binary, Float),
    Math(Library),
    ToFloat(Float),
    Narrow,
    Truncate,
    /// An operation on the real numbers that two keys stand for in exact arithmetic.
    Exact(Binary),
    ExactRoot,
    /// The greatest integer that is at most such a number.
    Floor,
    /// 1 if the first such number is less than the second, and otherwise 0.
    Below,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub(crate) &'static Node);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(pub(crate) &'static Node);

impl Function {
    pub fn new(name: Name, range: Interval) -> Self {
        Self { name, range }
    }

    pub fn at(self, arguments: &[Term]) -> Term {
        Term::new(TermKind::Apply(self, arguments.into()), self.range)
    }

    pub fn variable(self) -> Term {
        self.at(&[])
    }
}

impl From<i128> for Term {
    #[inline]
    fn from(value: i128) -> Self {
        match value.unsigned_abs() < LARGE {
            true => Self(Node::of_sum(value, &[], || Some((value, value)))),
            false => Self::sum(value, &[]),
        }
    }
}

impl Term {
    fn new(kind: TermKind, interval: Interval) -> Self {
        match interval {
            Some((low, high)) if low == high && low.unsigned_abs() < LARGE => low.into(),
            _ => Self(Node::of(kind, interval)),
        }
    }

    fn sum(constant: i128, parts: &[(Term, i128)]) -> Self {
        if let ([(only, 1)], 0) = (parts, constant) {
            return *only;
        }
        let interval = || {
            let widen = |(low, high): (i128, i128), &(part, factor): &(Term, i128)| {
                let (least, greatest) = product_interval(part.interval(), Some((factor, factor)))?;
                Some((low.checked_add(least)?, high.checked_add(greatest)?))
            };
            digits::interval(constant, parts)
                .or_else(|| parts.iter().try_fold((constant, constant), widen))
        };
        let sum = Self(Node::of_sum(constant, parts, interval));
        let is_large = |number: i128| number.unsigned_abs() >= LARGE;
        if is_large(constant) || parts.iter().any(|&(_, factor)| is_large(factor)) {
            Self(Node::of(TermKind::Sealed(sum), sum.interval()))
        } else {
            sum
        }
    }

    /// The constant and the parts of this term as a sum.
    pub fn parts(self) -> (i128, Vec<(Term, i128)>) {
        let (constant, parts) = self.as_sum();
        (constant, parts.into_vec())
    }

    /// The inverse of [`Self::parts`], for some of one term's parts in their order.
    pub fn of_parts(constant: i128, parts: &[(Term, i128)]) -> Self {
        match parts {
            [] => constant.into(),
            _ => Self::sum(constant, parts),
        }
    }

    #[inline]
    fn as_sum(self) -> (i128, Parts) {
        match &self.0.kind {
            TermKind::Sum(constant, parts) => (*constant, Parts::from_slice(parts)),
            _ => (0, Parts::from_slice(&[(self, 1)])),
        }
    }

    /// Applies `change` to the constant and to each coefficient of this term as a sum.
    fn map_numbers(self, change: impl Fn(i128) -> Option<i128>) -> Option<Self> {
        let (constant, mut parts) = self.as_sum();
        for (_, factor) in &mut parts {
            *factor = change(*factor)?;
        }
        Some(Self::sum(change(constant)?, &parts))
    }

    #[inline]
    pub fn constant(self) -> Option<i128> {
        match &self.0.kind {
            TermKind::Sum(constant, parts) if parts.is_empty() => Some(*constant),
            _ => None,
        }
    }

    pub fn node(self) -> &'static Node {
        self.0
    }

    pub fn kind(self) -> &'static TermKind {
        &self.0.kind
    }

    pub fn interval(self) -> Interval {
        self.0.interval
    }

    /// Adds `other` times `sign`, which is 1 or -1.
    #[inline]
    fn plus(self, sign: i128, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(left), Some(right)) => (left + sign * right).into(),
            (_, Some(0)) => self,
            _ => self.merge(sign, other),
        }
    }

    fn merge(self, sign: i128, other: Self) -> Self {
        let ((left, mut parts), (right, more)) = (self.as_sum(), other.as_sum());
        let signed = |number: i128| if sign < 0 { -number } else { number };
        for (part, factor) in more {
            match parts.binary_search_by_key(&part, |&(part, _)| part) {
                Ok(position) => parts[position].1 += signed(factor),
                Err(position) => parts.insert(position, (part, signed(factor))),
            }
        }
        parts.retain(|(_, factor)| *factor != 0);
        Self::sum(left + signed(right), &parts)
    }

    fn scaled(self, by: i128) -> Option<Self> {
        match by {
            0 => Some(0.into()),
            1 => Some(self),
            _ => self.map_numbers(|number| number.checked_mul(by)),
        }
    }

    /// Divides by `divisor`, if the constant and every coefficient are multiples of it.
    pub fn divided_exactly(self, divisor: i128) -> Option<Self> {
        self.map_numbers(|number| (number.checked_rem(divisor)? == 0).then(|| number / divisor))
    }

    /// Euclidean division, which rounds so that the remainder is not negative. The result is unspecified if `divisor`
    /// is 0.
    pub fn quotient(self, divisor: Self) -> Self {
        match self.split_digits(divisor) {
            Some([whole, rest]) => whole + rest.plain_quotient(divisor).tabulated(),
            None => self.plain_quotient(divisor),
        }
    }

    pub fn remainder(self, divisor: Self) -> Self {
        match self.split_digits(divisor) {
            Some([_, rest]) => rest.plain_remainder(divisor).tabulated(),
            None => self.plain_remainder(divisor),
        }
    }

    fn plain_quotient(self, divisor: Self) -> Self {
        if let Some(exact) = divisor
            .constant()
            .and_then(|divisor| self.divided_exactly(divisor))
        {
            return exact;
        }
        let interval = match (self.interval(), divisor.interval()) {
            (Some((low, high)), Some((least, greatest))) if least > 0 => Some((
                low.div_euclid(least).min(low.div_euclid(greatest)),
                high.div_euclid(least).max(high.div_euclid(greatest)),
            )),
            _ => None,
        };
        Self::new(TermKind::Quotient(self, divisor), interval)
    }

    fn plain_remainder(self, divisor: Self) -> Self {
        match (self.plain_quotient(divisor).constant(), divisor.interval()) {
            (Some(quotient), _) => self - divisor * quotient.into(),
            (None, Some((least, greatest))) if least > 0 => {
                Self::new(TermKind::Remainder(self, divisor), Some((0, greatest - 1)))
            }
            (None, _) => Self::new(TermKind::Remainder(self, divisor), None),
        }
    }

    /// The sum of the elements before `end` of an array argument whose elements lie in `low..=high`. For a negative
    /// `end`, it is minus the sum of the elements from `end` to -1.
    pub fn total(argument: usize, (low, high): (i64, i64), end: Self) -> Self {
        // With an empty range, the laws of totals would contradict each other.
        let high = high.max(low);
        let element = Function::new(Name::Argument(argument), Some((low.into(), high.into())));
        let offset = Some(end.as_sum().0).filter(|offset| offset.abs() <= MAX_UNFOLDED);
        let offset = offset.unwrap_or(0);
        let start = end - offset.into();
        let before = match start.constant() {
            Some(0) => start,
            _ => Function::new(Name::Total(argument, low, high), None).at(&[start]),
        };
        (offset.min(0)..offset.max(0)).fold(before, |total, step| {
            total + element.at(&[start + step.into()]) * offset.signum().into()
        })
    }

    /// The bitwise `and` of this many low bits of both terms, as an unsigned number.
    pub fn bitwise_and(self, other: Self, bits: u32) -> Self {
        Self::new(
            TermKind::And(bits, self.min(other), self.max(other)),
            Some((0, (1 << bits) - 1)),
        )
    }

    pub fn at_most(self, other: impl Into<Self>) -> Formula {
        let other = other.into();
        // Most comparisons are decided here, without a node for the difference.
        if let (Some((low, high)), Some((least, greatest))) = (self.interval(), other.interval())
            && (high <= least || low > greatest)
        {
            return (high <= least).into();
        }
        let difference = self - other;
        match difference.interval() {
            Some((low, high)) if high <= 0 || low > 0 => (high <= 0).into(),
            // A bound and its negation share one node.
            _ if difference.leads_negative() => !Formula(Node::of(
                TermKind::AtMostZero(Self::from(1) - difference),
                None,
            )),
            _ => Formula(Node::of(TermKind::AtMostZero(difference), None)),
        }
    }

    pub fn below(self, other: impl Into<Self>) -> Formula {
        !other.into().at_most(self)
    }

    pub fn at_least(self, other: impl Into<Self>) -> Formula {
        other.into().at_most(self)
    }

    pub fn within(self, (low, high): (i128, i128)) -> Formula {
        match self.interval() {
            Some((least, greatest)) if low <= least && greatest <= high => true.into(),
            _ => self.at_least(low) & self.at_most(high),
        }
    }

    pub fn equals(self, other: impl Into<Self>) -> Formula {
        let other = other.into();
        if let (Some(left), Some(right)) = (self.constant(), other.constant()) {
            return (left == right).into();
        }
        if let (TermKind::Choice(condition, then, otherwise), Some(_)) =
            (&self.0.kind, other.constant())
            && then.constant().is_some()
        {
            return *condition & then.equals(other) | !*condition & otherwise.equals(other);
        }
        let difference = self - other;
        match difference.interval() {
            Some((low, high)) if low > 0 || high < 0 || low == high => {
                ((low, high) == (0, 0)).into()
            }
            _ => Formula(Node::of(
                TermKind::IsZero(if difference.leads_negative() {
                    -difference
                } else {
                    difference
                }),
                None,
            )),
        }
    }

    fn leads_negative(self) -> bool {
        matches!(&self.0.kind, TermKind::Sum(_, parts) if parts.first().is_some_and(|(_, factor)| *factor < 0))
    }
}

fn product_interval(left: Interval, right: Interval) -> Interval {
    let ((a, b), (c, d)) = (left?, right?);
    let corners = [
        a.checked_mul(c)?,
        a.checked_mul(d)?,
        b.checked_mul(c)?,
        b.checked_mul(d)?,
    ];
    Some((*corners.iter().min()?, *corners.iter().max()?))
}

impl Add for Term {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.plus(1, other)
    }
}

impl Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        match self.constant() {
            Some(constant) => (-constant).into(),
            None => self
                .map_numbers(i128::checked_neg)
                .expect("a sum holds no large number"),
        }
    }
}

impl Sub for Term {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.plus(-1, other)
    }
}

impl Mul for Term {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let scaled = |term: Self, by: Self| term.scaled(by.constant()?);
        let product = || {
            Self::new(
                TermKind::Product(self.min(other), self.max(other)),
                product_interval(self.interval(), other.interval()),
            )
        };
        scaled(self, other)
            .or_else(|| scaled(other, self))
            .unwrap_or_else(product)
    }
}
