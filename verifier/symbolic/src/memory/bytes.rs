//! Integers that are stored with one size and accessed with another, as when `fread` fills an `int` byte by byte.

use std::collections::BTreeMap;

use proofmark_ir::{Int, Scalar};
use proofmark_smt::Term;

use super::{Value, with_sign_of};

type Cells = BTreeMap<u64, (Scalar, Value)>;

/// The byte of an integer at this place, counted from the lowest.
pub(crate) fn byte_of(value: Term, place: u64) -> Term {
    (value.quotient((1i128 << (8 * place)).into())).remainder(256.into())
}

/// The byte at `offset`, if it belongs to an integer.
fn byte_at(cells: &Cells, offset: u64) -> Option<Term> {
    match cells.range(..=offset).next_back()? {
        (start, &(ty @ Scalar::Int(_), Value::Number(value))) if offset - start < ty.size() => {
            Some(byte_of(value, offset - start))
        }
        _ => None,
    }
}

/// The integer of type `ty` at `offset`, if each of its bytes belongs to some integer.
pub(crate) fn assembled(cells: &Cells, offset: u64, ty: Scalar) -> Option<Term> {
    if !matches!(ty, Scalar::Int(int) if int != Int::Bool) {
        return None;
    }
    let unsigned = (0..ty.size()).try_rfold(Term::from(0), |higher, place| {
        Some(higher * 256.into() + byte_at(cells, offset + place)?)
    })?;
    Some(with_sign_of(unsigned, ty))
}

/// Whether the pointer at `offset` is null because each of its bytes was set to zero.
pub(crate) fn is_null(cells: &Cells, offset: u64) -> bool {
    let mut bytes = (0..Scalar::Pointer.size()).map(|place| byte_at(cells, offset + place));
    bytes.all(|byte| byte.and_then(Term::constant) == Some(0))
}

/// Replaces each integer that lies only partly among these `size` bytes with its bytes.
pub(crate) fn split_at_ends(cells: &mut Cells, offset: u64, size: u64) {
    for end in [offset, offset + size] {
        if let Some((&start, &(ty @ Scalar::Int(_), Value::Number(value)))) =
            cells.range(..end).next_back()
            && start + ty.size() > end
        {
            let byte = |place| {
                (
                    start + place,
                    (Scalar::Int(Int::U8), byte_of(value, place).into()),
                )
            };
            cells.extend((0..ty.size()).map(byte));
        }
    }
}
