//! Undefined behaviour that gcc's program cannot show. The run notes it and goes on.
//!
//! An overflow and a missing return value give a marked value, as an uninitialized variable does. Their fault is
//! postponed: it ends the run only if that value, or one computed from it, decides something. The exit status decides
//! nothing, unless the run's caller says so with [`Run::using_exit_status`].

use std::collections::BTreeMap;

use proofmark_ir::{At, FaultKind, Function, Scalar};

use crate::value::{Mark, Value};
use crate::{Ending, Fault, Machine, Run, Step};

/// Once this many faults are postponed, a place reuses its last one, whose message may quote other operands.
const MOST_DISTINCT: usize = 4096;

#[derive(Default)]
pub(crate) struct Harmless {
    /// The first of each kind at each of the student's lines.
    seen: BTreeMap<(At, FaultKind), Fault>,
    /// Marks refer to these by position.
    postponed: Vec<Fault>,
    /// The last mark of each kind at each line, with the student's line that led there.
    last: BTreeMap<(At, At, FaultKind), Mark>,
    /// See [`Run::status_fault`].
    pub status_fault: Option<Fault>,
}

impl Harmless {
    /// Those that did no harm in a run that ended like this.
    pub fn into_faults(self, ending: &Ending) -> Vec<Fault> {
        let did_no_harm = |fault: &Fault| match ending {
            Ending::Fault(last) => (last.kind, &last.line) != (fault.kind, &fault.line),
            Ending::Exit(_) | Ending::Abort => true,
            // The rest of the run may have used the value.
            Ending::Exhausted | Ending::Unsupported(_) => matches!(
                fault.kind,
                FaultKind::InvalidShift | FaultKind::FormatMismatch
            ),
        };
        self.seen.into_values().filter(did_no_harm).collect()
    }
}

impl Run {
    /// The run as it counts where the exit status is a part of the result.
    pub fn using_exit_status(mut self) -> Self {
        if let Some(fault) = self.status_fault.take() {
            (self.harmless).retain(|it| (it.kind, &it.line) != (fault.kind, &fault.line));
            self.leaks.clear();
            self.ending = Ending::Fault(fault);
        }
        self
    }
}

impl Machine<'_> {
    /// The status with which the program exits at `at`. `None` if the value is marked.
    pub(crate) fn exit_status(&mut self, value: Value, at: At) -> Option<u8> {
        let status = self.decisive(value, at).map_err(|ending| *ending);
        if let Err(Ending::Fault(fault)) = &status {
            self.harmless.status_fault = Some(fault.clone());
        }
        status.ok().map(|bits| bits as u8)
    }

    /// Notes a fault that has no effect on the run.
    #[cold]
    pub(crate) fn tolerate(&mut self, kind: FaultKind, at: At, deed: impl FnOnce() -> String) {
        if !self.harmless.seen.contains_key(&(at, kind)) && self.program.line(at).is_own() {
            let fault = self.describe_fault(kind, at, &deed());
            self.harmless.seen.insert((at, kind), fault);
        }
    }

    /// A value whose use is this fault.
    fn postpone(&mut self, kind: FaultKind, at: At, deed: impl FnOnce() -> String) -> Step<Value> {
        let (key, count) = ((at, self.own(at), kind), self.harmless.postponed.len());
        let mark = match self.harmless.last.get(&key) {
            Some(&mark) if kind == FaultKind::MissingReturn || count >= MOST_DISTINCT => mark,
            _ => {
                let mark = Mark::postponed(count).ok_or(Ending::Exhausted)?;
                let fault = self.describe_fault(kind, at, &deed());
                self.harmless.postponed.push(fault);
                self.harmless.last.insert(key, mark);
                mark
            }
        };
        Ok(Value::marked(0, mark))
    }

    /// The fault that a use of this value is, if it overflowed or was never returned.
    pub(crate) fn postponed(&self, value: Value) -> Option<&Fault> {
        self.harmless.postponed.get(value.mark().postponement()?)
    }

    /// For a value that decides whether an operation is defined. An uninitialized one is only passed on there.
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
        let deed = || format!("computes {computed}, which does not fit in {}", ty.name());
        self.tolerate(FaultKind::SignedOverflow, at, deed);
        self.postpone(FaultKind::SignedOverflow, at, deed)
    }

    /// The result of a function that ends at `at` without returning one.
    #[cold]
    pub(crate) fn missing_result(&mut self, function: &Function, at: At) -> Step<Value> {
        let deed = || format!("ends {} without returning a value", function.name);
        self.tolerate(FaultKind::MissingReturn, at, deed);
        self.postpone(FaultKind::MissingReturn, at, || {
            deed() + ", and its caller uses one"
        })
    }
}
