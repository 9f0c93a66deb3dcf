//! Strings. Each length that a string can have is a path of its own.

use proofmark_ir::{At, Int, Scalar};

use crate::{Path, Step, Term, Thread, Value};

const BYTE: Scalar = Scalar::Int(Int::U8);

fn shifted(pointer: Value, index: usize) -> Value {
    match pointer {
        Value::Pointer(object, offset) => Value::Pointer(object, offset + (index as i128).into()),
        other => other,
    }
}

impl Thread<'_> {
    fn byte(&mut self, path: &mut Path, text: Value, index: usize, at: At) -> Step<Term> {
        let byte = self.load(path, shifted(text, index), BYTE, at)?;
        self.as_number(path, byte, at)
    }

    pub(super) fn set_byte(
        &mut self,
        path: &mut Path,
        text: Value,
        index: usize,
        byte: Term,
        at: At,
    ) -> Step<()> {
        self.store(path, shifted(text, index), BYTE, Value::Number(byte), at)
    }

    /// Without its terminator.
    pub(super) fn string(&mut self, path: &mut Path, text: Value, at: At) -> Step<Vec<Term>> {
        let mut bytes = Vec::new();
        loop {
            let byte = self.byte(path, text, bytes.len(), at)?;
            if path.decide(byte.equals(0))? {
                return Ok(bytes);
            }
            bytes.push(byte);
        }
    }

    /// Only the sign of the result is defined, and gcc and glibc differ in the rest.
    pub(super) fn compare_strings(
        &mut self,
        path: &mut Path,
        left: Value,
        right: Value,
        at: At,
    ) -> Step<Term> {
        for index in 0.. {
            let (a, b) = (
                self.byte(path, left, index, at)?,
                self.byte(path, right, index, at)?,
            );
            if !path.decide(a.equals(b))? {
                let size = path.arbitrary(Some((1, 255))).variable();
                return Ok(a.below(b).choose(-size, size));
            }
            if path.decide(a.equals(0))? {
                break;
            }
        }
        Ok(0.into())
    }

    pub(super) fn copy_string(
        &mut self,
        path: &mut Path,
        to: Value,
        from: Value,
        at: At,
    ) -> Step<Value> {
        let bytes = [self.string(path, from, at)?, vec![0.into()]].concat();
        if let (Value::Pointer(target, start), Value::Pointer(source, offset)) = (to, from) {
            let near = (start - offset).within((1 - bytes.len() as i128, bytes.len() as i128 - 1));
            self.support(
                path,
                !(near & (target == source).into()),
                "a copy between overlapping bytes",
                at,
            )?;
        }
        bytes
            .into_iter()
            .enumerate()
            .try_for_each(|(index, byte)| self.set_byte(path, to, index, byte, at))?;
        Ok(to)
    }
}
