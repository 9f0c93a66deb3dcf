//! Reading and writing single bytes.

use proofmark_ir::{At, Int, Scalar};
use proofmark_smt::Term;

use crate::{Path, Step, Thread, Value};

pub(super) const BYTE: Scalar = Scalar::Int(Int::U8);

/// A number of bytes.
pub(super) trait Count: Copy {
    fn term(self) -> Term;
}

impl Count for usize {
    fn term(self) -> Term {
        (self as i128).into()
    }
}

impl Count for Term {
    fn term(self) -> Term {
        self
    }
}

pub(super) fn shifted(pointer: Value, index: impl Count) -> Value {
    pointer.moved(index.term())
}

impl Thread<'_> {
    pub(super) fn byte(
        &mut self,
        path: &mut Path,
        text: Value,
        index: impl Count,
        at: At,
    ) -> Step<Term> {
        let byte = self.load(path, shifted(text, index), BYTE, at)?;
        self.as_number(path, byte, at)
    }

    pub(super) fn set_byte(
        &mut self,
        path: &mut Path,
        text: Value,
        index: impl Count,
        byte: Term,
        at: At,
    ) -> Step<()> {
        self.store(path, shifted(text, index), BYTE, Value::Number(byte), at)
    }

    pub(super) fn set_bytes(
        &mut self,
        path: &mut Path,
        text: Value,
        bytes: impl IntoIterator<Item = Term>,
        at: At,
    ) -> Step<()> {
        bytes
            .into_iter()
            .enumerate()
            .try_for_each(|(index, byte)| self.set_byte(path, text, index, byte, at))
    }
}
