//! Mathematical integers, for code that is written once for known and for unknown values.

use std::ops::{Add, BitAnd, BitOr, Neg, Not, Sub};

/// An integer without a width. `i128` is the concrete one, and the solver's terms are the symbolic
/// one. `==` says only whether two numbers are written alike, so compare them with [`Self::equals`].
pub trait Number:
    Copy
    + PartialEq
    + From<i128>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Neg<Output = Self>
    + 'static
{
    type Condition: Condition;
    /// A number from 0 to 255, in the form in which a string holds it.
    type Byte: Copy + Into<Self> + 'static;

    fn constant(self) -> Option<i128>;
    fn equals(self, other: impl Into<Self>) -> Self::Condition;
    fn at_most(self, other: impl Into<Self>) -> Self::Condition;
    fn choose(condition: Self::Condition, then: Self, otherwise: Self) -> Self;
    /// The product. A concrete one saturates, far beyond the range of any C type.
    fn times(self, other: Self) -> Self;
    /// The quotient of a number that is not negative by a positive one, rounded down.
    fn quotient(self, divisor: Self) -> Self;
    /// The number modulo 256.
    fn low_byte(self) -> Self::Byte;
    /// The same, for a number that is known to be a byte already.
    fn into_byte(self) -> Self::Byte;

    fn below(self, other: impl Into<Self>) -> Self::Condition {
        !other.into().at_most(self)
    }

    fn within(self, (low, high): (i128, i128)) -> Self::Condition {
        Self::from(low).at_most(self) & self.at_most(high)
    }
}

/// A statement about numbers, whose truth may be unknown.
pub trait Condition:
    Copy + From<bool> + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    fn all(conditions: impl Iterator<Item = Self>) -> Self;

    fn any(conditions: impl Iterator<Item = Self>) -> Self {
        !Self::all(conditions.map(Self::not))
    }
}

impl Number for i128 {
    type Condition = bool;
    type Byte = u8;

    #[inline]
    fn constant(self) -> Option<i128> {
        Some(self)
    }

    #[inline]
    fn equals(self, other: impl Into<Self>) -> bool {
        self == other.into()
    }

    #[inline]
    fn at_most(self, other: impl Into<Self>) -> bool {
        self <= other.into()
    }

    #[inline]
    fn choose(condition: bool, then: Self, otherwise: Self) -> Self {
        if condition { then } else { otherwise }
    }

    #[inline]
    fn times(self, other: Self) -> Self {
        self.saturating_mul(other)
    }

    fn quotient(self, divisor: Self) -> Self {
        self / divisor
    }

    #[inline]
    fn low_byte(self) -> u8 {
        self as u8
    }

    #[inline]
    fn into_byte(self) -> u8 {
        self as u8
    }
}

impl Condition for bool {
    #[inline]
    fn all(mut conditions: impl Iterator<Item = Self>) -> Self {
        conditions.all(|holds| holds)
    }
}
