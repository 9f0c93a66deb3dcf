//! Terms and formulas as the symbolic form of the IR's [`Number`] and [`Condition`].

use proofmark_ir::{Condition, Number};

use super::{Formula, Term};

impl Number for Term {
    type Condition = Formula;
    type Byte = Self;

    fn constant(self) -> Option<i128> {
        Term::constant(self)
    }

    fn equals(self, other: impl Into<Self>) -> Formula {
        Term::equals(self, other)
    }

    fn at_most(self, other: impl Into<Self>) -> Formula {
        Term::at_most(self, other)
    }

    fn choose(condition: Formula, then: Self, otherwise: Self) -> Self {
        condition.choose(then, otherwise)
    }

    fn times(self, other: Self) -> Self {
        self * other
    }

    fn quotient(self, divisor: Self) -> Self {
        Term::quotient(self, divisor)
    }

    fn low_byte(self) -> Self {
        self.remainder(256.into())
    }

    fn into_byte(self) -> Self {
        self
    }
}

impl Condition for Formula {
    fn all(conditions: impl Iterator<Item = Self>) -> Self {
        Formula::all(conditions)
    }
}
