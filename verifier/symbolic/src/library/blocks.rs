//! Blocks of memory: allocating, filling, moving and sorting them. Each size is a path of its own.

use std::collections::BTreeMap;

use proofmark_ir::{At, Callee, FaultKind, FunctionId, Scalar, merge_sort};
use proofmark_smt::Term;

use super::string::shifted;
use crate::memory::{Base, Contents, Object};
use crate::{Array, ObjectId, Path, Step, Thread, Value};

/// The greatest size or count that is followed, where it depends on the input.
const MAX_ENUMERATED: i128 = 512;
const MAX_CONSTANT: i128 = 1 << 16;

impl Thread<'_> {
    pub(super) fn small(&self, path: &mut Path, number: Term, at: At) -> Step<usize> {
        match path.enumerate(number, 0..=MAX_ENUMERATED)? {
            Some(number @ 0..=MAX_CONSTANT) => Ok(number as usize),
            _ => self.unsupported(path, "a large size given to a library function", at),
        }
    }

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

    pub(super) fn free(&mut self, path: &mut Path, block: Value, at: At) -> Step<Value> {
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
                Ok(Value::Unset)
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
        self.free(path, block, at).map(|_| moved)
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

    pub(super) fn fill(
        &mut self,
        path: &mut Path,
        target: Value,
        byte: Term,
        size: Term,
        at: At,
    ) -> Step<Value> {
        let byte = byte.remainder(256.into());
        if let (Value::Pointer(id, offset), Some(0)) = (target, byte.constant())
            && let Some(object) = self.objects.get_mut(&id).filter(|object| !object.read_only)
            && path.entails(offset.equals(0) & size.equals(object.size))?
        {
            match &mut object.contents {
                Contents::Array(array) => {
                    (array.base, array.writes) = (Base::Table([].into()), Vec::new())
                }
                cells => *cells = Contents::Cells(BTreeMap::new(), true),
            }
            return Ok(target);
        }
        let size = self.small(path, size, at)?;
        match self
            .element(target)
            .filter(|element| byte.constant() == Some(0) && size % element.size() as usize == 0)
        {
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
                })?;
            }
            None => self.set_bytes(path, target, vec![byte; size], at)?,
        }
        Ok(target)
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
            return if size == 0 {
                Ok(())
            } else {
                self.copy(path, to, from, size as u64, at)
            };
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

    pub(super) fn sort(
        &mut self,
        path: &mut Path,
        base: Value,
        [count, size]: [Term; 2],
        comparator: Value,
        at: At,
    ) -> Step<Value> {
        let (count, size) = (self.small(path, count, at)?, self.small(path, size, at)?);
        let comparator = self.comparator(path, comparator, at)?;
        if count > 1 && size > 0 {
            let (id, _) = self.locate(path, base, (count * size) as u64, true, at)?;
            // glibc moves the elements while it sorts. So the comparator gets a copy of each, and may not access the
            // array.
            let mut copies = Vec::new();
            for index in 0..count {
                let copy = self.allocate(path, (size as i128).into(), false, at)?;
                self.move_bytes(path, copy, shifted(base, index * size), size, at)?;
                if let Value::Pointer(block, _) = copy {
                    self.objects
                        .entry(block)
                        .and_modify(|object| object.read_only = true);
                }
                copies.push(copy);
            }
            let array = self.objects.remove(&id).expect("it was just located");
            // While the array is out of `objects`, its id must not be given to a new block.
            self.sorting.push(id);
            let sorted = merge_sort(copies, &mut |left, right| {
                let order = self.order(path, comparator, [left, right], at)?;
                path.decide(order.at_most(0))
            })?;
            self.sorting.pop();
            self.objects.insert(id, array);
            for (index, copy) in sorted.into_iter().enumerate() {
                self.move_bytes(path, shifted(base, index * size), copy, size, at)?;
                self.free(path, copy, at)?;
            }
        }
        Ok(Value::Unset)
    }

    pub(super) fn bisect(
        &mut self,
        path: &mut Path,
        [key, base]: [Value; 2],
        [count, size]: [Term; 2],
        comparator: Value,
        at: At,
    ) -> Step<Value> {
        let (mut range, size) = (0..self.small(path, count, at)?, self.small(path, size, at)?);
        let comparator = self.comparator(path, comparator, at)?;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            let element = self.displace(path, base, ((middle * size) as i128).into(), at)?;
            let order = self.order(path, comparator, [key, element], at)?;
            if path.decide(order.equals(0))? {
                return Ok(element);
            }
            range = if path.decide(order.below(0))? {
                range.start..middle
            } else {
                middle + 1..range.end
            };
        }
        Ok(Value::null())
    }

    fn comparator(&self, path: &mut Path, function: Value, at: At) -> Step<FunctionId> {
        match function {
            Value::Function(Callee::Defined(id))
                if self
                    .context
                    .program_info
                    .program
                    .function(id)
                    .is_comparator() =>
            {
                Ok(id)
            }
            _ => self.unsupported(path, "a comparison function of another type", at),
        }
    }

    fn order(
        &mut self,
        path: &mut Path,
        comparator: FunctionId,
        pair: [Value; 2],
        at: At,
    ) -> Step<Term> {
        match self.call_back(path, comparator, &pair, at)? {
            Value::Number(order) => Ok(order),
            _ => self.fault(path, FaultKind::MissingReturn, at),
        }
    }
}
