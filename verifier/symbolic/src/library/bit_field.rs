//! Accesses to some bits of a byte.

use proofmark_libc::{Bits, Memory};
use proofmark_smt::Term;

use super::LibraryCall;
use super::bytes::BYTE;
use crate::{Step, Value};

/// The value of the lowest bit of a mask, and the number of values that its bits can hold.
fn scale(mask: u8) -> (Term, Term) {
    let [unit, count] =
        [mask.trailing_zeros(), mask.count_ones()].map(|bits| Term::from(1i128 << bits));
    (unit, count)
}

fn selected(byte: Term, mask: u8) -> Term {
    let (unit, count) = scale(mask);
    byte.quotient(unit).remainder(count)
}

impl LibraryCall<'_, '_, '_> {
    /// A byte, and which of its bits are initialized. The others are 0.
    fn partial_byte(&mut self, pointer: Value) -> Step<(Term, u8)> {
        match self.thread.raw_byte(self.path, pointer, self.call.at)? {
            Some(Value::Unset) => Ok((0.into(), 0)),
            Some(Value::Bits(byte, initialized)) => Ok((byte, initialized)),
            _ => Ok((self.byte(pointer, 0.into())?, u8::MAX)),
        }
    }
}

impl Bits for LibraryCall<'_, '_, '_> {
    fn load_bits(&mut self, pointer: Value, mask: u8) -> Step<Value> {
        let (mut byte, initialized) = self.partial_byte(pointer)?;
        if initialized & mask != mask {
            let unset = self.thread.uninitialized(self.path, BYTE, self.call.at)?;
            byte = self.thread.as_number(self.path, unset, self.call.at)?;
        }
        Ok(selected(byte, mask).into())
    }

    fn store_bits(&mut self, pointer: Value, mask: u8, value: Value) -> Step<()> {
        let (byte, initialized) = self.partial_byte(pointer)?;
        let value = self.thread.as_number(self.path, value, self.call.at)?;
        let byte = match mask {
            u8::MAX => value,
            _ => byte + (value - selected(byte, mask)) * scale(mask).0,
        };
        let stored = match initialized | mask {
            u8::MAX => Value::Number(byte),
            initialized => Value::Bits(byte, initialized),
        };
        self.store(pointer, BYTE, stored)
    }
}
