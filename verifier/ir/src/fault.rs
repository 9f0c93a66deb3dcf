//! The ways in which a run can go wrong.

use serde::{Deserialize, Serialize};

use crate::arith::Trap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FaultKind {
    OutOfBounds,
    NullDereference,
    DivisionByZero,
    SignedOverflow,
    InvalidShift,
    Uninitialized,
    UseAfterFree,
    InvalidFree,
    MemoryLeak,
    MissingReturn,
    FormatMismatch,
    Assertion,
}

impl From<Trap> for FaultKind {
    fn from(trap: Trap) -> Self {
        match trap {
            Trap::Overflow | Trap::DivisionOverflow => Self::SignedOverflow,
            Trap::DivisionByZero => Self::DivisionByZero,
            Trap::Shift | Trap::SignedShift => Self::InvalidShift,
        }
    }
}
