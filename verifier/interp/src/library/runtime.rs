//! The heap, calls back into the program, numerals in strings, and the end of a run.

use proofmark_ir::{At, Callee, FaultKind, Function, FunctionId, Int, Scalar};
use proofmark_libc::{Memory, Runtime};

use super::LibraryCall;
use crate::state::reader::Reader;
use crate::value::{Address, Value};
use crate::{Ending, Machine, Step, Storage};

impl Runtime for LibraryCall<'_, '_> {
    fn free(&mut self, block: Value) -> Step<()> {
        self.machine.block_size(block.bits, *self.at)?;
        self.machine.release(block.bits);
        Ok(())
    }

    fn reallocate(&mut self, block: Value, size: i128) -> Step<Value> {
        let old = self.machine.block_size(block.bits, *self.at)?;
        let mut moved = Self::null();
        if size > 0 {
            moved = self.allocate(size, false)?;
            self.copy(moved, block, old.min(size as u64))?;
        }
        self.machine.release(block.bits);
        Ok(moved)
    }

    fn displace(&mut self, pointer: Value, bytes: i128) -> Step<Value> {
        let bytes = bytes.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Ok(Value::of(self.machine.displace(
            pointer.bits,
            bytes,
            *self.at,
        )))
    }

    fn function(&mut self, pointer: Value) -> Step<Option<(FunctionId, &Function)>> {
        Ok(match self.machine.callee_at(pointer.bits, *self.at)? {
            Callee::Defined(id) => Some((id, self.machine.program.function(id))),
            Callee::Library(_) => None,
        })
    }

    fn compare(&mut self, comparator: FunctionId, pair: [Value; 2]) -> Step<i128> {
        let order = self.machine.call(comparator, &pair.map(|each| each.bits))?;
        Ok(Int::I32.value(order.unwrap_or(0)))
    }

    fn permute(
        &mut self,
        base: Value,
        count: u64,
        size: u64,
        order: impl FnOnce(&mut Self, &dyn Fn(u64) -> Value) -> Step<Vec<u64>>,
    ) -> Step<()> {
        let (bytes, at) = (count.saturating_mul(size), *self.at);
        self.check_bounds(base, bytes, true)?;
        let element = |index| base.bits + index * size;
        let order = order(self, &|index| Value::of(element(index)))?;
        let machine = &mut *self.machine;
        let scratch = machine.allocate("qsort's copy", Storage::Stack, bytes, false)?;
        for (place, index) in (0..).zip(order) {
            machine.copy(scratch + place * size, element(index), size, at)?;
        }
        machine.copy(base.bits, scratch, bytes, at)?;
        machine.release(scratch);
        Ok(())
    }

    fn checked(&mut self, result: i128, int: Int, argument: i128) -> Step<Value> {
        if int.holds(result) {
            return Ok(result.into());
        }
        let computed = format!("{}({argument})", self.function.name());
        self.machine
            .overflowed(&computed, Scalar::Int(int), *self.at)
    }

    fn parse_integer(&mut self, text: Value, base: i128, is_signed: bool) -> Step<(i128, i128)> {
        let mut reader = self.numeral(text)?;
        if !matches!(base, 0 | 2..=36) {
            return self.unsupported("an invalid base");
        }
        let Some(bits) = reader.integer(usize::MAX, base as u32, is_signed) else {
            return Ok((0, 0));
        };
        // If no digit follows `0x`, the number is just the `0`, and the `x` is not consumed.
        let ends_in_prefix = base < 34 && matches!(reader.since(0), [.., b'x' | b'X']);
        let int = if is_signed { Int::I64 } else { Int::U64 };
        Ok((
            int.value(bits),
            reader.position as i128 - i128::from(ends_in_prefix),
        ))
    }

    fn parse_double(&mut self, text: Value) -> Step<(Value, usize)> {
        let mut reader = self.numeral(text)?;
        match reader.floating(usize::MAX, Scalar::DOUBLE) {
            Ok(Some((value, excess))) => Ok((value, reader.position - excess)),
            Ok(None) => Ok((Value::of(0), 0)),
            Err(_) => self.unsupported("an unusual floating number in a string"),
        }
    }

    fn exit(&mut self, status: Value) -> Step<()> {
        Err(Box::new(Ending::Exit(
            self.machine.exit_status(status, *self.at),
        )))
    }

    fn abort(&mut self) -> Step<()> {
        Err(Box::new(Ending::Abort))
    }
}

impl LibraryCall<'_, '_> {
    /// A reader that stands at the string's first byte that is not a space.
    fn numeral(&mut self, text: Value) -> Step<Reader> {
        let mut reader = Reader::new(self.machine.string(text.bits, *self.at)?);
        reader.skip_space();
        Ok(reader)
    }
}

impl Machine<'_> {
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
}
