//! `stdlib.h` and `assert.h`.

use proofmark_ir::{
    At, Callee, FaultKind, FunctionId, Int, Library, Scalar, Unary, arith, merge_sort,
};

use super::Reader;
use crate::value::{Address, Value};
use crate::{Ending, Machine, Step, Storage};

impl Machine<'_> {
    pub(super) fn heap(&mut self, function: Library, [a, b]: [u64; 2], at: At) -> Step<u64> {
        let heap = Storage::Heap(self.own_line(at));
        match function {
            Library::Malloc => self.allocate("", heap, a, false),
            Library::Calloc => self.allocate("", heap, a.saturating_mul(b), true),
            Library::Realloc if a == 0 => self.allocate("", heap, b, false),
            Library::Free if a == 0 => Ok(0),
            _ => {
                let size = self.block_size(a, at)?;
                // `realloc` always moves the block, so that a stale pointer is detected.
                let moved = if function == Library::Realloc && b > 0 {
                    self.allocate("", heap, b, false)?
                } else {
                    0
                };
                if moved != 0 {
                    self.copy(moved, a, size.min(b), at)?;
                }
                self.release(a);
                Ok(moved)
            }
        }
    }

    /// The size of the block that is about to be freed.
    fn block_size(&self, pointer: u64, at: At) -> Step<u64> {
        let address = Address::of(pointer);
        let Some(object) = self.objects.get(address.object) else {
            return Err(self.unsupported("a forged pointer", at));
        };
        let name = self.describe(object);
        let description = match object.storage {
            Storage::Heap(_) if !object.alive => format!("frees {name}, which was already freed"),
            Storage::Heap(_) if address.offset != 0 => {
                format!("frees a pointer into the middle of {name}")
            }
            Storage::Heap(_) => return Ok(object.bytes.len() as u64),
            _ => format!("frees {name}, which did not come from malloc"),
        };
        Err(self.fault(FaultKind::InvalidFree, at, description))
    }

    pub(super) fn magnitude(&mut self, function: Library, bits: u64, at: At) -> Step<Value> {
        let (ty, value) = (
            if function == Library::Abs {
                Scalar::INT
            } else {
                Scalar::LONG
            },
            bits as i64,
        );
        match value < 0 {
            true => arith::unary(Unary::Negate, ty, bits)
                .map(Value::of)
                .or_else(|_| self.overflowed(&format!("{}({value})", function.name()), ty, at)),
            false => Ok(Value::of(bits)),
        }
    }

    pub(super) fn number(
        &mut self,
        function: Library,
        [text, end, base]: [u64; 3],
        at: At,
    ) -> Step<u64> {
        let bytes = self.string(text, at)?;
        let base = if matches!(function, Library::Strtol | Library::Strtoul) {
            base
        } else {
            10
        };
        let mut reader = Reader::new(bytes.clone());
        reader.skip_space();
        let read = match function {
            Library::Atof | Library::Strtod => match reader.floating(usize::MAX, Scalar::DOUBLE) {
                Ok(read) => read.map(|(value, excess)| (value.bits, excess)),
                Err(_) => {
                    return Err(self.unsupported("an unusual floating number in a string", at));
                }
            },
            _ if base == 1 || base > 36 => return Err(self.unsupported("an invalid base", at)),
            // If no digit follows `0x`, the number is just the `0`, and the `x` is not consumed.
            _ => (reader.integer(usize::MAX, base as u32, function != Library::Strtoul)).map(
                |bits| {
                    (
                        bits,
                        usize::from(base < 34 && b"xX".contains(&bytes[reader.position - 1])),
                    )
                },
            ),
        };
        // `end` is null for the functions that have no such parameter.
        if end != 0 {
            self.write(
                end,
                Scalar::Pointer,
                text + read.map_or(0, |(_, excess)| reader.position - excess) as u64,
                at,
            )?;
        }
        let bits = read.map_or(0, |(bits, _)| bits);
        Ok(if function == Library::Atoi {
            Int::I32.wrap(bits)
        } else {
            bits
        })
    }

    fn comparator(&self, address: u64, at: At) -> Step<FunctionId> {
        match self.callee_at(address, at)? {
            Callee::Defined(id) if self.program.function(id).is_comparator() => Ok(id),
            _ => Err(self.unsupported("a comparison function of another type", at)),
        }
    }

    fn order(&mut self, comparator: FunctionId, left: u64, right: u64) -> Step<i64> {
        Ok(self.call(comparator, &[left, right])?.unwrap_or(0) as i64)
    }

    pub(super) fn sort(
        &mut self,
        [base, count, size, comparator, _]: [u64; 5],
        at: At,
    ) -> Step<u64> {
        if count > 1 && size > 0 {
            let (comparator, bytes) =
                (self.comparator(comparator, at)?, count.saturating_mul(size));
            self.locate(base, bytes, true, at)?;
            let sorted = merge_sort(
                (0..count).map(|index| base + index * size).collect(),
                &mut |left, right| self.order(comparator, left, right).map(|order| order <= 0),
            )?;
            let scratch = self.allocate("qsort's copy", Storage::Stack, bytes, false)?;
            for (index, element) in (0..).zip(sorted) {
                self.copy(scratch + index * size, element, size, at)?;
            }
            self.copy(base, scratch, bytes, at)?;
            self.release(scratch);
        }
        Ok(0)
    }

    pub(super) fn bisect(
        &mut self,
        [key, base, count, size, comparator]: [u64; 5],
        at: At,
    ) -> Step<u64> {
        let (comparator, mut range) = (self.comparator(comparator, at)?, 0..count);
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            let element = self.displace(base, (middle as i64).saturating_mul(size as i64), at);
            match self.order(comparator, key, element)? {
                0 => return Ok(element),
                ..0 => range.end = middle,
                _ => range.start = middle + 1,
            }
        }
        Ok(0)
    }

    /// `text` points to the condition, as the source spells it.
    pub(super) fn failed_assertion(&mut self, text: u64, at: At) -> Step<Box<Ending>> {
        let claim = self.bounded_string(text, 80, at)?;
        let description = format!(
            "asserts `{}`, which is false",
            String::from_utf8_lossy(&claim)
        );
        Ok(self.fault(FaultKind::Assertion, at, description))
    }
}
