//! Pointers that are confined to the row or the field that they were taken from.

use proofmark_ir::Overrun;
use proofmark_smt::{Formula, Term};

use super::{ObjectId, Value};

/// The row or the field of a confined pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    /// The pointer's offset in bytes from the start of the part. Unlike the start itself, it stays the same from row to
    /// row.
    pub(crate) position: Term,
    pub(crate) size: Term,
    pub(crate) overrun: Overrun,
}

crate::encode_struct!(Part, "part": position, size, overrun);

impl Part {
    /// Whether it holds the `size` bytes that start `before` bytes before the pointer.
    pub(crate) fn contains(self, before: Term, size: Term) -> Formula {
        let start = self.position - before;
        start.at_least(0) & (start + size).at_most(self.size)
    }
}

impl Value {
    /// The same pointer, free to reach its whole object.
    pub fn unconfined(self) -> Self {
        match self {
            Self::Confined(id, offset, _) => Self::Pointer(id, offset),
            other => other,
        }
    }

    /// The object that it points into, if it is a pointer to data.
    pub fn object(self) -> Option<ObjectId> {
        match self {
            Self::Pointer(id, _) | Self::Confined(id, ..) => Some(id),
            _ => None,
        }
    }

    /// A pointer that lies this many bytes further on.
    pub(crate) fn moved(self, bytes: Term) -> Self {
        match self {
            Self::Pointer(id, offset) => Self::Pointer(id, offset + bytes),
            Self::Confined(id, offset, mut part) => {
                part.position = part.position + bytes;
                Self::Confined(id, offset + bytes, part)
            }
            other => other,
        }
    }
}
