//! The language's values and their exact arithmetic.

use std::cmp::Ordering;

use num_traits::{Pow, ToPrimitive, Zero};

use crate::error::{Stop, fault};
use crate::syntax::{BigInt, BigRational, Expr, Operator};
use crate::work::Work;

/// The most digits in a written number, and the largest exponent.
pub(crate) const MAX_DIGITS: usize = 10_000;
/// This is enough for any number that can be written.
const MAX_BITS: u64 = 70_000;

/// The derived `Ord` is only for map keys. [`Value::compare`] is the language's ordering.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value {
    Integer(BigInt),
    Float(BigRational),
    String(Vec<u8>),
}

impl Value {
    pub fn of_constant(expr: &Expr) -> Option<Self> {
        match expr {
            Expr::Integer(number) => Some(Self::Integer(number.clone())),
            Expr::Float(number) => Some(Self::Float(number.clone())),
            Expr::String(bytes) => Some(Self::String(bytes.clone())),
            _ => None,
        }
    }

    pub fn into_constant(self) -> Expr {
        match self {
            Self::Integer(number) => Expr::Integer(number),
            Self::Float(number) => Expr::Float(number),
            Self::String(bytes) => Expr::String(bytes),
        }
    }

    pub fn integer(self) -> Result<BigInt, Stop> {
        match self {
            Self::Integer(number) => Ok(number),
            Self::Float(_) => {
                fault("expected an integer, found a float; write `10^9` rather than `1e9`")
            }
            Self::String(_) => fault("expected an integer, found a string"),
        }
    }

    pub fn number(self) -> Result<BigRational, Stop> {
        match self {
            Self::Integer(number) => Ok(number.into()),
            Self::Float(number) => Ok(number),
            Self::String(_) => fault("expected a number, found a string"),
        }
    }

    pub fn string(self) -> Result<Vec<u8>, Stop> {
        match self {
            Self::String(bytes) => Ok(bytes),
            _ => fault("expected a string, found a number; put it in double quotes"),
        }
    }

    /// A canonical form, in which equal values such as `2` and `2.0` are identical.
    pub fn key(&self) -> Self {
        match self {
            Self::Float(number) if number.is_integer() => Self::Integer(number.to_integer()),
            _ => self.clone(),
        }
    }

    fn bits(&self) -> u64 {
        match self {
            Self::Integer(number) => number.bits(),
            Self::Float(number) => number.numer().bits().max(number.denom().bits()),
            Self::String(_) => 0,
        }
    }

    /// The cost in steps of one operation on this value.
    pub fn cost(&self) -> usize {
        let words = self.bits() as usize / 64;
        match self {
            Self::Integer(_) => 1 + words + words * words / 32,
            Self::Float(_) => 4 + 8 * words + 4 * words * words,
            Self::String(bytes) => 1 + bytes.len() / 8,
        }
    }

    pub fn compare(self, other: Self) -> Result<Ordering, Stop> {
        Ok(match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => left.cmp(&right),
            (Self::String(left), Self::String(right)) => left.cmp(&right),
            (left, right) => order(&left.number()?, &right.number()?),
        })
    }

    pub fn negated(self) -> Result<Self, Stop> {
        Ok(match self {
            Self::Integer(number) => Self::Integer(-number),
            other => Self::Float(-other.number()?),
        })
    }

    pub fn apply(self, operator: Operator, right: Self, work: &mut Work) -> Result<Self, Stop> {
        let result = match (operator, self, right) {
            (Operator::Divide | Operator::Remainder, _, right)
                if right.key() == Self::Integer(BigInt::ZERO) =>
            {
                return fault("division by zero");
            }
            (Operator::Power, base, exponent) => base.power(&exponent.integer()?)?,
            (Operator::Remainder, left, right) => Self::Integer(left.integer()? % right.integer()?),
            (Operator::Add, Self::Integer(left), Self::Integer(right)) => {
                Self::Integer(left + right)
            }
            (Operator::Subtract, Self::Integer(left), Self::Integer(right)) => {
                Self::Integer(left - right)
            }
            (Operator::Multiply, Self::Integer(left), Self::Integer(right)) => {
                Self::Integer(left * right)
            }
            (Operator::Divide, Self::Integer(left), Self::Integer(right)) => {
                Self::Integer(left / right)
            }
            (Operator::Add, left, right) => Self::Float(left.number()? + right.number()?),
            (Operator::Subtract, left, right) => Self::Float(left.number()? - right.number()?),
            (Operator::Multiply, left, right) => Self::Float(left.number()? * right.number()?),
            (Operator::Divide, left, right) => Self::Float(left.number()? / right.number()?),
        };
        if result.bits() > MAX_BITS {
            return too_large();
        }
        work.spend(result.cost())?;
        Ok(result)
    }

    fn power(self, exponent: &BigInt) -> Result<Self, Stop> {
        let Some(exponent) = exponent.to_u64() else {
            return fault(
                "an exponent must be from 0 to 2^64 - 1; for a negative one, divide: `1.0 / 10^6`",
            );
        };
        if self.bits().saturating_sub(1).saturating_mul(exponent) > MAX_BITS {
            return too_large();
        }
        Ok(match self {
            Self::Integer(base) => Self::Integer(Pow::pow(base, exponent)),
            base => Self::Float(Pow::pow(base.number()?, exponent)),
        })
    }
}

fn too_large<T>() -> Result<T, Stop> {
    fault(format!(
        "this number needs more than {MAX_BITS} bits; use a smaller one"
    ))
}

/// Compares by cross-multiplying, because `BigRational`'s own comparison recurses to a depth that
/// grows with the length of the numbers.
pub(crate) fn order(left: &BigRational, right: &BigRational) -> Ordering {
    (left.numer() * right.denom()).cmp(&(right.numer() * left.denom()))
}

pub(crate) fn power_of_ten(exponent: usize) -> BigInt {
    Pow::pow(BigInt::from(10), exponent)
}

/// The value of `whole.fraction` * 10^`exponent`, where each part is given as text.
pub(crate) fn decimal(whole: &[u8], fraction: &[u8], exponent: &[u8]) -> Result<BigRational, Stop> {
    let too_long = || {
        fault(format!(
            "a number may have {MAX_DIGITS} digits and an exponent as large; use a shorter one"
        ))
    };
    if whole.len() + fraction.len() + exponent.len() > MAX_DIGITS {
        return too_long();
    }
    let digits = BigInt::parse_bytes(&[whole, fraction].concat(), 10).unwrap_or_default();
    if digits.is_zero() {
        return Ok(BigRational::zero());
    }
    let exponent = BigInt::parse_bytes(exponent, 10).unwrap_or_default();
    let Some(exponent) = exponent
        .to_isize()
        .filter(|exponent| exponent.unsigned_abs() <= MAX_DIGITS)
    else {
        return too_long();
    };
    let shift = exponent - fraction.len() as isize;
    let scale = power_of_ten(shift.unsigned_abs());
    Ok(if shift < 0 {
        BigRational::new(digits, scale)
    } else {
        (digits * scale).into()
    })
}
