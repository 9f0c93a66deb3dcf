//! C's arithmetic: the value of each operation, and the cases in which it is undefined.
//!
//! Whatever computes with known numbers calls these functions. A machine that works on unknown
//! numbers takes the undefined cases from [`check_operands`] and [`overflow`].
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
    /// A result that does not fit in its type. It is harmless as long as nothing uses it.
    Overflow,
    DivisionByZero,
    /// The least value divided by -1. The processor ends the program, even if the result is unused.
    DivisionOverflow,
    /// A shift count that is negative, or not less than the type's width.
    Shift,
    /// A left shift of a signed value that is negative or too large. gcc defines it, as [`shift_left`].
    SignedShift,
}

/// A condition on the two operands of an integer operation.
#[derive(Clone, Copy, Debug)]
pub enum Precondition {
    RightIsNot(i64),
    /// The right operand is not this number, or the left one is not the least value of its type.
    NotLeastAnd(i64),
    /// The right operand is not negative, and is less than this number.
    RightBelow(u32),
    LeftIsNotNegative,
}

impl Precondition {
    #[inline(always)]
    fn holds(self, ty: Int, left: u64, right: u64) -> bool {
        match self {
            Self::RightIsNot(number) => right as i64 != number,
            Self::NotLeastAnd(number) => {
                right as i64 != number || !ty.is_signed() || ty.value(left) != ty.range().0
            }
            Self::RightBelow(limit) => right < limit.into(),
            Self::LeftIsNotNegative => ty.value(left) >= 0,
        }
    }
}

/// Calls `require` on each precondition of an integer operation, with the trap that breaking it causes.
#[inline(always)]
pub fn check_operands<E>(
    op: Binary,
    ty: Int,
    mut require: impl FnMut(Precondition, Trap) -> Result<(), E>,
) -> Result<(), E> {
    use Precondition::{LeftIsNotNegative, NotLeastAnd, RightBelow, RightIsNot};
    match op {
        Binary::Divide | Binary::Remainder => {
            require(RightIsNot(0), Trap::DivisionByZero)?;
            require(NotLeastAnd(-1), Trap::DivisionOverflow)?;
        }
        Binary::ShiftLeft | Binary::ShiftRight => {
            require(RightBelow(ty.bits()), Trap::Shift)?;
            if op == Binary::ShiftLeft && ty.is_signed() {
                require(LeftIsNotNegative, Trap::SignedShift)?;
            }
        }
        Binary::Add | Binary::Subtract | Binary::Multiply => {}
        Binary::And | Binary::Or | Binary::Xor => {}
    }
    Ok(())
}

/// The trap of an integer operation whose exact result does not fit in `ty`. `None` if that result
/// wraps around, or always fits. A negation counts as a subtraction from zero.
#[inline(always)]
pub fn overflow(op: Binary, ty: Int) -> Option<Trap> {
    match op {
        _ if !ty.is_signed() => None,
        Binary::Add | Binary::Subtract | Binary::Multiply => Some(Trap::Overflow),
        Binary::ShiftLeft => Some(Trap::SignedShift),
        Binary::Divide | Binary::Remainder | Binary::ShiftRight => None,
        Binary::And | Binary::Or | Binary::Xor => None,
    }
}

#[cold]
fn too_wide() -> ! {
    unreachable!("a `long double` is not computed in 64 bits")
}

#[inline]
pub fn unary(op: Unary, ty: Scalar, bits: u64) -> Result<u64, Trap> {
    match (op, ty) {
        (Unary::Negate, Scalar::Int(int)) => integer(Binary::Subtract, int, 0, bits),
        (Unary::Complement, Scalar::Int(int)) => Ok(int.wrap(!bits)),
        (_, Scalar::Extended) => too_wide(),
        _ => Ok(bits ^ 1 << (ty.size() * 8 - 1)),
    }
}

#[inline(always)]
pub fn binary(op: Binary, ty: Scalar, left: u64, right: u64) -> Result<u64, Trap> {
    match ty {
        Scalar::Int(int) => integer(op, int, left, right),
        Scalar::Float(float) => Ok(floating(op, float, left, right)),
        Scalar::Extended => too_wide(),
        Scalar::Pointer => unreachable!("pointers move by `Expr::Offset`"),
    }
}

#[inline(always)]
fn integer(op: Binary, ty: Int, left: u64, right: u64) -> Result<u64, Trap> {
    use Binary as B;
    // An unsigned result wraps around, so it needs only the low bits, which do not depend on the sign.
    let (a, b) = (i128::from(left as i64), i128::from(right as i64));
    // Each arm names its operation as a constant, so that it compiles to that operation's checks alone.
    match op {
        B::Add => fitted(B::Add, ty, a + b),
        B::Subtract => fitted(B::Subtract, ty, a - b),
        B::Multiply => fitted(B::Multiply, ty, a.wrapping_mul(b)),
        B::Divide => check(B::Divide, ty, left, right).map(|()| match ty.is_signed() {
            true => (left as i64 / right as i64) as u64,
            false => left / right,
        }),
        B::Remainder => check(B::Remainder, ty, left, right).map(|()| match ty.is_signed() {
            true => (left as i64 % right as i64) as u64,
            false => left % right,
        }),
        B::ShiftLeft => {
            check(B::ShiftLeft, ty, left, right)?;
            fitted(B::ShiftLeft, ty, a << right)
        }
        B::ShiftRight => {
            check(B::ShiftRight, ty, left, right).map(|()| (ty.value(left) >> right) as u64)
        }
        B::And => Ok(left & right),
        B::Or => Ok(left | right),
        B::Xor => Ok(left ^ right),
    }
}

#[inline(always)]
fn check(op: Binary, ty: Int, left: u64, right: u64) -> Result<(), Trap> {
    check_operands(op, ty, |condition, trap| {
        condition.holds(ty, left, right).then_some(()).ok_or(trap)
    })
}

#[inline(always)]
fn fitted(op: Binary, ty: Int, exact: i128) -> Result<u64, Trap> {
    let bits = ty.wrap(exact as u64);
    if i128::from(bits as i64) == exact {
        return Ok(bits);
    }
    overflow(op, ty).map_or(Ok(bits), Err)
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
    // The outcomes for which the comparison holds, as bits: less, equal, greater, unordered. This needs no branch.
    let holds: u8 = match op {
        Comparison::Equal => 0b0010,
        Comparison::NotEqual => 0b1101,
        Comparison::Less => 0b0001,
        Comparison::LessOrEqual => 0b0011,
        Comparison::Greater => 0b0100,
        Comparison::GreaterOrEqual => 0b0110,
    };
    let outcome = a.partial_cmp(&b).map_or(3, |order| order as i8 + 1);
    holds >> outcome & 1 == 1
}

#[inline(always)]
pub fn compare(op: Comparison, ty: Scalar, left: u64, right: u64) -> bool {
    match ty {
        Scalar::Float(float) => decide(op, float.value(left), float.value(right)),
        Scalar::Extended => too_wide(),
        Scalar::Int(Int::U64) | Scalar::Pointer => decide(op, left, right),
        Scalar::Int(_) => decide(op, left as i64, right as i64),
    }
}

/// Converts between arithmetic types. It traps only on a float that the integer type cannot hold.
#[inline(always)]
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> Result<u64, Trap> {
    match (from, to) {
        (_, Scalar::Int(Int::Bool)) => Ok(compare(Comparison::NotEqual, from, bits, 0).into()),
        (Scalar::Int(_), Scalar::Int(int)) => Ok(int.wrap(bits)),
        (Scalar::Int(int), Scalar::Float(float)) => Ok(to_float(int.value(bits), float)),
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

/// The bits of the number of type `ty` that is nearest to `integer`.
#[inline]
pub fn to_float(integer: i128, ty: Float) -> u64 {
    match ty {
        Float::F32 => (integer as f32).to_bits().into(),
        Float::F64 => (integer as f64).to_bits(),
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
