//! Terms over the mathematical integers, and formulas about them.
//!
//! Equal terms are one object, sums are kept in a normal form, and each term knows an interval that holds
//! it under every assignment. That decides most of a program's conditions without a solver. Nodes live as
//! long as the process, which analyses one submission.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Add, BitAnd, BitOr, Mul, Neg, Not, Sub};

use proofmark_ir::{Binary, Float, Library};
use rustc_hash::FxHashMap;

/// The least and the greatest value, where both are known.
pub type Interval = Option<(i128, i128)>;

/// Sums hold only numbers below this, so that adding two of them cannot overflow.
const LARGE: u128 = 1 << 100;
/// A total that ends this near to another is written as that one and the elements between them.
const MAX_UNFOLDED: i128 = 16;

/// An unknown function from integers to an integer in `range`. With no arguments it is a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: Name,
    pub range: Interval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// What a part of the input's grammar yields, by position in the input.
    Draw(usize),
    /// An argument of the function under test: a number, or an array's elements by index.
    Argument(usize),
    /// The length of a string argument.
    Length(usize),
    /// The sum of an array argument's elements before an index. It names their least and their greatest value.
    Total(usize, i64, i64),
    /// A number in the state at a cut.
    Number(usize),
    /// An array in the state at a cut, and whether each element has a value.
    Cells(usize),
    Defined(usize),
    /// An array in the state at a cut that has not been written.
    Unset(usize),
    /// A value about which nothing is known.
    Arbitrary(usize),
    /// What a function of the reference returns, by its arguments.
    Result(proofmark_ir::FunctionId),
    /// A decimal digit of a number, by its power of ten.
    Digit(u32),
    FloatOperation(Binary, Float),
    Math(Library),
    ToFloat(Float),
    Narrow,
    Truncate,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// Parts are sorted, are not sums, and have no coefficient 0.
    Sum(i128, Box<[(Term, i128)]>),
    /// A sum too large to be added to.
    Sealed(Term),
    Apply(Function, Box<[Term]>),
    Product(Term, Term),
    /// As in SMT-LIB: the remainder is never negative.
    Quotient(Term, Term),
    Remainder(Term, Term),
    /// Bitwise, on the low bits of both, as an unsigned number.
    And(u32, Term, Term),
    Choice(Formula, Term, Term),
    Truth(bool),
    AtMostZero(Term),
    IsZero(Term),
    Not(Formula),
    All(Box<[Formula]>),
}

pub(crate) struct Node {
    pub id: usize,
    pub shape: Shape,
    interval: Interval,
}

impl Node {
    /// The nodes that it is made of.
    pub fn below(&self) -> Vec<&'static Node> {
        match &self.shape {
            Shape::Sum(_, parts) => parts.iter().map(|(part, _)| part.0).collect(),
            Shape::Apply(_, arguments) => arguments.iter().map(|argument| argument.0).collect(),
            Shape::Product(a, b)
            | Shape::Quotient(a, b)
            | Shape::Remainder(a, b)
            | Shape::And(_, a, b) => vec![a.0, b.0],
            Shape::Choice(condition, a, b) => vec![condition.0, a.0, b.0],
            Shape::Sealed(term) | Shape::AtMostZero(term) | Shape::IsZero(term) => vec![term.0],
            Shape::Not(formula) => vec![formula.0],
            Shape::All(formulas) => formulas.iter().map(|formula| formula.0).collect(),
            Shape::Truth(_) => Vec::new(),
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.shape {
            Shape::Sum(constant, parts) if parts.is_empty() => write!(f, "{constant}"),
            Shape::Apply(function, arguments) if arguments.is_empty() => {
                write!(f, "{:?}", function.name)
            }
            shape => shape.fmt(f),
        }
    }
}

thread_local! {
    static NODES: RefCell<FxHashMap<&'static Shape, &'static Node>> = RefCell::default();
}

fn node(shape: Shape, interval: Interval) -> &'static Node {
    NODES.with_borrow_mut(|nodes| {
        nodes.get(&shape).copied().unwrap_or_else(|| {
            let node = &*Box::leak(Box::new(Node {
                id: nodes.len(),
                shape,
                interval,
            }));
            nodes.insert(&node.shape, node);
            node
        })
    })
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
        Term::new(Shape::Apply(self, arguments.into()), self.range)
    }

    pub fn variable(self) -> Term {
        self.at(&[])
    }
}

impl From<i128> for Term {
    fn from(value: i128) -> Self {
        Self::sum(value, Vec::new())
    }
}

impl Term {
    fn new(shape: Shape, interval: Interval) -> Self {
        match interval {
            Some((low, high)) if low == high && low.unsigned_abs() < LARGE => low.into(),
            _ => Self(node(shape, interval)),
        }
    }

    fn sum(constant: i128, parts: Vec<(Term, i128)>) -> Self {
        if let ([(only, 1)], 0) = (&parts[..], constant) {
            return *only;
        }
        let interval =
            parts
                .iter()
                .try_fold((constant, constant), |(low, high), &(part, factor)| {
                    let (least, greatest) =
                        product_interval(part.interval(), Some((factor, factor)))?;
                    Some((low.checked_add(least)?, high.checked_add(greatest)?))
                });
        let large = parts
            .iter()
            .map(|(_, factor)| factor)
            .chain([&constant])
            .any(|number| number.unsigned_abs() >= LARGE);
        let sum = Self(node(Shape::Sum(constant, parts.into()), interval));
        if large {
            Self(node(Shape::Sealed(sum), interval))
        } else {
            sum
        }
    }

    /// The constant and the parts of this term as a sum.
    pub fn parts(self) -> (i128, Vec<(Term, i128)>) {
        match &self.0.shape {
            Shape::Sum(constant, parts) => (*constant, parts.to_vec()),
            _ => (0, vec![(self, 1)]),
        }
    }

    pub fn constant(self) -> Option<i128> {
        match &self.0.shape {
            Shape::Sum(constant, parts) if parts.is_empty() => Some(*constant),
            _ => None,
        }
    }

    pub fn interval(self) -> Interval {
        self.0.interval
    }

    fn scaled(self, by: i128) -> Option<Self> {
        let (constant, parts) = if by == 0 {
            (0, Vec::new())
        } else {
            self.parts()
        };
        let parts = parts
            .into_iter()
            .map(|(part, factor)| Some((part, factor.checked_mul(by)?)));
        Some(Self::sum(
            constant.checked_mul(by)?,
            parts.collect::<Option<_>>()?,
        ))
    }

    /// This term over `divisor`, if each part of it is a multiple.
    pub fn divided_exactly(self, divisor: i128) -> Option<Self> {
        let (constant, parts) = self.parts();
        let exact = |number: i128| (number.checked_rem(divisor)? == 0).then(|| number / divisor);
        let parts = parts
            .into_iter()
            .map(|(part, factor)| Some((part, exact(factor)?)));
        Some(Self::sum(exact(constant)?, parts.collect::<Option<_>>()?))
    }

    /// Rounds so that the remainder is not negative. Any value if `divisor` is 0.
    pub fn quotient(self, divisor: Self) -> Self {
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
        Self::new(Shape::Quotient(self, divisor), interval)
    }

    pub fn remainder(self, divisor: Self) -> Self {
        match (self.quotient(divisor).constant(), divisor.interval()) {
            (Some(quotient), _) => self - divisor * quotient.into(),
            (None, Some((least, greatest))) if least > 0 => {
                Self::new(Shape::Remainder(self, divisor), Some((0, greatest - 1)))
            }
            (None, _) => Self::new(Shape::Remainder(self, divisor), None),
        }
    }

    /// The sum of the elements before `end` of an array argument, whose elements are the function with this range.
    /// Before a negative `end`, it is minus the sum of those from there to -1.
    pub fn total(argument: usize, (low, high): (i64, i64), end: Self) -> Self {
        // An empty range would make its laws contradict each other.
        let high = high.max(low);
        let element = Function::new(Name::Argument(argument), Some((low.into(), high.into())));
        let offset = Some(end.parts().0).filter(|offset| offset.abs() <= MAX_UNFOLDED);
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

    pub(crate) fn bitwise_and(self, other: Self, bits: u32) -> Self {
        Self::new(
            Shape::And(bits, self.min(other), self.max(other)),
            Some((0, (1 << bits) - 1)),
        )
    }

    pub fn at_most(self, other: impl Into<Self>) -> Formula {
        let difference = self - other.into();
        match difference.interval() {
            Some((low, high)) if high <= 0 || low > 0 => (high <= 0).into(),
            // A bound and its negation share one node.
            _ if difference.leads_negative() => {
                !Formula(node(Shape::AtMostZero(Self::from(1) - difference), None))
            }
            _ => Formula(node(Shape::AtMostZero(difference), None)),
        }
    }

    pub fn below(self, other: impl Into<Self>) -> Formula {
        !other.into().at_most(self)
    }

    pub fn at_least(self, other: impl Into<Self>) -> Formula {
        other.into().at_most(self)
    }

    pub fn within(self, (low, high): (i128, i128)) -> Formula {
        self.at_least(low) & self.at_most(high)
    }

    pub fn equals(self, other: impl Into<Self>) -> Formula {
        let other = other.into();
        if let (Shape::Choice(condition, then, otherwise), Some(_)) =
            (&self.0.shape, other.constant())
            && then.constant().is_some()
        {
            return *condition & then.equals(other) | !*condition & otherwise.equals(other);
        }
        let difference = self - other;
        match difference.interval() {
            Some((low, high)) if low > 0 || high < 0 || low == high => {
                ((low, high) == (0, 0)).into()
            }
            _ => Formula(node(
                Shape::IsZero(if difference.leads_negative() {
                    -difference
                } else {
                    difference
                }),
                None,
            )),
        }
    }

    fn leads_negative(self) -> bool {
        matches!(&self.0.shape, Shape::Sum(_, parts) if parts.first().is_some_and(|(_, factor)| *factor < 0))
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

    fn add(self, other: Self) -> Self {
        let ((left, mut parts), (right, more)) = (self.parts(), other.parts());
        for (part, factor) in more {
            match parts.binary_search_by_key(&part, |&(part, _)| part) {
                Ok(position) => parts[position].1 += factor,
                Err(position) => parts.insert(position, (part, factor)),
            }
        }
        parts.retain(|&(_, factor)| factor != 0);
        Self::sum(left + right, parts)
    }
}

impl Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        self.scaled(-1).expect("a sum holds no large number")
    }
}

impl Sub for Term {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(other.neg())
    }
}

impl Mul for Term {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let scaled = |term: Self, by: Self| term.scaled(by.constant()?);
        let product = || {
            Self::new(
                Shape::Product(self.min(other), self.max(other)),
                product_interval(self.interval(), other.interval()),
            )
        };
        scaled(self, other)
            .or_else(|| scaled(other, self))
            .unwrap_or_else(product)
    }
}

impl From<bool> for Formula {
    fn from(truth: bool) -> Self {
        Self(node(Shape::Truth(truth), None))
    }
}

impl Formula {
    pub fn constant(self) -> Option<bool> {
        if let Shape::Truth(truth) = self.0.shape {
            Some(truth)
        } else {
            None
        }
    }

    pub fn all(formulas: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::new();
        for formula in formulas {
            match &formula.0.shape {
                Shape::Truth(true) => {}
                Shape::Truth(false) => return formula,
                _ => parts.push(formula),
            }
        }
        parts.sort();
        parts.dedup();
        match parts[..] {
            [] => true.into(),
            [only] => only,
            _ => Self(node(Shape::All(parts.into()), None)),
        }
    }

    /// The formulas that it is the conjunction of.
    pub fn conjuncts(self) -> Vec<Self> {
        if let Shape::All(parts) = &self.0.shape {
            parts.to_vec()
        } else {
            vec![self]
        }
    }

    pub fn any(formulas: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(formulas.into_iter().map(Self::not))
    }

    pub fn implies(self, consequence: Self) -> Self {
        !self | consequence
    }

    pub fn choose(self, then: Term, otherwise: Term) -> Term {
        let interval = then
            .interval()
            .zip(otherwise.interval())
            .map(|((a, b), (c, d))| (a.min(c), b.max(d)));
        match self.constant() {
            Some(false) => otherwise,
            None if then != otherwise => Term::new(Shape::Choice(self, then, otherwise), interval),
            _ => then,
        }
    }

    /// 1 or 0.
    pub fn term(self) -> Term {
        self.choose(1.into(), 0.into())
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        match self.0.shape {
            Shape::Truth(truth) => (!truth).into(),
            Shape::Not(inner) => inner,
            _ => Self(node(Shape::Not(self), None)),
        }
    }
}

impl BitAnd for Formula {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::all([self, other])
    }
}

impl BitOr for Formula {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::any([self, other])
    }
}
