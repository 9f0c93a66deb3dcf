//! Maps the numbers of every type to an ordered integer, their *rank*, so that one kind of interval
//! can bound them all.

use proofmark_ir::Scalar;

/// The rank of a number. Ranks are ordered as C compares the numbers, both across all integer types
/// and across the two float types.
pub(crate) fn rank(ty: Scalar, bits: u64) -> i128 {
    match ty {
        Scalar::Int(int) => int.value(bits),
        Scalar::Float(float) => {
            let value = float.value(bits);
            i128::from(value.abs().to_bits()) * if value < 0.0 { -1 } else { 1 }
        }
        Scalar::Extended => unreachable!("a `long double` has no rank"),
        Scalar::Pointer => bits.into(),
    }
}

/// The inverse of [`rank`], rounded to the type.
pub(crate) fn unrank(ty: Scalar, rank: i128) -> u64 {
    match ty {
        Scalar::Float(float) => {
            let magnitude = f64::from_bits(rank.unsigned_abs() as u64);
            float.bits(if rank < 0 { -magnitude } else { magnitude })
        }
        _ => rank as u64,
    }
}

/// An inclusive interval of ranks.
pub(crate) type Span = (i128, i128);

/// The span of the finite numbers of a type.
pub(crate) fn span_of(ty: Scalar) -> Span {
    let greatest = match ty {
        Scalar::Int(int) => return int.range(),
        Scalar::FLOAT => f32::MAX.into(),
        _ => f64::MAX,
    };
    let greatest = i128::from(greatest.to_bits());
    (-greatest, greatest)
}

/// The rank of an integer in a type, even if the type cannot represent it.
pub(crate) fn rank_of_whole(ty: Scalar, whole: i128) -> i128 {
    match ty {
        Scalar::Float(_) => rank(Scalar::DOUBLE, (whole as f64).to_bits()),
        _ => whole,
    }
}

/// The number with this rank, truncated to an integer and clamped to ±2^100.
pub(crate) fn whole(ty: Scalar, rank: i128) -> i128 {
    match ty {
        Scalar::Float(_) => {
            (f64::from_bits(unrank(Scalar::DOUBLE, rank)) as i128).clamp(-1 << 100, 1 << 100)
        }
        _ => rank,
    }
}
