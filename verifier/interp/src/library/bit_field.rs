//! Accesses to some bits of a byte.

use proofmark_libc::{Bits, Memory};

use super::LibraryCall;
use crate::Step;
use crate::value::{Mark, Value};

impl LibraryCall<'_, '_> {
    /// The object that holds a byte, the byte's offset, and which of its bits are initialized.
    fn find_byte(&mut self, byte: Value, writes: bool) -> Step<(usize, usize, u8)> {
        let (object, range) = self.machine.locate(byte.bits, 1, writes, *self.at)?;
        match self.machine.objects[object]
            .mark(range.start)
            .initialized_bits()
        {
            Some(initialized) => Ok((object, range.start, initialized)),
            None => self.unsupported(
                "a bit-field that shares its bytes with a pointer or an overflowed value",
            ),
        }
    }
}

impl Bits for LibraryCall<'_, '_> {
    fn load_bits(&mut self, byte: Value, mask: u8) -> Step<Value> {
        let (object, offset, initialized) = self.find_byte(byte, false)?;
        let object = &self.machine.objects[object];
        if initialized & mask == mask {
            return Ok(Value::of(
                ((object.bytes[offset] & mask) >> mask.trailing_zeros()).into(),
            ));
        }
        let name = format!("a part of {}", self.machine.describe(object));
        Ok(self.machine.first_read(name, *self.at))
    }

    fn store_bits(&mut self, byte: Value, mask: u8, value: Value) -> Step<()> {
        let (object, offset, initialized) = self.find_byte(byte, true)?;
        if !value.is_defined() {
            return self.unsupported("an undefined value that is stored in a bit-field");
        }
        let object = &mut self.machine.objects[object];
        let placed = (value.bits as u8) << mask.trailing_zeros();
        object.bytes[offset] = object.bytes[offset] & !mask | placed & mask;
        object.marks[offset] = Mark::with_bits(initialized | mask).0;
        Ok(())
    }
}
