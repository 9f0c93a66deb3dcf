//! Accesses to memory. An access to a summary, or to what a deferred call may change, blocks the run.

use std::collections::BTreeMap;

use proofmark_ir::{FaultKind, Instruction, Scalar, SlotId};

use super::evaluate::constant;
use super::machine::{Machine, Status, Step, Stop};
use super::state::{Block, Object, Value};

/// The greatest size of an object, in bytes.
const MAX_SIZE: i128 = 1 << 12;

impl Block {
    /// The offsets of the cells that share a byte with a value of type `ty` at `offset`.
    fn overlapping(&self, offset: u64, ty: Scalar) -> Vec<u64> {
        let before_end = self.cells.range(..offset + ty.size());
        let cells = before_end.filter(|(start, (stored, _))| *start + stored.size() > offset);
        cells.map(|(start, _)| *start).collect()
    }

    /// The value at `offset`. `Unset` if it is uninitialized, or was stored as another type.
    pub fn read(&self, offset: u64, ty: Scalar) -> Value {
        match self.cells.get(&offset) {
            Some(&(stored, value)) if stored == ty => value,
            _ if self.is_zeroed && self.overlapping(offset, ty).is_empty() => constant(ty, 0),
            _ => Value::Unset,
        }
    }
}

impl Machine<'_, '_> {
    /// Checks that `pointer` leads into a block that the run may access now. Returns its index, the block and the
    /// offset.
    pub fn locate(&mut self, pointer: Value, writes: bool) -> Step<(usize, &mut Block, u64)> {
        let (index, offset) = match pointer {
            Value::Pointer(index, offset) => (index, offset),
            Value::Last(index) => (index, 0),
            Value::Null => return self.fault(FaultKind::NullDereference),
            Value::Dangling => return self.alarm("an object that may have been freed"),
            _ => return self.alarm("a use of a global or a stream"),
        };
        self.run().touched.push(Value::Pointer(index, 0));
        let is_locked = self.is_locked(index, writes);
        let status = match &mut self.run().objects[index] {
            Object::Block(block) if !is_locked => return Ok((index, block, offset)),
            Object::Summary(summary) if !is_locked => {
                Status::Needs(*summary, pointer == Value::Last(index))
            }
            _ => Status::Waits,
        };
        Err(Stop::Blocked(status))
    }

    pub fn displace(&mut self, pointer: Value, bytes: i128) -> Step<Value> {
        let (index, block, offset) = self.locate(pointer, false)?;
        match u64::try_from(bytes.saturating_add(offset.into())) {
            Ok(offset) if offset < block.size => Ok(Value::Pointer(index, offset)),
            _ => self.alarm("a pointer that may leave its object"),
        }
    }

    pub fn load(&mut self, address: Value, ty: Scalar) -> Step<Value> {
        let (_, block, offset) = self.locate(address, false)?;
        if offset + ty.size() > block.size {
            return self.alarm("a read that may be out of bounds");
        }
        Ok(block.read(offset, ty))
    }

    fn store(&mut self, address: Value, ty: Scalar, value: Value) -> Step {
        let (_, block, offset) = self.locate(address, true)?;
        let is_same_cell = |start: &u64| *start == offset && block.cells[start].0 == ty;
        if offset + ty.size() > block.size
            || !block.overlapping(offset, ty).iter().all(is_same_cell)
        {
            return self.alarm("a write that may be out of bounds, or of another type");
        }
        block.cells.insert(offset, (ty, value));
        Ok(())
    }

    fn copy(&mut self, to: Value, from: Value, size: u64) -> Step {
        let (source, block, start) = self.locate(from, false)?;
        let copied = block.clone();
        let (target, block, offset) = self.locate(to, true)?;
        if source == target || [start, offset] != [0; 2] || [copied.size, block.size] != [size; 2] {
            return self.alarm("a copy of a part of an object");
        }
        (block.cells, block.is_zeroed) = (copied.cells, copied.is_zeroed);
        Ok(())
    }

    /// Executes an instruction that writes to memory, or starts or ends a slot's lifetime.
    pub fn change_memory(&mut self, instruction: &Instruction) -> Step {
        match instruction {
            Instruction::Store {
                ty,
                address,
                value,
                at,
            } => {
                self.at = *at;
                let (value, address) = (self.evaluate(value)?, self.address(address, true)?);
                self.store(address, *ty, value)
            }
            Instruction::Copy { to, from, size, .. } => {
                let (from, to) = (self.evaluate(from)?, self.evaluate(to)?);
                self.copy(to, from, *size)
            }
            Instruction::Enter { slot, zeroed, .. } => {
                self.end_slot(*slot);
                self.start_slot(*slot, *zeroed)
            }
            Instruction::Leave(slot) => {
                self.end_slot(*slot);
                Ok(())
            }
            _ => self.alarm("a constant in memory"),
        }
    }

    pub fn allocate(
        &mut self,
        size: Option<i128>,
        is_on_heap: bool,
        is_zeroed: bool,
    ) -> Step<Value> {
        let Some(size @ 1..=MAX_SIZE) = size else {
            return self.alarm("an object whose size is unknown or large");
        };
        Ok(self.run().add(Object::Block(Block {
            size: size as u64,
            is_on_heap,
            is_zeroed,
            cells: BTreeMap::new(),
        })))
    }

    pub fn free(&mut self, pointer: Value) -> Step {
        if pointer == Value::Null {
            return Ok(());
        }
        let (index, block, offset) = self.locate(pointer, true)?;
        if !block.is_on_heap || offset != 0 {
            return self.alarm("a free of what may not come from malloc");
        }
        self.release(index);
        Ok(())
    }

    /// Ends an object's lifetime.
    pub fn release(&mut self, index: usize) {
        self.run().rewrite(|value| match value.object() {
            Some(target) if target == index => Value::Dangling,
            _ => value,
        });
    }

    /// The address of a slot, whose lifetime starts here if a jump has skipped its declaration.
    pub fn slot(&mut self, slot: SlotId) -> Step<Value> {
        if self.frame().slots[slot.index()] == Value::Unset {
            self.start_slot(slot, false)?;
        }
        Ok(self.frame().slots[slot.index()])
    }

    fn start_slot(&mut self, slot: SlotId, is_zeroed: bool) -> Step {
        let size = self.function().slots[slot.index()].size.map(i128::from);
        self.frame().slots[slot.index()] = self.allocate(size, false, is_zeroed)?;
        Ok(())
    }

    fn end_slot(&mut self, slot: SlotId) {
        if let Some(index) = std::mem::take(&mut self.frame().slots[slot.index()]).object() {
            self.release(index);
        }
    }
}
