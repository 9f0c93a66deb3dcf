//! The heap, calls back into the program, numerals in strings, and the end of a run.

use proofmark_ir::{At, Callee, FaultKind, Float, Function, FunctionId, Int, Scalar, errno};
use proofmark_libc::numeral::Numeral;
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

    fn parse_float(&mut self, text: Value, float: Float) -> Step<Numeral<Value, i128>> {
        let bytes = self.machine.string(text.bits, *self.at)?;
        let mut reader = Reader::new(bytes.to_ascii_lowercase());
        reader.skip_space();
        let (start, ty) = (reader.position, Scalar::Float(float));
        let (mut value, length) = match reader.floating(usize::MAX, ty) {
            Ok(Some((value, excess))) => (value, reader.position - excess),
            Ok(None) => (Value::of(0), 0),
            Err(_) if !is_exotic(&bytes[reader.position..]) => (Value::of(0), 0),
            Err(_) => return self.unsupported("an unusual floating number in a string"),
        };
        let written = bytes.get(start..length).unwrap_or_default();
        let error = range_error(float, value.bits, written);
        if self.machine.is_exact(ty) {
            value = self.machine.exact_input(ty, value, written)?;
        }
        Ok(Numeral {
            value,
            length: length as i128,
            error,
        })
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

/// Whether a text starts with an infinity, a NaN or a hexadecimal number.
fn is_exotic(text: &[u8]) -> bool {
    let text = text.to_ascii_lowercase();
    [&b"inf"[..], b"nan", b"0x"]
        .iter()
        .any(|start| text.starts_with(start))
}

/// What `errno` becomes when `written` is read as the float with these bits.
fn range_error(float: Float, bits: u64, written: &[u8]) -> Option<i32> {
    let digits = written.iter().take_while(|byte| !b"eE".contains(byte));
    let is_zero = !{ digits }.any(|byte| matches!(byte, b'1'..=b'9'));
    let least_normal = match float {
        Float::F32 => f32::MIN_POSITIVE.into(),
        Float::F64 => f64::MIN_POSITIVE,
    };
    match float.value(bits).abs() {
        _ if is_zero => None,
        0.0 | f64::INFINITY => Some(errno::ERANGE),
        // Here it depends on whether the number is exact.
        tiny if tiny <= least_normal => Some(errno::UNKNOWN),
        _ => None,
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
