//! Known numbers, and checked accesses to bytes.

use proofmark_ir::{FaultKind, Int, Scalar};
use proofmark_libc::Memory;

use super::LibraryCall;
use crate::machine::global_address;
use crate::value::{Address, Value};
use crate::{Ending, Step, Storage};

impl Memory for LibraryCall<'_, '_> {
    type Number = i128;
    type Value = Value;
    type Stop = Box<Ending>;

    #[inline]
    fn number(value: Value, int: Int) -> Option<i128> {
        Some(int.value(value.bits))
    }

    #[inline]
    fn wrap(&mut self, number: i128, int: Int) -> Step<i128> {
        Ok(int.value(int.wrap(number as u64)))
    }

    #[inline]
    fn decide(&mut self, condition: bool) -> Step<bool> {
        Ok(condition)
    }

    #[inline]
    fn enumerate(&mut self, size: i128) -> Step<u64> {
        Ok(size.try_into().unwrap_or(u64::MAX))
    }

    #[inline]
    fn is_usual(&mut self, condition: bool, _: &str) -> Step<bool> {
        Ok(condition)
    }

    fn spend(&mut self, steps: u64) -> Step<()> {
        self.machine.spend(steps)
    }

    fn fault<T>(
        &mut self,
        kind: FaultKind,
        describe: impl FnOnce(&mut Self) -> Step<String>,
    ) -> Step<T> {
        let description = describe(self)?;
        Err(self.machine.fault(kind, *self.at, description))
    }

    fn unsupported<T>(&mut self, what: &str) -> Step<T> {
        Err(self.machine.unsupported(what, *self.at))
    }

    #[inline]
    fn null() -> Value {
        Value::of(0)
    }

    #[inline]
    fn is_null(pointer: Value) -> bool {
        pointer.bits == 0
    }

    #[inline]
    fn offset(pointer: Value, bytes: i128) -> Value {
        Value::of(pointer.bits.wrapping_add(bytes as u64))
    }

    fn distance(&self, pointer: Value, origin: Value) -> Option<i128> {
        let [pointer, origin] = [pointer, origin].map(|each| self.machine.address(each.bits));
        (pointer.object == origin.object).then(|| (pointer.offset - origin.offset).into())
    }

    #[inline]
    fn byte(&mut self, pointer: Value, index: i128) -> Step<i128> {
        self.machine.spend(1)?;
        let address = Self::offset(pointer, index).bits;
        Ok(self
            .machine
            .read(address, Scalar::Int(Int::U8), *self.at)?
            .into())
    }

    fn load(&mut self, pointer: Value, ty: Scalar) -> Step<Value> {
        self.machine.spend(1)?;
        self.machine.load(pointer.bits, ty, *self.at)
    }

    fn load_size(&mut self, pointer: Value) -> Step<i128> {
        Ok(self
            .machine
            .read(pointer.bits, Scalar::SIZE, *self.at)?
            .into())
    }

    fn load_pointer(&mut self, pointer: Value) -> Step<Value> {
        let value = self.load(pointer, Scalar::Pointer)?;
        self.machine.require_defined(value, *self.at).map(Value::of)
    }

    fn write(&mut self, pointer: Value, bytes: &[u8]) -> Step<()> {
        self.machine.write_bytes(pointer.bits, bytes, *self.at)
    }

    fn store(&mut self, pointer: Value, ty: Scalar, value: Value) -> Step<()> {
        self.machine.store(pointer.bits, ty, value, *self.at)
    }

    fn check_bounds(&mut self, pointer: Value, size: u64, writes: bool) -> Step<()> {
        self.machine
            .locate(pointer.bits, size, writes, *self.at)
            .map(drop)
    }

    fn fill(&mut self, pointer: Value, byte: u8, size: i128) -> Step<()> {
        if size == 0 {
            return Ok(());
        }
        self.check_bounds(pointer, size as u64, true)?;
        self.write(pointer, &vec![byte; size as usize])
    }

    fn copy(&mut self, to: Value, from: Value, size: u64) -> Step<()> {
        self.machine.copy(to.bits, from.bits, size, *self.at)
    }

    fn allocate(&mut self, size: i128, zeroed: bool) -> Step<Value> {
        let (heap, size) = (
            Storage::Heap(self.machine.own_line(*self.at)),
            self.enumerate(size)?,
        );
        self.machine.allocate("", heap, size, zeroed).map(Value::of)
    }

    fn errno(&self) -> Option<Value> {
        Some(Value::of(global_address(
            self.machine.program.errno?.index(),
        )))
    }

    fn next_token(&self) -> Value {
        Value::of(self.machine.next_token)
    }

    fn set_next_token(&mut self, pointer: Value) {
        self.machine.next_token = pointer.bits;
    }

    /// glibc returns the difference, and `memcmp` perhaps that of several bytes at once.
    #[inline]
    fn order(&mut self, left: i128, right: i128, greatest: i128) -> i128 {
        self.machine.has_unspecified_order |= (left - right).abs() > 1 || greatest > 255;
        left - right
    }

    #[inline]
    fn look_up(
        &mut self,
        number: i128,
        _: (i128, i128),
        is_relative: bool,
        table: impl Fn(i128) -> i128,
    ) -> Step<i128> {
        Ok(table(number) + if is_relative { number } else { 0 })
    }

    /// Reads memory without checks, so that tracing can neither fault nor cost steps.
    fn note_comparison(&mut self, left: Option<Value>, right: Value, most: Option<i128>) {
        let machine = &mut *self.machine;
        let [left, right] = [left, Some(right)].map(|each| each.map(|it| machine.address(it.bits)));
        let Some(trace) = &mut machine.trace else {
            return;
        };
        let text = |address: Option<Address>| {
            let rest = address.and_then(|Address { object, offset }| {
                machine.objects.get(object)?.bytes.get(offset as usize..)
            });
            let mut strings = rest.unwrap_or_default().split(|&byte| byte == 0);
            let string = strings.next().unwrap_or_default();
            &string[..most.map_or(string.len(), |most| string.len().min(most as usize))]
        };
        trace.texts(self.at, text(left), text(right));
    }
}
