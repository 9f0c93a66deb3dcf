//! Blocks of memory: allocating, freeing, filling and moving them.

use std::collections::BTreeMap;

use proofmark_ir::{At, FaultKind, Scalar};
use proofmark_smt::Term;

use super::bytes::shifted;
use crate::memory::{Base, Contents, Object};
use crate::{Array, ObjectId, Path, Step, Thread, Value};

impl Thread<'_> {
    fn add_block(
        &mut self,
        path: &mut Path,
        size: Term,
        contents: Contents,
        at: At,
    ) -> Step<Value> {
        // Allocation is assumed to succeed, except for a huge size, such as one converted from a negative number.
        self.support(
            path,
            size.at_most(1 << 40),
            "an allocation that no machine can grant",
            at,
        )?;
        let id = (0..)
            .map(ObjectId::Block)
            .find(|id| !self.objects.contains_key(id) && !self.sorting.contains(id))
            .expect("some number is free");
        path.spend(self.objects.len() as u64 / 4)?;
        self.objects.insert(
            id,
            Object {
                start: 0.into(),
                size,
                read_only: false,
                contents,
            },
        );
        Ok(Value::Pointer(id, 0.into()))
    }

    pub(super) fn allocate(
        &mut self,
        path: &mut Path,
        size: Term,
        zeroed: bool,
        at: At,
    ) -> Step<Value> {
        self.add_block(path, size, Contents::Cells(BTreeMap::new(), zeroed), at)
    }

    pub(super) fn free(&mut self, path: &mut Path, block: Value, at: At) -> Step<()> {
        match block {
            Value::Pointer(id @ (ObjectId::Block(_) | ObjectId::Null), offset) => {
                self.demand(path, offset.equals(0), FaultKind::InvalidFree, at)?;
                self.support(
                    path,
                    (!self.sorting.contains(&id)).into(),
                    "a `free` of an array that is being sorted",
                    at,
                )?;
                self.release(id);
                Ok(())
            }
            _ => self.fault(path, FaultKind::InvalidFree, at),
        }
    }

    /// Models `realloc` as moving the contents to a new block. That is correct as long as the added bytes are
    /// uninitialized.
    pub(super) fn reallocate(
        &mut self,
        path: &mut Path,
        block: Value,
        size: Term,
        at: At,
    ) -> Step<Value> {
        let moved = match self.object(block).cloned() {
            Some(Object {
                size: old,
                contents:
                    contents @ (Contents::Cells(_, false)
                    | Contents::Array(Array {
                        base: Base::Unset(_),
                        ..
                    })),
                ..
            }) => {
                self.support(
                    path,
                    size.at_least(old) & size.at_least(1),
                    "a block that `realloc` shrinks",
                    at,
                )?;
                self.add_block(path, size, contents, at)?
            }
            Some(_) => return self.unsupported(path, "`realloc` of this block", at),
            None => self.allocate(path, size, false, at)?,
        };
        self.free(path, block, at).map(|()| moved)
    }

    fn object(&self, pointer: Value) -> Option<&Object> {
        if let Value::Pointer(id, _) = pointer.unconfined() {
            self.objects.get(&id)
        } else {
            None
        }
    }

    fn element(&self, pointer: Value) -> Option<Scalar> {
        if let Contents::Array(array) = &self.object(pointer)?.contents {
            Some(array.element)
        } else {
            None
        }
    }

    /// Zeroes an object in one step, if `size` bytes from `target` are certain to be all of it. Returns whether it did.
    pub(super) fn zero_whole(&mut self, path: &mut Path, target: Value, size: Term) -> Step<bool> {
        if let Value::Pointer(id, offset) = target
            && let Some(object) = self.objects.get_mut(&id).filter(|object| !object.read_only)
            && path.entails(offset.equals(0) & size.equals(object.size))?
        {
            match &mut object.contents {
                Contents::Array(array) => {
                    (array.base, array.writes) = (Base::Table([].into()), Vec::new())
                }
                cells => *cells = Contents::Cells(BTreeMap::new(), true),
            }
            return Ok(true);
        }
        Ok(false)
    }

    pub(super) fn fill(
        &mut self,
        path: &mut Path,
        target: Value,
        byte: Term,
        size: usize,
        at: At,
    ) -> Step<()> {
        match self.element(target).filter(|element| {
            byte.constant() == Some(0) && size.is_multiple_of(element.size() as usize)
        }) {
            Some(element) => {
                let mut offsets = (0..size).step_by(element.size() as usize);
                offsets.try_for_each(|offset| {
                    self.store(
                        path,
                        shifted(target, offset),
                        element,
                        Value::zero(element),
                        at,
                    )
                })
            }
            None => self.set_bytes(path, target, vec![byte; size], at),
        }
    }

    /// Copies `size` bytes. The two ranges may overlap.
    pub(super) fn move_bytes(
        &mut self,
        path: &mut Path,
        to: Value,
        from: Value,
        size: usize,
        at: At,
    ) -> Step<()> {
        let Some(element) = self.element(from).or(self.element(to)) else {
            return self.copy(path, to, from, size as u64, at);
        };
        self.support(
            path,
            size.is_multiple_of(element.size() as usize).into(),
            "a copy of a part of a number",
            at,
        )?;
        let offsets = (0..size).step_by(element.size() as usize);
        let values = offsets
            .clone()
            .map(|offset| self.load(path, shifted(from, offset), element, at))
            .collect::<Step<Vec<_>>>()?;
        offsets.zip(values).try_for_each(|(offset, value)| {
            self.store(path, shifted(to, offset), element, value, at)
        })
    }
}
