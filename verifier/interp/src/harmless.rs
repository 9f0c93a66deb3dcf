//! Undefined behaviour that has no visible effect in gcc's binary. The run records it and
//! continues.
//!
//! An overflow or a missing return value produces a marked (poison) value, as an uninitialized
//! variable does. The fault is postponed: it ends the run only if that value, or one computed from
//! it, determines a branch, an address or the output. Use as the exit status does not count, unless
//! the caller asks for that with [`Run::using_exit_status`].

use proofmark_ir::{At, FaultKind, Function, Scalar};

use crate::value::{Mark, Value};
use crate::{Ending, Fault, Machine, Run, Step};

/// Once this many faults are postponed, each line reuses its last fault, whose message may quote
/// other operands.
const MAX_DISTINCT: usize = 4096;

impl Run {
    /// Adjusts the run for an assignment whose exit status is part of the result.
    pub fn using_exit_status(mut self) -> Self {
        if let Some(fault) = self.status_fault.take() {
            (self.harmless).retain(|it| (it.kind, &it.line) != (fault.kind, &fault.line));
            (self.leaks, self.kept) = Default::default();
            self.ending = Ending::Fault(fault);
        }
        self
    }
}

impl Machine<'_> {
    /// The status with which the program exits at `at`. `None` if the value is marked.
    pub(crate) fn exit_status(&mut self, value: Value, at: At) -> Option<u8> {
        let status = self.require_defined(value, at).map_err(|ending| *ending);
        if let Err(Ending::Fault(fault)) = &status {
            self.harmless.status_fault = Some(fault.clone());
        }
        status.ok().map(|bits| bits as u8)
    }

    /// Records a fault without ending the run.
    #[cold]
    pub(crate) fn tolerate(
        &mut self,
        kind: FaultKind,
        at: At,
        description: impl FnOnce() -> String,
    ) {
        self.anomalies += 1;
        if !self.harmless.seen.contains_key(&(at, kind)) && self.program.line(at).is_own() {
            let fault = self.describe_fault(kind, at, &description());
            self.harmless.seen.insert((at, kind), fault);
        }
    }

    /// Returns a marked value that raises this fault when it is used.
    fn postpone(
        &mut self,
        kind: FaultKind,
        at: At,
        description: impl FnOnce() -> String,
    ) -> Step<Value> {
        let (key, count) = ((at, self.own_line(at), kind), self.harmless.postponed.len());
        let mark = match self.harmless.last.get(&key) {
            Some(&mark) if kind == FaultKind::MissingReturn || count >= MAX_DISTINCT => mark,
            _ => {
                let mark = Mark::postponed(count).ok_or(Ending::Exhausted)?;
                let fault = self.describe_fault(kind, at, &description());
                self.harmless.postponed.push(fault);
                self.harmless.last.insert(key, mark);
                mark
            }
        };
        Ok(Value::marked(0, mark))
    }

    /// The fault that using this value would raise, if it overflowed or was never returned.
    pub(crate) fn postponed(&self, value: Value) -> Option<&Fault> {
        self.harmless.postponed.get(value.mark().postponement()?)
    }

    /// Raises the postponed fault, if any, of an operand that determines whether an operation is
    /// defined. An uninitialized operand is only propagated.
    pub(crate) fn reject_postponed(&self, value: Value) -> Step<()> {
        match self.postponed(value) {
            Some(fault) => Err(Box::new(Ending::Fault(fault.clone()))),
            None => Ok(()),
        }
    }

    /// The result of a computation that does not fit in `ty`.
    #[cold]
    pub(crate) fn overflowed(&mut self, computed: &str, ty: Scalar, at: At) -> Step<Value> {
        self.spend(10)?;
        self.spend_nanoseconds(200)?;
        let description = || format!("computes {computed}, which does not fit in {}", ty.name());
        self.tolerate(FaultKind::SignedOverflow, at, description);
        self.postpone(FaultKind::SignedOverflow, at, description)
    }

    /// The result of a function that ends at `at` without returning one.
    #[cold]
    pub(crate) fn missing_result(&mut self, function: &Function, at: At) -> Step<Value> {
        self.spend_nanoseconds(20)?;
        let description = || format!("ends {} without returning a value", function.name);
        self.tolerate(FaultKind::MissingReturn, at, description);
        self.postpone(FaultKind::MissingReturn, at, || {
            description() + ", and its caller uses one"
        })
    }
}
