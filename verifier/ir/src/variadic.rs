//! How a call passes the arguments that follow the last parameter of one of the program's functions.
//!
//! The caller stores each in a *node*, which is a local of its own, and passes a pointer to the first
//! node, or null, as one more argument. A `va_list` holds a pointer to the next node, and after
//! `va_end` a pointer to itself. Each node points to a constant that names the argument's type. So
//! the list has no counter and no offset, which a cut would replace with a variable.

use crate::{Float, Int, Scalar};

/// The offset in a node of its pointer to the next node.
pub const NEXT: u64 = 0;
/// The offset in a node of its pointer to two bytes: the [`code`] of the argument's type, and that
/// of the type that it points to.
pub const TYPES: u64 = 8;
/// The offset in a node of the argument's value.
pub const VALUE: u64 = 16;

const SCALARS: [Scalar; 13] = [
    Scalar::Int(Int::Bool),
    Scalar::Int(Int::I8),
    Scalar::Int(Int::U8),
    Scalar::Int(Int::I16),
    Scalar::Int(Int::U16),
    Scalar::Int(Int::I32),
    Scalar::Int(Int::U32),
    Scalar::Int(Int::I64),
    Scalar::Int(Int::U64),
    Scalar::Float(Float::F32),
    Scalar::Float(Float::F64),
    Scalar::Extended,
    Scalar::Pointer,
];

/// The byte that stands for a type, or for none.
pub fn code(ty: Option<Scalar>) -> u8 {
    let position = SCALARS.iter().position(|&each| Some(each) == ty);
    position.map_or(0, |position| position as u8 + 1)
}

/// The inverse of [`code`].
pub fn scalar(code: u8) -> Option<Scalar> {
    SCALARS.get(usize::from(code).checked_sub(1)?).copied()
}
