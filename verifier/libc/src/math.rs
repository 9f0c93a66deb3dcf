//! `math.h`. For inexact results, Rust calls the same system library as the student's program does.
//! `cbrt` is not modelled, because Rust has its own implementation of it.

use proofmark_ir::{Extended, Float, Math1, Math2, Scalar};

use crate::memory::{Memory, Step};

/// A machine's floats. The interpreter computes them, and the prover knows only laws about them.
pub trait Floats: Memory {
    fn unary(&mut self, function: Math1, float: Float, value: Self::Value) -> Step<Self>;
    fn binary(&mut self, function: Math2, float: Float, values: [Self::Value; 2]) -> Step<Self>;
    /// Applies `function` to a `long double`. `compute` gives its result for a known one.
    fn extended(
        &mut self,
        function: Math1,
        compute: fn(Extended) -> Extended,
        value: Self::Value,
    ) -> Step<Self>;
    /// The fraction and the binary exponent of a `double`.
    fn fraction_and_exponent(&mut self, value: Self::Value) -> Step<Self, [Self::Value; 2]>;
    /// The parts of a `double` after and before its point.
    fn fraction_and_whole(&mut self, value: Self::Value) -> Step<Self, [Self::Value; 2]>;
    /// Multiplies a `double` by a power of two.
    fn scale(&mut self, value: Self::Value, exponent: Self::Number) -> Step<Self>;
}

pub(crate) fn fabsl<M: Floats>(m: &mut M, value: M::Value) -> Step<M> {
    m.extended(Math1::Fabs, Extended::abs, value)
}

pub(crate) fn floorl<M: Floats>(m: &mut M, value: M::Value) -> Step<M> {
    m.extended(Math1::Floor, Extended::floor, value)
}

pub(crate) fn ceill<M: Floats>(m: &mut M, value: M::Value) -> Step<M> {
    m.extended(Math1::Ceil, Extended::ceil, value)
}

pub(crate) fn sqrtl<M: Floats>(m: &mut M, value: M::Value) -> Step<M> {
    m.extended(Math1::Sqrt, Extended::sqrt, value)
}

pub(crate) fn frexp<M: Floats>(m: &mut M, value: M::Value, place: M::Value) -> Step<M> {
    let [fraction, exponent] = m.fraction_and_exponent(value)?;
    m.store(place, Scalar::INT, exponent).map(|()| fraction)
}

pub(crate) fn ldexp<M: Floats>(m: &mut M, value: M::Value, exponent: M::Number) -> Step<M> {
    m.scale(value, exponent)
}

pub(crate) fn modf<M: Floats>(m: &mut M, value: M::Value, place: M::Value) -> Step<M> {
    let [fraction, whole] = m.fraction_and_whole(value)?;
    m.store(place, Scalar::DOUBLE, whole).map(|()| fraction)
}

/// The value of a function of one known float.
pub fn unary(function: Math1, ty: Float, value: f64) -> f64 {
    macro_rules! at_precision {
        ($($variant:ident $method:ident),*) => {
            match (function, ty) {
                $((Math1::$variant, Float::F64) => value.$method(),
                (Math1::$variant, Float::F32) => (value as f32).$method().into(),)*
            }
        };
    }
    at_precision!(
        Sqrt sqrt,  Fabs abs, Floor floor, Ceil ceil, Round round, Trunc trunc, Exp exp, Log ln, Log2 log2,
        Log10 log10, Sin sin, Cos cos, Tan tan, Asin asin, Acos acos, Atan atan, Sinh sinh, Cosh cosh, Tanh tanh,
        Exp2 exp2, Expm1 exp_m1, Log1p ln_1p
    )
}

/// The value of a function of two known floats.
pub fn binary(function: Math2, ty: Float, left: f64, right: f64) -> f64 {
    use std::ops::Rem;
    macro_rules! at_precision {
        ($($variant:ident $method:ident),*) => {
            match (function, ty) {
                $((Math2::$variant, Float::F64) => left.$method(right),
                (Math2::$variant, Float::F32) => (left as f32).$method(right as f32).into(),)*
            }
        };
    }
    at_precision!(Pow powf, Fmod rem, Atan2 atan2, Hypot hypot, Fmin min, Fmax max)
}
