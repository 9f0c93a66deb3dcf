//! Real numbers, each represented as a 113-bit float with a bound on its error (ball arithmetic).
//!
//! Wider floats alone would not be enough, since decimal fractions such as 0.1 are inexact in every
//! binary format. With the error known, two numbers that cannot be told apart count as equal, and a
//! number that may be an integer counts as one.

use std::cmp::Ordering;
use std::ops::Neg;

use proofmark_ir::{Binary, Extended, Float};
use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status, StatusAnd};

/// The relative error of one operation here.
const EPSILON: f64 = f64::EPSILON / (1u64 << 60) as f64;
/// How many units in the last place a folded constant, or a function of the C library, may be off.
const ULPS: f64 = 4.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Real {
    center: Quad,
    /// The true value lies within this distance of the center.
    radius: f64,
}

/// One end of the range in which a number's true value lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Low,
    High,
}

fn widen(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into())
        .convert(&mut false)
        .value
}

fn narrow(value: Quad) -> f64 {
    let double: Double = value.convert(&mut false).value;
    f64::from_bits(double.to_bits() as u64)
}

impl Real {
    fn new(center: Quad, radius: f64) -> Self {
        let radius = if center.is_finite() { radius } else { 0.0 };
        Self { center, radius }
    }

    /// The result of an operation, whose error is that `inherited` from the operands plus its own
    /// rounding error.
    fn rounded(result: StatusAnd<Quad>, inherited: f64) -> Self {
        let own = match result.status.contains(Status::INEXACT) {
            true => narrow(result.value).abs() * EPSILON,
            false => 0.0,
        };
        Self::new(result.value, inherited + own)
    }

    pub fn integer(value: i128) -> Self {
        Self::rounded(Quad::from_i128(value), 0.0)
    }

    pub fn exactly(value: f64) -> Self {
        Self::new(widen(value), 0.0)
    }

    pub fn parse(decimal: &str) -> Option<Self> {
        let parsed = Quad::from_str_r(decimal, Round::NearestTiesToEven).ok()?;
        Some(Self::rounded(parsed, 0.0))
    }

    /// The real number that a constant or an argument stands for. A value with few digits, such as
    /// 0.1, is taken as written. Any other, such as `M_PI` or a folded `5.0 / 9`, is known only to
    /// its type's precision.
    pub fn meant_by(ty: Float, value: f64) -> Self {
        // A `double` whose low bits are all zero was computed from a `float`.
        let is_single = ty == Float::F32 || value.to_bits().trailing_zeros() >= 24;
        let (text, few_digits, significand) = match ty {
            Float::F32 => (format!("{:e}", value as f32), 5, 24),
            Float::F64 => (format!("{value:e}"), 12, 53),
        };
        let mantissa = text.bytes().take_while(|&byte| byte != b'e');
        if !value.is_finite() {
            Self::exactly(value)
        } else if mantissa.filter(u8::is_ascii_digit).count() <= few_digits {
            Self::parse(&text).unwrap_or(Self::exactly(value))
        } else if value.fract() == 0.0 && value.abs() <= 2f64.powi(significand) {
            Self::exactly(value)
        } else {
            let epsilon = match is_single {
                true => f32::EPSILON.into(),
                false => f64::EPSILON,
            };
            Self::new(widen(value), value.abs() * epsilon * ULPS)
        }
    }

    pub fn nearest(self) -> f64 {
        narrow(self.center)
    }

    pub fn radius(self) -> f64 {
        self.radius
    }

    fn may_be_zero(self) -> bool {
        self.center.abs() <= widen(self.radius)
    }

    pub fn abs(self) -> Self {
        Self::new(self.center.abs(), self.radius)
    }

    pub fn binary(self, op: Binary, other: Self) -> Self {
        let (left, right) = (self.nearest().abs(), other.nearest().abs());
        match op {
            Binary::Add => Self::rounded(self.center + other.center, self.radius + other.radius),
            Binary::Subtract => self.binary(Binary::Add, -other),
            Binary::Multiply => Self::rounded(
                self.center * other.center,
                (left + self.radius) * other.radius + right * self.radius,
            ),
            Binary::Divide if other.may_be_zero() && self.may_be_zero() => Self::exactly(f64::NAN),
            Binary::Divide if other.may_be_zero() => Self::rounded(self.center / Quad::ZERO, 0.0),
            Binary::Divide => Self::rounded(
                self.center / other.center,
                (self.radius + left / right * other.radius) / (right - other.radius),
            ),
            _ => unreachable!("gcc rejects `{}` on floats", op.symbol()),
        }
    }

    /// Compares two numbers. They count as equal if their intervals overlap.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match self.binary(Binary::Subtract, other).may_be_zero() {
            true => Some(Ordering::Equal),
            false => self.center.partial_cmp(&other.center),
        }
    }

    /// Rounds the center to an integer, ignoring the radius.
    pub fn to_whole(self, round: Round) -> Self {
        Self::new(self.center.round_to_integral(round).value, 0.0)
    }

    /// `None` unless it is finite and fits.
    pub fn to_i128(self) -> Option<i128> {
        let whole = self.center.to_i128(128);
        (!whole.status.contains(Status::INVALID_OP)).then_some(whole.value)
    }

    pub fn sqrt(self) -> Self {
        if self.may_be_zero() {
            return Self::new(Quad::ZERO, (2.0 * self.radius).sqrt());
        }
        let estimate = self.nearest().sqrt();
        if !estimate.is_normal() {
            return Self::exactly(estimate);
        }
        // Each step of Newton's method doubles the correct digits.
        let step = |root: Quad| (root + (self.center / root).value).value.scalbn(-1);
        let radius = self.radius / estimate + estimate * EPSILON * ULPS;
        Self::new(step(step(widen(estimate))), radius)
    }

    pub fn power(self, exponent: i32) -> Self {
        let (mut result, mut square) = (Self::integer(1), self);
        for bit in 0..u32::BITS - exponent.unsigned_abs().leading_zeros() {
            if exponent.unsigned_abs() >> bit & 1 == 1 {
                result = result.binary(Binary::Multiply, square);
            }
            square = square.binary(Binary::Multiply, square);
        }
        match exponent < 0 {
            true => Self::integer(1).binary(Binary::Divide, result),
            false => result,
        }
    }

    /// Applies a function that is only available in `double`, from the C library. Its values at the
    /// ends of both intervals give the error. If the center is just outside the function's domain,
    /// as it may be in `acos(1)`, an end that is inside is used instead.
    pub fn through(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let points = |real: Self| match real.nearest() {
            value if real.radius == 0.0 && widen(value) == real.center => [value; 3],
            value => [
                value,
                (value - real.radius).next_down(),
                (value + real.radius).next_up(),
            ],
        };
        let values = points(self).map(|left| points(other).map(|right| function(left, right)));
        let mut defined = values.into_iter().flatten().filter(|value| !value.is_nan());
        let center = defined.next().unwrap_or(f64::NAN);
        let spread = defined.fold(0.0, |most, value| f64::max(most, (value - center).abs()));
        Self::new(widen(center), spread + center.abs() * f64::EPSILON * ULPS)
    }

    /// A value just beyond this end of the interval, so that a tie such as 0.125 prints as 0.12 at
    /// one end and as 0.13 at the other.
    pub fn end(self, end: End) -> Extended {
        let moved = match end {
            _ if self.center.is_nan() => Quad::NAN,
            _ if !self.center.is_finite() => self.center,
            End::Low => (self.center - self.margin()).value,
            End::High => (self.center + self.margin()).value,
        };
        let narrowed: X87DoubleExtended = moved.convert(&mut false).value;
        Extended::new(narrowed.to_bits() as u64, (narrowed.to_bits() >> 64) as u16)
    }

    fn margin(self) -> Quad {
        (widen(self.radius) + self.center.abs().scalbn(-62)).value
    }
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.center, self.radius)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn real(text: &str) -> Real {
        Real::parse(text).unwrap()
    }

    #[track_caller]
    fn assert_equal(left: Real, right: Real) {
        assert_eq!(left.compare(right), Some(Ordering::Equal));
    }

    #[test]
    fn identities_of_the_reals_hold_and_small_differences_show() {
        let tiny = real("1e-25");
        for (a, b) in (1..40).flat_map(|a| (1..40).step_by(3).map(move |b| (a, b))) {
            let [x, y, sum] = [a, b, a + b].map(|tenths| real(&format!("{tenths}e-1")));
            assert_equal(x.binary(Binary::Add, y), sum);
            assert_equal(x.binary(Binary::Divide, y).binary(Binary::Multiply, y), x);
            assert_equal(x.sqrt().power(2), x);
            assert_equal(x.power(-3).binary(Binary::Multiply, x.power(4)), x);
            assert_equal(x.through(x, |x, _| x.ln()).through(x, |x, _| x.exp()), x);
            let nudged = x.sqrt().power(2).binary(Binary::Add, tiny);
            assert_eq!(nudged.compare(x), Some(Ordering::Greater));
        }
    }

    #[test]
    fn a_constant_is_the_number_that_was_written() {
        assert_equal(Real::meant_by(Float::F32, 0.1f32.into()), real("0.1"));
        assert_equal(Real::meant_by(Float::F64, 0.1f32.into()), real("0.1"));
        assert_equal(
            Real::meant_by(Float::F32, 299_792_458f32.into()),
            real("299792458"),
        );
        let ninths = real("5").binary(Binary::Divide, real("9"));
        assert_equal(Real::meant_by(Float::F64, 5.0 / 9.0), ninths);
        let near = Real::meant_by(Float::F64, 0.555556);
        assert_eq!(near.compare(ninths), Some(Ordering::Greater));
    }
}
