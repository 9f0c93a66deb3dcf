//! Faults that the checking interpreter has shown on a valid input. Nothing else becomes a finding.

use proofmark_course::Input;
use proofmark_interp::{Ending, Fault};
use proofmark_ir::{Dialect, FaultKind, Program, Unsupported, lower};
use proofmark_plan::verdict::{Finding, FindingKind};
use proofmark_product::{Side, Task};
use proofmark_symbolic::Budget;

use crate::{Brief, inputs};

/// One run may use this share of what is left, so that an endless loop leaves some for the other inputs.
const RUN_SHARE: f64 = 0.3;
const SHRINK_SHARE: f64 = 0.3;

pub(crate) struct Findings<'t> {
    task: &'t Task<'t>,
    brief: &'t Brief,
    /// The submission under another order of evaluation, where that may matter.
    reordered: Option<Program>,
    pub found: Vec<Finding>,
    /// On how many inputs the submission ended, and on how many it was still running when its budget did.
    pub ended: usize,
    pub unfinished: usize,
    pub unsupported: Option<Unsupported>,
}

fn kind(kind: FaultKind) -> FindingKind {
    match kind {
        FaultKind::OutOfBounds => FindingKind::OutOfBounds,
        FaultKind::NullDereference => FindingKind::NullDereference,
        FaultKind::DivisionByZero => FindingKind::DivisionByZero,
        FaultKind::SignedOverflow => FindingKind::SignedOverflow,
        FaultKind::InvalidShift => FindingKind::InvalidShift,
        FaultKind::Uninitialized => FindingKind::Uninitialized,
        FaultKind::UseAfterFree => FindingKind::UseAfterFree,
        FaultKind::InvalidFree => FindingKind::InvalidFree,
        FaultKind::MemoryLeak => FindingKind::MemoryLeak,
        FaultKind::MissingReturn => FindingKind::MissingReturn,
        FaultKind::FormatMismatch => FindingKind::FormatMismatch,
        FaultKind::Assertion => FindingKind::Assertion,
    }
}

pub(crate) fn finding(fault: Fault, witness: Input) -> Finding {
    Finding {
        kind: kind(fault.kind),
        file: fault.line.file,
        line: fault.line.number,
        message: fault.message,
        witness,
        test: None,
    }
}

fn faults(run: proofmark_interp::Run) -> Vec<Fault> {
    if let Ending::Fault(fault) = run.ending {
        vec![fault]
    } else {
        run.leaks
    }
}

impl<'t> Findings<'t> {
    pub fn new(task: &'t Task<'t>, brief: &'t Brief) -> Self {
        let eager = Dialect::of(&brief.settings.build.flags).eager();
        let reordered = task
            .submission
            .order_dependent
            .as_ref()
            .and_then(|_| lower(&brief.submission, &eager).ok());
        Self {
            task,
            reordered,
            brief,
            found: Vec::new(),
            ended: 0,
            unfinished: 0,
            unsupported: None,
        }
    }

    /// The first finding that refutes a proof, which a leak does not.
    pub fn refuting(&self) -> Option<&Finding> {
        self.found
            .iter()
            .find(|finding| finding.kind != FindingKind::MemoryLeak)
    }

    /// Runs the tests and the pool, until the budget ends or `is_done`. Gives the numbers of the inputs on which
    /// the submission ended, counting the tests first.
    pub fn attempt_known(
        &mut self,
        brief: &Brief,
        budget: &Budget,
        is_done: impl Fn(&Self) -> bool,
    ) -> Vec<usize> {
        let numbered: Vec<_> = brief.tests.iter().chain(&brief.pool).enumerate().collect();
        let (tests, pool) = numbered.split_at(brief.tests.len());
        let mut ended = Vec::new();
        for &(number, input) in tests.iter().chain(inputs::ends_first(pool)) {
            if budget.left() == 0 || is_done(self) {
                break;
            }
            let before = self.ended;
            self.attempt(input, budget);
            ended.extend((self.ended > before).then_some(number));
        }
        ended
    }

    /// Runs the submission on a test or an admitted input.
    pub fn attempt(&mut self, input: &Input, budget: &Budget) {
        let run = self
            .task
            .observe(Side::Submission, input, &budget.share(RUN_SHARE))
            .run;
        match &run.ending {
            Ending::Exhausted => self.unfinished += 1,
            Ending::Unsupported(cause) => _ = self.unsupported.get_or_insert_with(|| cause.clone()),
            Ending::Exit(_) | Ending::Abort | Ending::Fault(_) => self.ended += 1,
        }
        faults(run)
            .into_iter()
            .for_each(|fault| self.record(fault, input, budget));
    }

    /// Where the interpreter cannot tell whether the reference ends on `input`, the real one will be asked.
    pub fn record(&mut self, mut fault: Fault, input: &Input, budget: &Budget) {
        let is_same = |known: &Finding| {
            (known.kind, &known.file, known.line)
                == (kind(fault.kind), &fault.line.file, fault.line.number)
        };
        if self.found.iter().any(is_same) || !self.counts(&fault, input, budget, true) {
            return;
        }
        let (shrinking, mut witness) = (budget.share(SHRINK_SHARE), input.clone());
        inputs::shrink(self.task, input, |smaller| {
            let same = shown(self.task, &fault, smaller, &shrinking)
                .filter(|same| self.counts(same, smaller, &shrinking, false));
            same.map(|same| (fault, witness) = (same, smaller.clone()))
                .is_some()
        });
        self.found.push(Finding {
            test: self.brief.test_of(input),
            ..finding(fault, witness)
        });
    }

    /// Whether a fault is the student's. `in_doubt` is the answer if the reference cannot be run.
    fn counts(&self, fault: &Fault, input: &Input, budget: &Budget, in_doubt: bool) -> bool {
        let in_other_order = |submission| {
            shown(
                &Task {
                    submission,
                    ..*self.task
                },
                fault,
                input,
                budget,
            )
            .is_some()
        };
        if !self.reordered.as_ref().is_none_or(in_other_order) {
            return false;
        }
        let reference = self
            .task
            .observe(Side::Reference, input, &budget.share(RUN_SHARE))
            .run;
        // Nodes that a function is given and does not return look lost, even where its caller still has them.
        let both_leak = fault.kind == FaultKind::MemoryLeak
            && matches!(input, Input::Call(_))
            && !reference.leaks.is_empty();
        match reference.ending {
            Ending::Exit(_) => !both_leak,
            _ if self.brief.tests.contains(input) => true,
            Ending::Fault(_) | Ending::Abort => false,
            Ending::Exhausted | Ending::Unsupported(_) => in_doubt,
        }
    }
}

/// The fault of the same kind and line that the submission shows on `input`, if it does.
fn shown(task: &Task, fault: &Fault, input: &Input, budget: &Budget) -> Option<Fault> {
    let faults = faults(
        task.observe(Side::Submission, input, &budget.share(RUN_SHARE))
            .run,
    );
    faults
        .into_iter()
        .find(|other| (other.kind, &other.line) == (fault.kind, &fault.line))
}
