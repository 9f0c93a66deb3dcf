//! C's arithmetic, for constant folding and for the interpreter.
//!
//! A number is represented in 64 bits: an integer is sign- or zero-extended according to its type,
//! and a float is its IEEE bits. A `long double` does not fit, and has its own arithmetic in
//! [`crate::Extended`].

use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;

use crate::{Binary, Comparison, Float, Int, Scalar, Unary};

/// Arithmetic that C leaves undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    Overflow,
    DivisionByZero,
    /// A shift count that is negative, or not less than the type's width.
    Shift,
    /// A left shift of a signed value that is negative or too large. gcc defines it, as [`shift_left`].
    SignedShift,
}

#[cold]
fn too_wide() -> ! {
    unreachable!("a `long double` is not computed in 64 bits")
}

#[inline]
fn fitted(ty: Int, value: i128) -> Result<u64, Trap> {
    let bits = ty.wrap(value as u64);
    if ty.is_signed() && ty.value(bits) != value {
        Err(Trap::Overflow)
    } else {
        Ok(bits)
    }
}

pub fn unary(op: Unary, ty: Scalar, bits: u64) -> Result<u64, Trap> {
    match (op, ty) {
        (Unary::Negate, Scalar::Int(int)) => fitted(int, -int.value(bits)),
        (Unary::Complement, Scalar::Int(int)) => Ok(int.wrap(!bits)),
        (_, Scalar::Extended) => too_wide(),
        _ => Ok(bits ^ 1 << (ty.size() * 8 - 1)),
    }
}

#[inline]
pub fn binary(op: Binary, ty: Scalar, left: u64, right: u64) -> Result<u64, Trap> {
    match ty {
        Scalar::Int(int) => integer(op, int, left, right),
        Scalar::Float(float) => Ok(floating(op, float, left, right)),
        Scalar::Extended => too_wide(),
        Scalar::Pointer => unreachable!("pointers move by `Expr::Offset`"),
    }
}

#[inline]
fn integer(op: Binary, ty: Int, left: u64, right: u64) -> Result<u64, Trap> {
    let (a, b) = (ty.value(left), ty.value(right));
    match op {
        Binary::Add => fitted(ty, a + b),
        Binary::Subtract => fitted(ty, a - b),
        Binary::Multiply => fitted(ty, a.wrapping_mul(b)),
        Binary::Divide | Binary::Remainder if right == 0 => Err(Trap::DivisionByZero),
        Binary::Divide | Binary::Remainder if b == -1 && a == ty.range().0 => Err(Trap::Overflow),
        Binary::Divide if ty.is_signed() => Ok((left as i64 / right as i64) as u64),
        Binary::Remainder if ty.is_signed() => Ok((left as i64 % right as i64) as u64),
        Binary::Divide => Ok(left / right),
        Binary::Remainder => Ok(left % right),
        Binary::ShiftLeft | Binary::ShiftRight if right >= ty.bits().into() => Err(Trap::Shift),
        Binary::ShiftLeft if a < 0 => Err(Trap::SignedShift),
        Binary::ShiftLeft => fitted(ty, a << right).map_err(|_| Trap::SignedShift),
        Binary::ShiftRight => Ok((a >> right) as u64),
        Binary::And => Ok(left & right),
        Binary::Or => Ok(left | right),
        Binary::Xor => Ok(left ^ right),
    }
}

/// Shifts the bits as if the type were unsigned. The count must be inside the type's width.
pub fn shift_left(ty: Int, bits: u64, count: u64) -> u64 {
    ty.wrap(bits << count)
}

/// Computes in `double`, even for `float`. A `double` has more than twice the precision, so
/// rounding twice gives the correctly rounded result.
#[inline]
fn floating(op: Binary, ty: Float, left: u64, right: u64) -> u64 {
    let (a, b) = (ty.value(left), ty.value(right));
    ty.bits(match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        _ => unreachable!("gcc rejects `{}` on floats", op.symbol()),
    })
}

#[inline]
pub fn decide<T: PartialOrd>(op: Comparison, a: T, b: T) -> bool {
    match op {
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
        Comparison::Less => a < b,
        Comparison::LessOrEqual => a <= b,
        Comparison::Greater => a > b,
        Comparison::GreaterOrEqual => a >= b,
    }
}

#[inline]
pub fn compare(op: Comparison, ty: Scalar, left: u64, right: u64) -> bool {
    match ty {
        Scalar::Float(float) => decide(op, float.value(left), float.value(right)),
        Scalar::Extended => too_wide(),
        Scalar::Int(Int::U64) | Scalar::Pointer => decide(op, left, right),
        Scalar::Int(_) => decide(op, left as i64, right as i64),
    }
}

/// Converts between arithmetic types. It traps only on a float that the integer type cannot hold.
#[inline]
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> Result<u64, Trap> {
    match (from, to) {
        (_, Scalar::Int(Int::Bool)) => Ok(compare(Comparison::NotEqual, from, bits, 0).into()),
        (Scalar::Int(_), Scalar::Int(int)) => Ok(int.wrap(bits)),
        (Scalar::Int(int), Scalar::Float(Float::F32)) => {
            Ok((int.value(bits) as f32).to_bits().into())
        }
        (Scalar::Int(int), Scalar::Float(Float::F64)) => Ok((int.value(bits) as f64).to_bits()),
        (Scalar::Float(from), Scalar::Float(to)) => Ok(to.bits(from.value(bits))),
        (Scalar::Float(float), Scalar::Int(int)) => {
            let value = float.value(bits);
            if !value.is_nan() && int.holds(value as i128) {
                Ok(value as i128 as u64)
            } else {
                Err(Trap::Overflow)
            }
        }
        (Scalar::Extended, _) | (_, Scalar::Extended) => too_wide(),
        (Scalar::Pointer, _) | (_, Scalar::Pointer) => {
            unreachable!("pointers are not converted to or from numbers")
        }
    }
}

/// C's `frexp`. The exponent of an infinity or a NaN is 0, as in glibc.
pub fn frexp(value: f64) -> (f64, i32) {
    if !value.is_finite() {
        return (value, 0);
    }
    let mut exponent = 0;
    let fraction = Double::from_bits(value.to_bits().into()).frexp(&mut exponent);
    (f64::from_bits(fraction.to_bits() as u64), exponent)
}

pub fn ldexp(value: f64, exponent: i32) -> f64 {
    let scaled = Double::from_bits(value.to_bits().into()).scalbn(exponent);
    f64::from_bits(scaled.to_bits() as u64)
}
