//! Objects and memory accesses. An object's number is never reused, so a stale pointer is always
//! detected.

use std::collections::BTreeMap;
use std::ops::Range;

use proofmark_ir::{At, Extended, FaultKind, Int, Scalar};

use crate::state::memory::{Object, Storage};
use crate::value::{Address, Mark, Value};
use crate::{Ending, Leak, Machine, Step};

/// The memory that is charged for each entry in the table of objects, dead or alive.
const OVERHEAD: u64 = size_of::<Object>() as u64;

impl<'p> Machine<'p> {
    /// Makes an object, and returns its address.
    pub fn allocate(
        &mut self,
        name: &'p str,
        storage: Storage,
        size: u64,
        zeroed: bool,
    ) -> Step<u64> {
        self.memory = self.memory.saturating_add(size).saturating_add(OVERHEAD);
        if self.memory > self.limits.memory.min(Address::MAX_OFFSET as u64) {
            return Err(Box::new(Ending::Exhausted));
        }
        // Large blocks come from the system already zeroed.
        self.spend(4 + size.min(1 << 17) / 64)?;
        // The allocator clears them itself once it has reused one, as it does in a long series.
        self.spend_nanoseconds(if size > 1 << 17 { size / 8 } else { 0 })?;
        let (bytes, marks) = (
            vec![0; size as usize],
            vec![Mark::UNTOUCHED.0; size as usize],
        );
        let untouched = if zeroed { Mark::DEFINED } else { Mark::FRESH };
        self.objects.push(Object {
            name,
            storage,
            alive: true,
            read_only: false,
            untouched,
            bytes,
            marks,
        });
        Ok(Address::start(self.objects.len() - 1))
    }

    /// Resets a live object to its initial state.
    pub(crate) fn reset(&mut self, address: u64, zeroed: bool) -> Step<()> {
        let object = &mut self.objects[Address::of(address).object];
        object.bytes.fill(0);
        object.marks.fill(Mark::UNTOUCHED.0);
        (object.read_only, object.untouched) =
            (false, if zeroed { Mark::DEFINED } else { Mark::FRESH });
        let size = object.bytes.len();
        self.spend(size as u64 / 64)
    }

    pub(crate) fn release(&mut self, address: u64) {
        let object = &mut self.objects[Address::of(address).object];
        self.memory -= object.bytes.len() as u64;
        (object.alive, object.bytes, object.marks) = (false, Vec::new(), Vec::new());
    }

    /// Whether the object at this address was freed or has gone out of scope.
    pub fn is_dead(&self, address: u64) -> bool {
        let object = self.objects.get(self.address(address).object);
        object.is_some_and(|object| !object.alive)
    }

    /// The object and the bytes that an access touches.
    #[inline(always)]
    pub(crate) fn locate(
        &mut self,
        address: u64,
        size: u64,
        writes: bool,
        at: At,
    ) -> Step<(usize, Range<usize>)> {
        if Address::of(address).object >= self.objects.len()
            && let Some(plain) = self.enter_part(address, size, writes, at)?
        {
            return self.locate_in_object(plain, size, writes, at);
        }
        self.locate_in_object(address, size, writes, at)
    }

    /// Like [`Self::locate`], for a pointer that is not confined.
    #[inline(always)]
    pub(crate) fn locate_in_object(
        &self,
        address: u64,
        size: u64,
        writes: bool,
        at: At,
    ) -> Step<(usize, Range<usize>)> {
        let Address { object, offset } = Address::of(address);
        let end = (offset as u64).saturating_add(size);
        match self.objects.get(object) {
            Some(found) if end <= found.bytes.len() as u64 && !(writes && found.read_only) => {
                Ok((object, offset as usize..end as usize))
            }
            _ => Err(self.bad_access(Address { object, offset }, size, writes, at)),
        }
    }

    #[cold]
    fn bad_access(&self, address: Address, size: u64, writes: bool, at: At) -> Box<Ending> {
        let verb = if writes { "writes" } else { "reads" };
        let Some(object) = self.objects.get(address.object) else {
            return self.unsupported("a forged pointer", at);
        };
        let (name, length) = (self.describe(object), object.bytes.len() as u64);
        match object.storage {
            _ if address.object == 0 => self.fault(
                FaultKind::NullDereference,
                at,
                format!("{verb} through a null pointer"),
            ),
            Storage::Foreign => self.unsupported(format!("an access to {name}"), at),
            Storage::Heap(_) if !object.alive => self.fault(
                FaultKind::UseAfterFree,
                at,
                format!("{verb} {name}, which was already freed"),
            ),
            _ if !object.alive => self.fault(
                FaultKind::UseAfterFree,
                at,
                format!("{verb} {name}, which ended with its block or function"),
            ),
            _ if address.offset < 0 => self.fault(
                FaultKind::OutOfBounds,
                at,
                format!("{verb} before the start of {name}"),
            ),
            _ if (address.offset as u64).saturating_add(size) > length => self.fault(
                FaultKind::OutOfBounds,
                at,
                format!("{verb} past the end of {name}, which has {length} bytes"),
            ),
            _ => self.unsupported(format!("a write to {name}, which is constant"), at),
        }
    }

    pub(crate) fn describe(&self, object: &Object) -> String {
        match object.storage {
            Storage::Heap(at) if object.name.is_empty() => format!(
                "the block allocated at line {}",
                self.program.line(at).number
            ),
            _ => object.name.to_owned(),
        }
    }

    #[inline]
    pub(crate) fn load(&mut self, address: u64, ty: Scalar, at: At) -> Step<Value> {
        if ty == Scalar::Extended {
            return self.load_extended(address, at);
        }
        let (index, range) = self.locate(address, ty.size(), false, at)?;
        let object = &self.objects[index];
        let bits = match object.bytes[range.clone()] {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => {
                u64::from_le_bytes(bytes.try_into().expect("a scalar has 1, 2, 4 or 8 bytes"))
            }
        };
        let (bits, expected) = match ty {
            Scalar::Int(int) => (int.wrap(bits), Mark::DEFINED),
            _ => (bits, Mark::of_stored(ty, bits)),
        };
        if (object.marks[range.clone()].iter()).all(|&mark| mark == expected.0) {
            if ty == Scalar::Int(Int::Bool) && bits > 1 {
                return Err(self.unsupported("a _Bool whose byte is neither 0 nor 1", at));
            }
            return Ok(Value::of(bits));
        }
        match range
            .map(|offset| object.mark(offset))
            .find(|&mark| mark != expected)
        {
            None => Ok(Value::of(bits)),
            Some(Mark::DEFINED | Mark::POINTER) => {
                Err(self.unsupported("a pointer that shares its bytes with a number", at))
            }
            Some(mark) if mark.is_partial() => {
                Err(self.unsupported("a byte in which only some bit-fields are initialized", at))
            }
            Some(Mark::FRESH) => {
                let name = self.describe(object);
                Ok(self.first_read(
                    if object.bytes.len() as u64 == ty.size() {
                        name
                    } else {
                        format!("a part of {name}")
                    },
                    at,
                ))
            }
            Some(mark) => Ok(Value::marked(bits, mark)),
        }
    }

    #[inline]
    pub(crate) fn store(&mut self, address: u64, ty: Scalar, value: Value, at: At) -> Step<()> {
        let (index, range) = self.locate(address, ty.size(), true, at)?;
        let object = &mut self.objects[index];
        let mark = if value.is_defined() {
            Mark::of_stored(ty, value.bits)
        } else {
            value.mark()
        };
        for (offset, byte) in range.zip(value.bits.to_le_bytes()) {
            (object.bytes[offset], object.marks[offset]) = (byte, mark.0);
        }
        if ty == Scalar::Extended {
            return self.store_high(address, value, at);
        }
        Ok(())
    }

    /// A `long double` is 8 bytes of significand, 2 of sign and exponent, and 6 that are never touched.
    #[cold]
    #[inline(never)]
    fn load_extended(&mut self, address: u64, at: At) -> Step<Value> {
        let (index, _) = self.locate(address, Scalar::Extended.size(), false, at)?;
        let object = &self.objects[index];
        if object.bytes.len() as u64 == Scalar::Extended.size() && object.mark(0) == Mark::FRESH {
            return Ok(self.first_read(self.describe(object), at));
        }
        let low = self.load(address, Scalar::SIZE, at)?;
        let high = self.load(address + 8, Scalar::Int(Int::U16), at)?;
        let number = Extended::new(low.bits, high.bits as u16);
        match [low, high].into_iter().find(|part| !part.is_defined()) {
            Some(unset) => Ok(unset),
            None if number.is_canonical() => Ok(number.into()),
            None => Err(self.unsupported("bytes that are not those of any long double", at)),
        }
    }

    #[cold]
    #[inline(never)]
    fn store_high(&mut self, address: u64, value: Value, at: At) -> Step<()> {
        let high = Value::marked(value.extended().high.into(), value.mark());
        self.store(address + 8, Scalar::Int(Int::U16), high, at)
    }

    /// Reads a value that must be defined.
    pub fn read(&mut self, address: u64, ty: Scalar, at: At) -> Step<u64> {
        let value = self.load(address, ty, at)?;
        Ok(self.external_bits(ty, self.require_defined(value, at)?))
    }

    /// Reads a number or a pointer without faulting. Returns `None` if it is inaccessible or
    /// marked.
    pub fn peek(&self, address: u64, ty: Scalar) -> Option<u64> {
        let (index, range) = self
            .locate_in_object(self.unconfined(address), ty.size(), false, At::default())
            .ok()?;
        let object = &self.objects[index];
        let is_set = range
            .clone()
            .all(|offset| matches!(object.mark(offset), Mark::DEFINED | Mark::POINTER));
        let bits = object.bytes[range]
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        is_set.then_some(match ty {
            Scalar::Int(int) => int.wrap(bits),
            Scalar::Pointer => self.unconfined(bits),
            _ => bits,
        })
    }

    pub fn write(&mut self, address: u64, ty: Scalar, bits: u64, at: At) -> Step<()> {
        self.store(address, ty, Value::of(bits), at)
    }

    pub fn write_bytes(&mut self, address: u64, bytes: &[u8], at: At) -> Step<()> {
        self.spend(bytes.len() as u64 / 16)?;
        let (index, range) = self.locate(address, bytes.len() as u64, true, at)?;
        self.objects[index].bytes[range.clone()].copy_from_slice(bytes);
        self.objects[index].marks[range].fill(Mark::DEFINED.0);
        Ok(())
    }

    /// Copies bytes as they are, initialized or not. The ranges may overlap.
    pub(crate) fn copy(&mut self, to: u64, from: u64, size: u64, at: At) -> Step<()> {
        let (source, range) = self.locate(from, size, false, at)?;
        let source = &self.objects[source];
        let copied: Vec<_> = range
            .map(|offset| (source.bytes[offset], source.mark(offset).0))
            .collect();
        let (target, range) = self.locate(to, size, true, at)?;
        let target = &mut self.objects[target];
        for (offset, byte) in range.zip(copied) {
            (target.bytes[offset], target.marks[offset]) = byte;
        }
        self.spend(size / 8)
    }

    /// For each object, whether it is reachable from a variable in memory or from one of `roots`.
    pub(crate) fn reached(&self, roots: impl Iterator<Item = u64>) -> Vec<bool> {
        let mut reached = vec![false; self.objects.len()];
        let mut pending: Vec<_> = (0..self.objects.len())
            .filter(|&index| !self.objects[index].is_block())
            .collect();
        pending.extend(roots.map(|root| self.address(root).object));
        while let Some(index) = pending.pop() {
            if reached
                .get_mut(index)
                .is_some_and(|reached| !std::mem::replace(reached, true))
            {
                let object = &self.objects[index];
                // A packed struct may hold a pointer at any offset.
                let mut offset = 0;
                while let Some(word) = object.bytes[offset..].first_chunk::<8>() {
                    let marks = &object.marks[offset..offset + 8];
                    match marks.iter().rposition(|&mark| mark != Mark::POINTER.0) {
                        Some(last) => offset += last + 1,
                        None => {
                            pending.push(self.address(u64::from_le_bytes(*word)).object);
                            offset += 8;
                        }
                    }
                }
            }
        }
        reached
    }

    pub(crate) fn count_blocks(&self) -> usize {
        self.objects.iter().filter(|it| it.is_block()).count()
    }

    /// Records which blocks are still reachable as `main` is about to return.
    pub(crate) fn note_held_blocks(&mut self) {
        if self.count_blocks() > 0 {
            self.held_by_main = self.reached(self.pointers_in_registers());
        }
    }

    /// The heap blocks that are reachable from `roots`, a global or a live local, and those that are not.
    pub(crate) fn leaks(&self, roots: impl Iterator<Item = u64>) -> (Vec<Leak>, Vec<Leak>) {
        if self.count_blocks() == 0 {
            return Default::default();
        }
        let reached = self.reached(roots);
        (self.unfreed(&reached, true), self.unfreed(&reached, false))
    }

    fn unfreed(&self, reached: &[bool], are_reached: bool) -> Vec<Leak> {
        let mut lines = BTreeMap::<_, (usize, bool)>::new();
        for (index, object) in self.objects.iter().enumerate() {
            if let Storage::Heap(at) = object.storage
                && object.alive
                && reached[index] == are_reached
            {
                let (blocks, is_lost_early) = lines.entry((at, object.name)).or_default();
                *blocks += 1;
                // Only the nodes that were passed to a function have a name.
                *is_lost_early |= !are_reached
                    && object.name.is_empty()
                    && self.held_by_main.get(index) != Some(&true);
            }
        }
        let message = |name: &str| {
            if name.is_empty() {
                "allocates a block that is never freed".to_owned()
            } else {
                format!("loses {name} without freeing it")
            }
        };
        lines
            .into_iter()
            .map(|((at, name), (blocks, is_lost_early))| Leak {
                fault: self.describe_fault(FaultKind::MemoryLeak, at, &message(name)),
                blocks,
                is_lost_early,
            })
            .collect()
    }
}
