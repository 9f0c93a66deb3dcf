//! The heap, calls back into the program, numerals in strings, and the end of a run.

use proofmark_ir::{Binary, Callee, FaultKind, Float, Function, FunctionId, Int};
use proofmark_libc::numeral::Numeral;
use proofmark_libc::{Memory, Runtime};
use proofmark_smt::Term;

use super::LibraryCall;
use super::bytes::shifted;
use crate::program_info::Site;
use crate::{Ending, Step, Value, integer};

impl Runtime for LibraryCall<'_, '_, '_> {
    fn free(&mut self, block: Value) -> Step<()> {
        self.thread.free(self.path, block, self.call.at)
    }

    fn reallocate(&mut self, block: Value, size: Term) -> Step<Value> {
        self.thread.reallocate(self.path, block, size, self.call.at)
    }

    fn displace(&mut self, pointer: Value, bytes: Term) -> Step<Value> {
        self.thread
            .displace(self.path, pointer, bytes, self.call.at)
    }

    fn function(&mut self, pointer: Value) -> Step<Option<(FunctionId, &Function)>> {
        let program = self.thread.context.program_info.program;
        Ok(match pointer {
            Value::Function(Callee::Defined(id)) => Some((id, program.function(id))),
            _ => None,
        })
    }

    fn compare(&mut self, comparator: FunctionId, pair: [Value; 2]) -> Step<Term> {
        let at = self.call.at;
        match self.thread.call_back(self.path, comparator, &pair, at)? {
            Value::Number(order) => Ok(order),
            _ => self.thread.fault(self.path, FaultKind::MissingReturn, at),
        }
    }

    /// glibc moves the elements while it sorts. So the comparator gets a copy of each, and may not access the array.
    fn permute(
        &mut self,
        base: Value,
        count: u64,
        size: u64,
        order: impl FnOnce(&mut Self, &dyn Fn(u64) -> Value) -> Step<Vec<u64>>,
    ) -> Step<()> {
        let (id, _) = self
            .thread
            .locate(self.path, base, count * size, true, self.call.at)?;
        let element = |index| shifted(base, (index * size) as usize);
        let mut copies = Vec::new();
        for index in 0..count {
            let copy = self.allocate(i128::from(size).into(), false)?;
            self.copy(copy, element(index), size)?;
            self.freeze(copy);
            copies.push(copy);
        }
        let array = self
            .thread
            .objects
            .remove(&id)
            .expect("it was just located");
        // While the array is out of `objects`, its id must not be given to a new block.
        self.thread.sorting.push(id);
        let order = order(self, &|index| copies[index as usize])?;
        self.thread.sorting.pop();
        self.thread.objects.insert(id, array);
        for (place, index) in (0..).zip(order) {
            self.copy(element(place), copies[index as usize], size)?;
            self.free(copies[index as usize])?;
        }
        Ok(())
    }

    fn summarizes_sort(&self, count: Term) -> bool {
        // An interceptor would take the calls of the comparator for ones that the program really makes.
        self.thread.is_stepping
            && self.thread.context.interceptor.is_none()
            && count.constant().is_none()
            && self.path.solver.sample.is_none()
    }

    fn summarize_sort(&mut self, base: Value, extent: [Term; 2], by: FunctionId) -> Step<bool> {
        self.sort_integers(base, extent, by)
    }

    fn checked(&mut self, result: Term, int: Int, _: Term) -> Step<Value> {
        let mut guard = self.thread.guard(Site::Call(self.call), self.call.at);
        integer::fitted(self.path, &mut guard, Binary::Subtract, int, result).map(Value::Number)
    }

    fn parse_float(&mut self, text: Value, ty: Float) -> Step<Numeral<Value, Term>> {
        self.plain_decimal(text, ty)
    }

    fn exit(&mut self, status: Value) -> Step<()> {
        let status = self.thread.as_number(self.path, status, self.call.at)?;
        (self.thread.ending, self.thread.frames) = (Some(Ending::Exited(status)), Vec::new());
        Ok(())
    }

    fn abort(&mut self) -> Step<()> {
        self.thread
            .fault(self.path, FaultKind::Assertion, self.call.at)
    }
}
