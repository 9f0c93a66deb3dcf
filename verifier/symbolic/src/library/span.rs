//! Strings of unknown length, in a run that advances in product steps.
//!
//! A search through such a string needs no loop: its result is a variable for the least index at which the search
//! stops. Reading the byte at that index then shows whether the search ran off the array, or into uninitialized memory.

use std::rc::Rc;

use proofmark_ir::{At, FaultKind};
use proofmark_smt::{Formula, Term};

use super::bytes::{BYTE, shifted};
use crate::memory::{Contents, Splice, with_sign_of};
use crate::{Array, Path, Step, Thread, Value};

/// A pointer into an array of bytes.
struct Bytes {
    array: Array,
    offset: Term,
    size: Term,
}

impl Bytes {
    /// The unsigned byte this far after the pointer, and whether it is initialized.
    fn at(&self, distance: Term) -> (Term, Formula) {
        let (byte, defined) = self.array.element(self.offset + distance);
        (with_sign_of(byte, BYTE), defined)
    }
}

impl Thread<'_> {
    fn bytes(&self, pointer: Value) -> Option<Bytes> {
        let Value::Pointer(id, offset) = pointer.unconfined() else {
            return None;
        };
        let object = self.objects.get(&id)?;
        match &object.contents {
            Contents::Array(array) if array.element.size() == 1 => Some(Bytes {
                array: array.clone(),
                offset,
                size: object.size,
            }),
            _ => None,
        }
    }

    /// Whether the byte at `index` is a constant, or belongs to a constant table or to an object that is not an array
    /// of bytes.
    pub(super) fn is_known_byte(&self, text: Value, index: Term) -> bool {
        self.bytes(text)
            .is_none_or(|bytes| bytes.array.is_table() || bytes.at(index).0.constant().is_some())
    }

    /// The array that `text` points into, if the string is to be handled as a whole and not byte by byte. It also
    /// checks that the pointer is in bounds.
    fn open_text(&mut self, path: &mut Path, text: Value, at: At) -> Step<Option<Bytes>> {
        let Some(bytes) = self
            .bytes(text)
            .filter(|bytes| self.is_stepping && !bytes.array.is_table())
        else {
            return Ok(None);
        };
        self.locate(path, text, 1, false, at).map(|_| Some(bytes))
    }

    /// Reads a byte that decides whether a string ends. Even the reference must have initialized such a byte.
    pub(super) fn text_byte(
        &mut self,
        path: &mut Path,
        text: Value,
        index: Term,
        at: At,
    ) -> Step<Term> {
        let byte = self.byte(path, text, index, at)?;
        let defined = self
            .bytes(text)
            .map_or(true.into(), |bytes| bytes.at(index).1);
        self.demand(path, defined, FaultKind::Uninitialized, at)
            .map(|()| byte)
    }

    /// The length of a string, if it is handled as a whole.
    pub(super) fn length(&mut self, path: &mut Path, text: Value, at: At) -> Step<Option<Term>> {
        match self.open_text(path, text, at)? {
            Some(Bytes {
                array,
                offset,
                size,
            }) if offset.constant() == Some(0) => {
                let length = path.text_length(&array, size)?;
                self.text_byte(path, text, length, at).map(|_| Some(length))
            }
            _ => self.span(path, text, |_| false.into(), at),
        }
    }

    /// The length of any string. Unless it is handled as a whole, each length has a path of its own.
    pub fn string_length(&mut self, path: &mut Path, text: Value, at: At) -> Step<Term> {
        if let Some(length) = self.length(path, text, at)? {
            return Ok(length);
        }
        let mut length = Term::from(0);
        loop {
            path.spend(2)?;
            let byte = self.text_byte(path, text, length, at)?;
            if path.decide(byte.equals(0))? {
                return Ok(length);
            }
            length = length + 1.into();
        }
    }

    /// The number of bytes before the terminator, or before the first byte for which `ends` holds. `None` unless
    /// the string is handled as a whole.
    pub(super) fn span(
        &mut self,
        path: &mut Path,
        text: Value,
        ends: impl Fn(Term) -> Formula + 'static,
        at: At,
    ) -> Step<Option<Term>> {
        let Some(bytes @ Bytes { offset, size, .. }) = self.open_text(path, text, at)? else {
            return Ok(None);
        };
        let stops = move |index: Term| {
            let (byte, defined) = bytes.at(index - offset);
            !defined | byte.equals(0) | ends(byte)
        };
        let length = path.first(offset, size, Rc::new(stops))? - offset;
        self.text_byte(path, text, length, at).map(|_| Some(length))
    }

    /// The length of a prefix in which two strings are certain to be equal and to have no terminator.
    pub(super) fn common_prefix(
        &mut self,
        path: &mut Path,
        texts: [Value; 2],
        at: At,
    ) -> Step<Term> {
        let (Some(left), Some(right)) = (
            self.open_text(path, texts[0], at)?,
            self.open_text(path, texts[1], at)?,
        ) else {
            return Ok(0.into());
        };
        let (one, other) = (left.size - left.offset, right.size - right.offset);
        let stops = move |index: Term| {
            let (a, b) = (left.at(index), right.at(index));
            !a.1 | !b.1 | a.0.equals(0) | !a.0.equals(b.0)
        };
        let length = path.first(
            0.into(),
            one.below(other).choose(one, other),
            Rc::new(stops),
        )?;
        for text in texts {
            self.text_byte(path, text, length, at)?;
        }
        Ok(length)
    }

    /// Models `strcpy` into another object as a single splice. Returns whether that was possible.
    pub(super) fn copy_whole(
        &mut self,
        path: &mut Path,
        to: Value,
        from: Value,
        at: At,
    ) -> Step<bool> {
        let (Value::Pointer(id, start), Value::Pointer(other, _)) =
            (to.unconfined(), from.unconfined())
        else {
            return Ok(false);
        };
        let Some(source) = self.open_text(path, from, at)?.filter(|_| id != other) else {
            return Ok(false);
        };
        let Some(length) = self.length(path, from, at)? else {
            return Ok(false);
        };
        // If both ends of the copy are inside the target, so is all of it.
        self.locate(path, to, 1, true, at)?;
        self.set_byte(path, to, length, 0.into(), at)?;
        let Some(target) = self.bytes(shifted(to, length)).map(|bytes| bytes.array) else {
            return Ok(false);
        };
        let array = Array::spliced(Splice {
            target,
            start,
            length,
            source: source.array,
            from: source.offset,
        });
        self.objects
            .entry(id)
            .and_modify(|object| object.contents = Contents::Array(array));
        Ok(true)
    }
}
