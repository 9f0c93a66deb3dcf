//! One order for the numbers of every type, so that bounds are found and kept in one way.

use proofmark_ir::Scalar;

/// Orders the numbers of all integer types, or those of both float types, as C compares them.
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

/// The least and the greatest rank.
pub(crate) type Span = (i128, i128);

/// Of the finite numbers of a type.
pub(crate) fn span_of(ty: Scalar) -> Span {
    let greatest = match ty {
        Scalar::Int(int) => return int.range(),
        Scalar::FLOAT => f32::MAX.into(),
        _ => f64::MAX,
    };
    let greatest = i128::from(greatest.to_bits());
    (-greatest, greatest)
}

/// The rank of a whole number in a type, whether or not the type holds it.
pub(crate) fn rank_of_whole(ty: Scalar, whole: i128) -> i128 {
    match ty {
        Scalar::Float(_) => rank(Scalar::DOUBLE, (whole as f64).to_bits()),
        _ => whole,
    }
}

/// The number of this rank, without its fraction. It is at most 2^100 from zero.
pub(crate) fn whole(ty: Scalar, rank: i128) -> i128 {
    match ty {
        Scalar::Float(_) => {
            (f64::from_bits(unrank(Scalar::DOUBLE, rank)) as i128).clamp(-1 << 100, 1 << 100)
        }
        _ => rank,
    }
}
