//! Tells `long` from `long long`, which are one type in the IR and two for gcc.

use crate::{Int, Scalar, Type};

/// The ways in which a 64-bit integer type may have been written.
#[derive(Clone, Copy, Default)]
pub(super) struct Spelling {
    pub long: bool,
    pub long_long: bool,
}

impl Spelling {
    /// For a type in which the keyword `long` appears `count` times.
    pub fn with_longs(count: usize) -> Self {
        Self {
            long: count == 1,
            long_long: count == 2,
        }
    }

    /// For a type whose keywords are not available, so that it may have either spelling.
    pub fn unknown(ty: &Type) -> Self {
        Self {
            long: mentions_long(ty),
            long_long: mentions_long(ty),
        }
    }
}

pub(super) fn mentions_long(ty: &Type) -> bool {
    match ty {
        Type::Int(int) => matches!(int, Int::I64 | Int::U64),
        Type::Pointer(inner) | Type::Array(inner, _) => mentions_long(inner),
        Type::Function(signature) => (signature.parameters.iter().flatten())
            .chain([&signature.result])
            .any(|ty| ty.scalar() == Some(Scalar::Pointer) && mentions_long(ty)),
        _ => false,
    }
}
