//! Builds the IR's expressions for arithmetic, addresses and lengths.

use crate::{At, Binary, Comparison, Expr, Length, Scalar, arith};

/// Folds constants, unless that traps or gives a NaN, whose sign gcc and the processor disagree on.
pub(super) fn binary(op: Binary, ty: Scalar, left: Expr, right: Expr, at: At) -> Expr {
    match (left, right) {
        (Expr::Constant(_, left), Expr::Constant(_, right))
            if let Ok(bits) = arith::binary(op, ty, left, right)
                && arith::compare(Comparison::Equal, ty, bits, bits) =>
        {
            Expr::Constant(ty, bits)
        }
        (Expr::Extended(left, _), Expr::Extended(right, _)) => {
            Expr::Extended(left.binary(op, right), at)
        }
        (left, right) => Expr::Binary {
            op,
            ty,
            left: Box::new(left),
            right: Box::new(right),
            at,
        },
    }
}

pub(super) fn comparison(op: Comparison, ty: Scalar, left: Expr, right: Expr, at: At) -> Expr {
    Expr::Compare {
        op,
        ty,
        left: Box::new(left),
        right: Box::new(right),
        at,
    }
}

pub(super) fn load(ty: Scalar, address: Expr, at: At) -> Expr {
    let address = Box::new(address);
    Expr::Load { ty, address, at }
}

pub(super) fn offset(base: Expr, index: Expr, stride: Expr, at: At) -> Expr {
    Expr::Offset {
        base: Box::new(base),
        index: Box::new(index),
        stride: Box::new(stride),
        bound: None,
        at,
    }
}

pub(super) fn displaced(address: Expr, bytes: u64, at: At) -> Expr {
    if bytes == 0 {
        address
    } else {
        offset(address, Expr::long(bytes as i64), Expr::long(1), at)
    }
}

pub(super) fn length_of(length: Length, at: At) -> Option<Expr> {
    match length {
        Length::Fixed(length) => Some(Expr::long(length as i64)),
        Length::Variable(register) => Some(Expr::Register(register, at)),
        Length::Unknown => None,
    }
}
