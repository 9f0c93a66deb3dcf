//! `math.h`. For inexact results, Rust calls the same system library as the student's program does.
//! `cbrt` is not modelled, because Rust has its own implementation of it.

use proofmark_ir::{At, Float, Int, Library, Math1, Math2, Scalar, arith};

use crate::{Machine, Step};

impl Machine<'_> {
    /// `frexp` and `modf`, which return one part of a number and store the other.
    pub(super) fn split_float(
        &mut self,
        function: Library,
        [bits, place]: [u64; 2],
        at: At,
    ) -> Step<u64> {
        let value = f64::from_bits(bits);
        let (fraction, ty, rest) = if function == Library::Frexp {
            let (fraction, exponent) = arith::frexp(value);
            (fraction, Scalar::INT, Int::I32.wrap(exponent as u64))
        } else {
            let fraction = if value.is_infinite() {
                0.0
            } else {
                value.fract()
            };
            (
                fraction.copysign(value),
                Scalar::DOUBLE,
                value.trunc().to_bits(),
            )
        };
        self.write(place, ty, rest, at).map(|()| fraction.to_bits())
    }
}

pub(crate) fn unary(function: Math1, ty: Float, value: f64) -> f64 {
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

pub(crate) fn binary(function: Math2, ty: Float, left: f64, right: f64) -> f64 {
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
