//! Accesses to objects. Each unfolds the node that it touches.

use std::ops::Range;

use proofmark_ir::Scalar;

use crate::choices::{Step, alarm};
use crate::machine::Machine;
use crate::place::{Origin, PlaceId};
use crate::state::{Object, Place, Value};

/// The greatest size of an object, in bytes.
const MAX_SIZE: i64 = 1 << 12;

fn overlaps(&(offset, ty, _): &(u32, Scalar, Value), bytes: &Range<u32>) -> bool {
    offset < bytes.end && bytes.start < offset + ty.size() as u32
}

impl Object {
    /// The value at `offset`. `None` if it is uninitialized, or was stored as another type.
    pub fn read(&self, offset: u32, ty: Scalar) -> Option<Value> {
        let bytes = offset..offset + ty.size() as u32;
        match (self.cells.iter().find(|cell| overlaps(cell, &bytes)), ty) {
            (Some(&(at, stored, value)), _) => ((at, stored) == (offset, ty)).then_some(value),
            (None, Scalar::Pointer) => self.zeroed.then_some(Value::Null),
            (None, _) => self.zeroed.then_some(Value::Constant(0)),
        }
    }

    /// The cells in these bytes. A cell that lies only partly in them raises an alarm.
    fn cells_in(&self, bytes: &Range<u32>) -> Step<Vec<(u32, Scalar, Value)>> {
        let cells: Vec<_> = self
            .cells
            .iter()
            .filter(|cell| overlaps(cell, bytes))
            .copied()
            .collect();
        match cells
            .iter()
            .all(|&(offset, ty, _)| bytes.start <= offset && offset + ty.size() as u32 <= bytes.end)
        {
            true => Ok(cells),
            false => alarm("memory that is used as two types"),
        }
    }
}

impl Machine<'_> {
    pub(crate) fn allocate(&mut self, origin: Origin, size: Value, zeroed: bool) -> Step<Value> {
        let Value::Constant(size @ 1..=MAX_SIZE) = size else {
            return alarm("an object whose size is unknown or large");
        };
        let place = self
            .state
            .add(Place::Object(Object::new(origin, size as u32, zeroed)));
        self.state.provenance.places[place].is_new = origin == Origin::Allocated;
        Ok(Value::Pointer(place, 0))
    }

    /// Checks that `size` bytes at `address` lie in a live object. Returns its place, the object and the range of those
    /// bytes.
    pub(crate) fn locate(
        &mut self,
        address: Value,
        size: u64,
    ) -> Step<(PlaceId, &mut Object, Range<u32>)> {
        let (place, offset) = match address {
            Value::Pointer(place, offset) => (self.unfolded(place)?, offset),
            Value::Null => return alarm("a pointer that may be null"),
            _ => return alarm("an access to an array or a string"),
        };
        match &mut self.state.skeleton.places[place] {
            Place::Object(object) if size.saturating_add(offset.into()) <= object.size.into() => {
                Ok((place, object, offset..offset + size as u32))
            }
            Place::Object(_) => alarm("an access that may be out of bounds"),
            Place::Opaque => alarm("a recursive call that reaches back into its caller's nodes"),
            _ => alarm("an object that may have been freed"),
        }
    }

    pub(crate) fn load(&mut self, address: Value, ty: Scalar) -> Step<Value> {
        let (_, object, bytes) = self.locate(address, ty.size())?;
        match (object.read(bytes.start, ty), ty) {
            (None, _) => alarm("a value that may be uninitialized"),
            (Some(Value::Constant(_)), Scalar::Float(_) | Scalar::Extended) => self.unknown(ty),
            (Some(value), _) => Ok(value),
        }
    }

    /// Drops the cells in some bytes that are about to be written.
    fn clear(&mut self, address: Value, size: u64) -> Step<(&mut Object, Range<u32>)> {
        let (_, object, bytes) = self.locate(address, size)?;
        if object.read_only {
            return alarm("a write to a constant");
        }
        let (origin, old) = (object.origin, object.cells_in(&bytes)?);
        object.cells.retain(|cell| !overlaps(cell, &bytes));
        if let Origin::Given(_) = origin {
            self.effects
                .written
                .extend(old.iter().map(|&(offset, ..)| offset));
        }
        self.locate(address, size)
            .map(|(_, object, bytes)| (object, bytes))
    }

    pub(crate) fn store(&mut self, address: Value, ty: Scalar, value: Value) -> Step {
        let (object, bytes) = self.clear(address, ty.size())?;
        let index = object
            .cells
            .partition_point(|&(offset, ..)| offset < bytes.start);
        object.cells.insert(index, (bytes.start, ty, value));
        Ok(())
    }

    pub(crate) fn copy(&mut self, to: Value, from: Value, size: u64) -> Step {
        let (target, _, written) = self.locate(to, size)?;
        let (source, object, read) = self.locate(from, size)?;
        if source == target && written.start < read.end && read.start < written.end {
            return alarm("a copy between overlapping bytes");
        }
        let (cells, zeroed) = (object.cells_in(&read)?, object.zeroed);
        let (object, bytes) = self.clear(to, size)?;
        if bytes == (0..object.size) {
            object.zeroed = zeroed;
        } else if object.zeroed && !zeroed {
            return alarm("a copy of bytes that may be uninitialized");
        }
        object.cells.extend(
            cells
                .into_iter()
                .map(|(offset, ty, value)| (offset - read.start + bytes.start, ty, value)),
        );
        object.cells.sort_by_key(|&(offset, ..)| offset);
        Ok(())
    }

    /// Fills a whole object with zeros.
    pub(crate) fn zero(&mut self, address: Value, size: u64) -> Step {
        let (object, bytes) = self.clear(address, size)?;
        object.zeroed = true;
        match bytes == (0..object.size) {
            true => Ok(()),
            false => alarm("memset on a part of an object"),
        }
    }

    pub(crate) fn free(&mut self, address: Value) -> Step {
        if address == Value::Null {
            return Ok(());
        }
        let (place, object, bytes) = self.locate(address, 1)?;
        if !object.is_on_heap() || bytes.start != 0 {
            return alarm("a free of what may not come from malloc");
        }
        self.effects.frees_given |= matches!(object.origin, Origin::Given(_));
        self.state.skeleton.places[place] = Place::Dead;
        Ok(())
    }

    /// Whether two pointers are equal.
    pub(crate) fn are_same(&mut self, left: Value, right: Value) -> Step<bool> {
        let (one, other, offsets) = match (left, right) {
            (Value::Null, _) | (_, Value::Null) | (Value::Function(_), Value::Function(_)) => {
                return Ok(left == right);
            }
            (Value::Pointer(one, at), Value::Pointer(other, offset)) => (one, other, [at, offset]),
            _ => return alarm("a comparison of pointers to arrays or strings"),
        };
        let summary = |place| {
            self.state.skeleton.places[self.state.resolve(place)]
                .end()
                .map(|end| end.summary)
        };
        if summary(one) == summary(other) {
            self.unfolded(one)?;
        }
        let places = [one, other].map(|place| self.state.resolve(place));
        match places
            .iter()
            .any(|&place| self.state.skeleton.places[place] == Place::Dead)
        {
            true => alarm("a comparison with a pointer that may have been freed"),
            false => Ok(places[0] == places[1] && offsets[0] == offsets[1]),
        }
    }
}
