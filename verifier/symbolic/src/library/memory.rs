//! Terms as numbers, branches as forks, and accesses that the run's UB policy checks.

use proofmark_ir::{FaultKind, Int, Scalar};
use proofmark_libc::Memory;
use proofmark_smt::{Formula, Term};

use super::LibraryCall;
use crate::{Halt, ObjectId, Step, Value, integer};

/// The greatest size or count that is followed, where it depends on the input.
const MAX_ENUMERATED: i128 = 512;
const MAX_CONSTANT: i128 = 1 << 16;

impl Memory for LibraryCall<'_, '_, '_> {
    type Number = Term;
    type Value = Value;
    type Stop = Halt;

    fn number(value: Value, _: Int) -> Option<Term> {
        match value {
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    fn wrap(&mut self, number: Term, int: Int) -> Step<Term> {
        integer::wrap(self.path, number, int)
    }

    fn decide(&mut self, condition: Formula) -> Step<bool> {
        self.path.decide(condition)
    }

    fn enumerate(&mut self, size: Term) -> Step<u64> {
        match self.path.enumerate(size, 0..=MAX_ENUMERATED)? {
            Some(size @ 0..=MAX_CONSTANT) => Ok(size as u64),
            _ => self.unsupported("a large size given to a library function"),
        }
    }

    fn is_usual(&mut self, condition: Formula, what: &str) -> Step<bool> {
        self.thread
            .support(self.path, condition, what, self.call.at)?;
        Ok(true)
    }

    fn spend(&mut self, steps: u64) -> Step<()> {
        self.path.spend(steps)
    }

    fn fault<T>(&mut self, kind: FaultKind, _: impl FnOnce(&mut Self) -> Step<String>) -> Step<T> {
        self.thread.fault(self.path, kind, self.call.at)
    }

    fn unsupported<T>(&mut self, what: &str) -> Step<T> {
        self.thread.unsupported(self.path, what, self.call.at)
    }

    fn null() -> Value {
        Value::null()
    }

    fn is_null(pointer: Value) -> bool {
        pointer == Value::null()
    }

    fn offset(pointer: Value, bytes: Term) -> Value {
        pointer.moved(bytes)
    }

    fn distance(&self, pointer: Value, origin: Value) -> Option<Term> {
        match (pointer.unconfined(), origin.unconfined()) {
            (Value::Pointer(one, end), Value::Pointer(other, start)) if one == other => {
                Some(end - start)
            }
            _ => None,
        }
    }

    fn byte(&mut self, pointer: Value, index: Term) -> Step<Term> {
        self.thread.byte(self.path, pointer, index, self.call.at)
    }

    fn load(&mut self, pointer: Value, ty: Scalar) -> Step<Value> {
        self.thread.load(self.path, pointer, ty, self.call.at)
    }

    fn load_size(&mut self, pointer: Value) -> Step<Term> {
        let size = self.load(pointer, Scalar::SIZE)?;
        self.thread.as_number(self.path, size, self.call.at)
    }

    fn load_pointer(&mut self, pointer: Value) -> Step<Value> {
        self.load(pointer, Scalar::Pointer)
    }

    fn write(&mut self, pointer: Value, bytes: &[Term]) -> Step<()> {
        self.thread
            .set_bytes(self.path, pointer, bytes.iter().copied(), self.call.at)
    }

    fn store(&mut self, pointer: Value, ty: Scalar, value: Value) -> Step<()> {
        self.thread
            .store(self.path, pointer, ty, value, self.call.at)
    }

    fn check_bounds(&mut self, pointer: Value, size: u64, writes: bool) -> Step<()> {
        self.thread
            .locate(self.path, pointer, size, writes, self.call.at)
            .map(drop)
    }

    fn fill(&mut self, pointer: Value, byte: Term, size: Term) -> Step<()> {
        if byte.constant() == Some(0) && self.thread.zero_whole(self.path, pointer, size)? {
            return Ok(());
        }
        let size = self.enumerate(size)? as usize;
        self.thread
            .fill(self.path, pointer, byte, size, self.call.at)
    }

    fn copy(&mut self, to: Value, from: Value, size: u64) -> Step<()> {
        self.thread
            .move_bytes(self.path, to, from, size as usize, self.call.at)
    }

    fn allocate(&mut self, size: Term, zeroed: bool) -> Step<Value> {
        self.thread.allocate(self.path, size, zeroed, self.call.at)
    }

    fn errno(&self) -> Option<Value> {
        let errno = self.thread.context.program_info.program.errno?;
        Some(Value::Pointer(ObjectId::Global(errno), 0.into()))
    }

    fn is_suspended(&self) -> bool {
        self.thread.progress.is_some()
    }

    fn next_token(&self) -> Value {
        self.thread.next_token
    }

    fn set_next_token(&mut self, pointer: Value) {
        self.thread.next_token = pointer;
    }

    /// gcc and glibc give different magnitudes, so the magnitude is arbitrary.
    fn order(&mut self, left: Term, right: Term, greatest: i128) -> Term {
        let magnitude = self.path.arbitrary(Some((1, greatest))).variable();
        left.below(right).choose(-magnitude, magnitude)
    }

    /// The term has one case for each range in which the table is constant.
    fn look_up(
        &mut self,
        number: Term,
        (low, high): (i128, i128),
        is_relative: bool,
        table: impl Fn(i128) -> i128,
    ) -> Step<Term> {
        self.path.spend(100)?;
        let ends = (low..high)
            .rev()
            .filter(|&each| table(each) != table(each + 1));
        let value = ends.fold(Term::from(table(high)), |above, end| {
            number.at_most(end).choose(table(end).into(), above)
        });
        Ok(if is_relative { value + number } else { value })
    }

    fn summarize_length(&mut self, text: Value) -> Step<Option<Term>> {
        self.thread.length(self.path, text, self.call.at)
    }

    fn summarize_span(
        &mut self,
        text: Value,
        ends: &(impl Fn(Term) -> Formula + Clone + 'static),
    ) -> Step<Option<Term>> {
        self.thread
            .span(self.path, text, ends.clone(), self.call.at)
    }

    fn summarize_common_prefix(&mut self, texts: [Value; 2]) -> Step<Term> {
        self.thread.common_prefix(self.path, texts, self.call.at)
    }

    fn summarize_decimal(&mut self, text: Value) -> Step<Option<[Term; 2]>> {
        let Some((value, length)) = self.thread.numeral_argument(text) else {
            return Ok(None);
        };
        let value = self
            .thread
            .stored(self.path, value, Int::I64, self.call.at)?;
        Ok(Some([value, length]))
    }

    fn summarize_copy(&mut self, to: Value, from: Value) -> Step<bool> {
        self.thread.copy_whole(self.path, to, from, self.call.at)
    }
}
