//! `long double`: the x87's 80-bit numbers, computed in software with the same rounding.

use std::cmp::Ordering;
use std::ops::Neg;

use num_bigint::BigUint;
use rustc_apfloat::ieee::{Double, Single, X87DoubleExtended as Soft};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

use crate::arith::Trap;
use crate::magnitude::Magnitude;
use crate::{Binary, Float, Int, Scalar};

/// The two fields of a `long double`, in the order that memory holds them.
#[derive(Clone, Copy, Debug)]
pub struct Extended {
    pub significand: u64,
    /// The sign and the biased exponent.
    pub high: u16,
}

const SIGN: u16 = 1 << 15;

impl Extended {
    /// The longest text that is parsed, because parsing takes more than linear time.
    pub const MAX_TEXT: usize = 1000;
    pub const ZERO: Self = Self::new(0, 0);
    pub const INFINITY: Self = Self::new(1 << 63, !SIGN);
    /// The NaN that the processor produces for an invalid operation. Its sign bit is set.
    const INVALID: Self = Self::new(3 << 62, u16::MAX);

    pub const fn new(significand: u64, high: u16) -> Self {
        Self { significand, high }
    }

    fn of(soft: Soft) -> Self {
        let bits = soft.to_bits();
        Self::new(bits as u64, (bits >> 64) as u16)
    }

    fn soft(self) -> Soft {
        Soft::from_bits(u128::from(self.high) << 64 | u128::from(self.significand))
    }

    /// A decimal number, or a hexadecimal one with its `0x`. `None` if it is malformed or too long.
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > Self::MAX_TEXT {
            return None;
        }
        text.parse().ok().map(Self::of)
    }

    /// Whether arithmetic can produce these bits: the significand's top bit is set if and only if
    /// the biased exponent is non-zero.
    pub fn is_canonical(self) -> bool {
        (self.high & !SIGN != 0) == (self.significand >> 63 == 1)
    }

    pub fn is_negative(self) -> bool {
        self.high & SIGN != 0
    }

    pub fn is_finite(self) -> bool {
        self.high & !SIGN != !SIGN
    }

    pub fn is_nan(self) -> bool {
        !self.is_finite() && self.significand << 1 != 0
    }

    /// A finite number's magnitude is its significand times 2 to this power.
    pub fn exponent(self) -> i32 {
        i32::from(self.high & !SIGN).max(1) - 16383 - 63
    }

    /// Converts from a number in the representation of [`crate::arith`]. This is always exact.
    pub fn widen(from: Scalar, bits: u64) -> Self {
        Self::of(match from {
            Scalar::Int(int) => Soft::from_i128(int.value(bits)).value,
            Scalar::Float(float) => {
                let double = Double::from_bits(float.value(bits).to_bits().into());
                double.convert(&mut false).value
            }
            Scalar::Extended | Scalar::Pointer => unreachable!("only numbers of 64 bits widen"),
        })
    }

    /// Converts to the representation of [`crate::arith`]. It traps if an integer type cannot hold
    /// the value.
    pub fn narrow(self, to: Scalar) -> Result<u64, Trap> {
        let soft = self.soft();
        match to {
            Scalar::Int(Int::Bool) => Ok((!soft.is_zero()).into()),
            Scalar::Int(int) => {
                let whole = soft.to_i128(100);
                (!whole.status.contains(Status::INVALID_OP) && int.holds(whole.value))
                    .then_some(whole.value as u64)
                    .ok_or(Trap::Overflow)
            }
            Scalar::Float(Float::F32) => {
                let single: Single = soft.convert(&mut false).value;
                Ok(single.to_bits() as u64)
            }
            Scalar::Float(Float::F64) => {
                let double: Double = soft.convert(&mut false).value;
                Ok(double.to_bits() as u64)
            }
            Scalar::Extended | Scalar::Pointer => unreachable!("it narrows to numbers of 64 bits"),
        }
    }

    pub fn binary(self, op: Binary, other: Self) -> Self {
        if let Some(nan) = [self, other].into_iter().find(|each| each.is_nan()) {
            return nan;
        }
        let (a, b) = (self.soft(), other.soft());
        let result = match op {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            _ => unreachable!("gcc rejects `{}` on floats", op.symbol()),
        };
        if result.value.is_nan() {
            Self::INVALID
        } else {
            Self::of(result.value)
        }
    }

    pub fn abs(self) -> Self {
        Self::new(self.significand, self.high & !SIGN)
    }

    pub fn floor(self) -> Self {
        Self::of(self.soft().round_to_integral(Round::TowardNegative).value)
    }

    pub fn ceil(self) -> Self {
        Self::of(self.soft().round_to_integral(Round::TowardPositive).value)
    }

    pub fn sqrt(self) -> Self {
        if self < Self::ZERO {
            return Self::INVALID;
        }
        if self == Self::ZERO || !self.is_finite() {
            return self;
        }
        // Scale the operand to 127 or 128 bits with an even exponent, so that its integer root has
        // 64 bits.
        let full = 64 + self.significand.leading_zeros() as i32;
        let shift = full - ((self.exponent() - full) & 1);
        let square = u128::from(self.significand) << shift;
        let root = square.isqrt();
        let nearest = Soft::from_u128(root + u128::from(square - root * root > root)).value;
        Self::of(nearest.scalbn((self.exponent() - shift) / 2))
    }

    /// The digits of the magnitude times 10 to the `power`, rounded to the nearest whole number, ties to even.
    fn scaled(self, power: i32) -> String {
        let factor = |twos: i32, tens: i32| {
            BigUint::from(10u8).pow(tens.max(0).unsigned_abs()) << twos.max(0)
        };
        let numerator = factor(self.exponent(), power) * self.significand;
        let denominator = factor(-self.exponent(), -power);
        let whole = &numerator / &denominator;
        let twice_the_rest = (numerator - &whole * &denominator) << 1u8;
        let up = twice_the_rest > denominator || twice_the_rest == denominator && whole.bit(0);
        (whole + u8::from(up)).to_string()
    }
}

fn with_point(digits: &str, decimals: usize) -> String {
    let mut text = format!("{digits:0>width$}", width = decimals + 1);
    if decimals > 0 {
        text.insert(text.len() - decimals, '.');
    }
    text
}

impl Magnitude for Extended {
    fn fixed(self, precision: usize) -> String {
        with_point(&self.scaled(precision as i32), precision)
    }

    fn scientific(self, precision: usize) -> (String, i32) {
        // The estimate from the binary exponent is right or one too small, and rounding may add one
        // more.
        let mut exponent = self.significand.checked_ilog2().map_or(0, |top| {
            (f64::from(top as i32 + self.exponent()) * std::f64::consts::LOG10_2).floor() as i32
        });
        loop {
            let digits = self.scaled(precision as i32 - exponent);
            if digits.len() <= precision + 1 {
                return (with_point(&digits, precision), exponent);
            }
            exponent += 1;
        }
    }
}

impl Neg for Extended {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(self.significand, self.high ^ SIGN)
    }
}

/// Compares as C does: the two zeros are equal, and NaN equals nothing.
impl PartialEq for Extended {
    fn eq(&self, other: &Self) -> bool {
        self.soft() == other.soft()
    }
}

impl PartialOrd for Extended {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.soft().partial_cmp(&other.soft())
    }
}

impl std::fmt::Display for Extended {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.soft().fmt(f)
    }
}
