//! Blocks of memory: allocating, freeing, filling and moving them.

use std::collections::BTreeMap;

use proofmark_ir::{At, FaultKind, Scalar};
use proofmark_smt::Term;

use super::bytes::shifted;
use crate::memory::{Base, Contents, Object, Splice, range_of};
use crate::{Array, ObjectId, Path, Step, Thread, Value};

impl Thread<'_> {
    /// Allocation is assumed to succeed, except for a huge size, such as one converted from a negative number.
    fn grant(&self, path: &mut Path, size: Term, at: At) -> Step<()> {
        path.spend(self.objects.len() as u64 / 4)?;
        let is_granted = size.at_most(1 << 40);
        self.support(
            path,
            is_granted,
            "an allocation that no machine can grant",
            at,
        )
    }

    fn add_block(&mut self, id: ObjectId, size: Term, contents: Contents) -> Value {
        self.objects.insert(
            id,
            Object {
                start: 0.into(),
                size,
                read_only: false,
                contents,
            },
        );
        Value::Pointer(id, 0.into())
    }

    pub(super) fn allocate(
        &mut self,
        path: &mut Path,
        size: Term,
        zeroed: bool,
        at: At,
    ) -> Step<Value> {
        self.grant(path, size, at)?;
        let id = (0..)
            .map(ObjectId::Block)
            .find(|id| !self.objects.contains_key(id) && !self.sorting.contains(id))
            .expect("some number is free");
        Ok(self.add_block(id, size, Contents::Cells(BTreeMap::new(), zeroed)))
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

    /// Models `realloc` as a `free`, after which the block gets its number again. The added bytes are uninitialized.
    pub(super) fn reallocate(
        &mut self,
        path: &mut Path,
        block: Value,
        size: Term,
        at: At,
    ) -> Step<Value> {
        let (Value::Pointer(id, _), Some(old)) = (block, self.object(block).cloned()) else {
            return self.fault(path, FaultKind::InvalidFree, at);
        };
        let forgotten = self.forgotten.get(&id).copied();
        self.free(path, block, at)?;
        self.grant(path, size, at)?;
        let grows = size.at_least(old.size);
        let (mut contents, is_followed) = match old.contents {
            Contents::Array(source)
                if forgotten.is_none()
                    && !(matches!(source.base, Base::Unset(_)) && path.entails(grows)?) =>
            {
                let element = source.element;
                let splice = Splice {
                    target: Array::unset(element, path.arbitrary(range_of(element))),
                    start: 0.into(),
                    length: old.size.quotient(i128::from(element.size()).into()),
                    source,
                    from: 0.into(),
                };
                (Contents::Array(Array::spliced(splice)), true.into())
            }
            kept @ (Contents::Cells(_, false)
            | Contents::Array(Array {
                base: Base::Unset(_),
                ..
            })) => (kept, grows),
            _ => return self.unsupported(path, "`realloc` of this block", at),
        };
        if let Contents::Cells(cells, _) = &mut contents {
            (cells.values_mut()).for_each(|(_, value)| value.dangle_if_into(id));
        }
        let is_followed = is_followed & size.at_least(1);
        self.support(path, is_followed, "a block that `realloc` shrinks", at)?;
        self.forgotten
            .extend(forgotten.map(|entries| (id, entries)));
        Ok(self.add_block(id, size, contents))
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
    pub(crate) fn move_bytes(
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
