//! Runs a program as if its floats were real numbers. This distinguishes rounding errors from bugs,
//! and no proof rests on it.
//!
//! A computed float is NaN-boxed: its payload is an index into a table of [`Real`]s, so memory,
//! calls and copies work unchanged. Beside each real, the table keeps the float that the binary
//! would have had on the same path, which shows where rounding flips a branch.

use std::cmp::Ordering;

use proofmark_ir::format::Spec;
use proofmark_ir::{At, Binary, Comparison, Extended, Float, Int, Math1, Math2, Scalar, arith};
use proofmark_libc::math;
use rustc_apfloat::Round;

use crate::real::{End, Real};
use crate::state::exact::{Decisions, Exact, Number, PAYLOAD, precision, tag};
use crate::value::Value;
use crate::{Ending, Machine, Step};

/// The cost in steps of one software operation.
const COST: u64 = 20;
/// Two numbers are close if they differ by at most this fraction of the larger magnitude, or of 1
/// if both are smaller.
const CLOSE: f64 = 1e-4;

/// These methods expect initialized operands.
impl Machine<'_> {
    /// Makes the run compute with real numbers instead of floats. Each number is printed or
    /// returned as the given `end` of its error interval.
    pub fn in_exact_arithmetic(mut self, end: End) -> Self {
        self.exact = Some(Box::new(Exact {
            end,
            numbers: Vec::new(),
            decisions: Decisions::default(),
        }));
        self
    }

    #[inline]
    pub(crate) fn is_exact(&self, ty: Scalar) -> bool {
        self.exact.is_some() && matches!(ty, Scalar::Float(_) | Scalar::Extended)
    }

    fn table(&mut self) -> &mut Exact {
        self.exact.as_mut().expect("the run is in exact arithmetic")
    }

    fn keep(&mut self, ty: Scalar, real: Real, float: f64) -> Step<Value> {
        self.spend(COST)?;
        let (table, float) = (self.table(), precision(ty).value(precision(ty).bits(float)));
        let position = table.numbers.len() as u64;
        if position > PAYLOAD {
            return Err(Box::new(Ending::Exhausted));
        }
        // Only one of the two may be NaN or infinite, as for the root of a zero that rounding made
        // negative, or a division by a zero that rounding made positive.
        let value = real.nearest();
        table.decisions.flipped |=
            float.is_nan() != value.is_nan() || float.is_finite() && !value.is_finite();
        table.numbers.push(Number { real, float });
        Ok(match ty {
            Scalar::Extended => Extended::new(tag(ty) | position, Extended::INFINITY.high).into(),
            _ => Value::of(tag(ty) | position),
        })
    }

    /// Compares two reals. Ends the run as unsupported if their errors are too large to call them
    /// equal.
    fn real_order(&mut self, left: Real, right: Real, at: At) -> Step<Option<Ordering>> {
        let (a, b, order) = (left.nearest(), right.nearest(), left.compare(right));
        let margin = CLOSE * a.abs().max(b.abs()).max(1.0);
        self.table().decisions.close |= (a - b).abs() <= margin;
        if order == Some(Ordering::Equal) && left.radius() + right.radius() > margin {
            return Err(
                self.unsupported("a comparison of numbers that have lost their precision", at)
            );
        }
        Ok(order)
    }

    fn whole(&mut self, number: Number, round: Round, at: At) -> Step<Real> {
        let nearest = number.real.to_whole(Round::NearestTiesToEven);
        let whole = match self.real_order(number.real, nearest, at)? {
            Some(Ordering::Equal) => nearest,
            _ => number.real.to_whole(round),
        };
        let with_floats = Real::exactly(number.float).to_whole(round);
        // A difference above 1 comes from the number's own error, and not from this rounding.
        self.table().decisions.flipped |= (whole.nearest() - with_floats.nearest()).abs() == 1.0;
        Ok(whole)
    }

    #[cold]
    pub(crate) fn exact_input(&mut self, ty: Scalar, read: Value, text: &[u8]) -> Step<Value> {
        let Number { real, float } = self.table().number(ty, read);
        let written = str::from_utf8(text)
            .ok()
            .filter(|text| text.len() <= Extended::MAX_TEXT);
        self.keep(ty, written.and_then(Real::parse).unwrap_or(real), float)
    }

    #[cold]
    pub(crate) fn exact_negate(&mut self, ty: Scalar, value: Value) -> Step<Value> {
        let Number { real, float } = self.table().number(ty, value);
        self.keep(ty, -real, -float)
    }

    #[cold]
    pub(crate) fn exact_binary(
        &mut self,
        op: Binary,
        ty: Scalar,
        operands: [Value; 2],
    ) -> Step<Value> {
        let [left, right] = operands.map(|value| self.table().number(ty, value));
        let float = arith::binary(
            op,
            Scalar::DOUBLE,
            left.float.to_bits(),
            right.float.to_bits(),
        );
        self.keep(
            ty,
            left.real.binary(op, right.real),
            float.map_or(f64::NAN, f64::from_bits),
        )
    }

    #[cold]
    pub(crate) fn exact_compare(
        &mut self,
        op: Comparison,
        ty: Scalar,
        operands: [Value; 2],
        at: At,
    ) -> Step<Value> {
        self.spend(COST)?;
        let [left, right] = operands.map(|value| self.table().number(ty, value));
        let holds = match self.real_order(left.real, right.real, at)? {
            Some(order) => arith::decide(op, order, Ordering::Equal),
            None => op == Comparison::NotEqual,
        };
        self.table().decisions.flipped |= holds != arith::decide(op, left.float, right.float);
        Ok(Value::of(holds.into()))
    }

    #[cold]
    pub(crate) fn exact_convert(
        &mut self,
        from: Scalar,
        to: Scalar,
        value: Value,
        at: At,
    ) -> Step<Value> {
        let number = self.table().number(from, value);
        match to {
            Scalar::Int(Int::Bool) => {
                self.exact_compare(Comparison::NotEqual, from, [value, Value::of(0)], at)
            }
            Scalar::Int(int) => {
                self.spend(COST)?;
                let whole = self.whole(number, Round::TowardZero, at)?.to_i128();
                let fitting = whole.filter(|&whole| int.holds(whole));
                match fitting {
                    Some(whole) => Ok(Value::of(whole as u64)),
                    None => self.overflowed(&number.real.nearest().to_string(), to, at),
                }
            }
            _ => self.keep(to, number.real, number.float),
        }
    }

    #[cold]
    pub(crate) fn exact_math1(
        &mut self,
        function: Math1,
        ty: Scalar,
        value: Value,
        at: At,
    ) -> Step<Value> {
        let number @ Number { real, float } = self.table().number(ty, value);
        let result = match function {
            Math1::Fabs => real.abs(),
            Math1::Sqrt => real.sqrt(),
            Math1::Floor => self.whole(number, Round::TowardNegative, at)?,
            Math1::Ceil => self.whole(number, Round::TowardPositive, at)?,
            Math1::Trunc => self.whole(number, Round::TowardZero, at)?,
            Math1::Round => {
                let half = 0.5f64.copysign(real.nearest());
                let real = real.binary(Binary::Add, Real::exactly(half));
                let float = float + half;
                self.whole(Number { real, float }, Round::TowardZero, at)?
            }
            _ => real.through(real, |value, _| math::unary(function, Float::F64, value)),
        };
        self.keep(ty, result, math::unary(function, precision(ty), float))
    }

    #[cold]
    pub(crate) fn exact_math2(
        &mut self,
        function: Math2,
        float: Float,
        operands: [Value; 2],
        at: At,
    ) -> Step<Value> {
        let ty = Scalar::Float(float);
        let [left, right] = operands.map(|value| self.table().number(ty, value));
        let (a, b, exponent) = (left.real, right.real, right.real.nearest() as i32);
        let result = match function {
            Math2::Pow if b.compare(Real::integer(exponent.into())) == Some(Ordering::Equal) => {
                a.power(exponent)
            }
            Math2::Hypot => a.power(2).binary(Binary::Add, b.power(2)).sqrt(),
            Math2::Fmod => {
                let (real, float) = (a.binary(Binary::Divide, b), left.float / right.float);
                let times = self.whole(Number { real, float }, Round::TowardZero, at)?;
                a.binary(Binary::Subtract, times.binary(Binary::Multiply, b))
            }
            _ => a.through(b, |a, b| math::binary(function, Float::F64, a, b)),
        };
        self.keep(
            ty,
            result,
            math::binary(function, float, left.float, right.float),
        )
    }

    /// Prints a real number. A zero is printed without a sign, since a real zero has none.
    #[cold]
    pub(crate) fn exact_print(
        &mut self,
        spec: Spec,
        letter: u8,
        ty: Scalar,
        value: Value,
        text: &mut Vec<u8>,
    ) -> Step<()> {
        let (table, start) = (self.table(), text.len());
        let number = table.number(ty, value).real.end(table.end);
        spec.extended(letter, number, text);
        if number.is_finite()
            && !text[start..]
                .iter()
                .any(|byte| (b'1'..=b'9').contains(byte))
        {
            text.truncate(start);
            spec.extended(letter, Extended::ZERO, text);
        }
        self.spend(4 * COST + (text.len() - start) as u64)
    }

    /// Converts a value to the bits that a caller outside the interpreter sees: a real becomes a
    /// float, and a pointer loses its confinement.
    pub(crate) fn external_bits(&self, ty: Scalar, bits: u64) -> u64 {
        match (&self.exact, ty) {
            (Some(table), Scalar::Float(_)) => {
                let number = table.number(ty, Value::of(bits)).real.end(table.end);
                number
                    .narrow(ty)
                    .map_or(bits, |near| outwards(precision(ty), near, table.end))
            }
            (_, Scalar::Pointer) => self.unconfined(bits),
            _ => bits,
        }
    }
}

/// The next float towards `end`, so that rounding to the type never narrows an interval.
fn outwards(ty: Float, bits: u64, end: End) -> u64 {
    let value = ty.value(bits);
    ty.bits(match (ty, end) {
        _ if !value.is_finite() => value,
        (Float::F32, End::Low) => (value as f32).next_down().into(),
        (Float::F32, End::High) => (value as f32).next_up().into(),
        (Float::F64, End::Low) => value.next_down(),
        (Float::F64, End::High) => value.next_up(),
    })
}
