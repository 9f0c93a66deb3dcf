//! Faults that the checking interpreter has shown on a valid input. Nothing else becomes a finding.

use proofmark_checker::{Side, Task};
use proofmark_course::Input;
use proofmark_interp::{Ending, Fault};
use proofmark_ir::{FaultKind, Unsupported};
use proofmark_plan::verdict::{Finding, FindingKind};
use proofmark_symbolic::Budget;

use crate::{Brief, inputs};

/// One run may use this share of what is left, so that an endless loop leaves some for the other inputs.
const RUN_SHARE: f64 = 0.3;
const SHRINK_SHARE: f64 = 0.3;

pub(crate) struct Findings<'t> {
    task: &'t Task<'t>,
    tests: &'t [Input],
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

fn faults(run: proofmark_interp::Run) -> Vec<Fault> {
    if let Ending::Fault(fault) = run.ending {
        vec![fault]
    } else {
        run.leaks
    }
}

impl<'t> Findings<'t> {
    pub fn new(task: &'t Task<'t>, brief: &'t Brief) -> Self {
        Self {
            task,
            tests: &brief.tests,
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
        let (task, place) = (self.task, (fault.kind, fault.line.clone()));
        if self.found.iter().any(|known| {
            (known.kind, &known.file, known.line) == (kind(place.0), &place.1.file, place.1.number)
        }) {
            return;
        }
        let reference = |input: &Input, budget: &Budget| {
            task.observe(Side::Reference, input, &budget.share(RUN_SHARE))
                .run
                .ending
        };
        if !self.tests.contains(input)
            && matches!(reference(input, budget), Ending::Fault(_) | Ending::Abort)
        {
            return;
        }
        let (shrinking, mut witness) = (budget.share(SHRINK_SHARE), input.clone());
        inputs::shrink(task, input, |smaller| {
            let faults = faults(
                task.observe(Side::Submission, smaller, &shrinking.share(RUN_SHARE))
                    .run,
            );
            let same = faults
                .into_iter()
                .find(|other| (other.kind, &other.line) == (place.0, &place.1));
            let same = same.filter(|_| matches!(reference(smaller, &shrinking), Ending::Exit(_)));
            same.map(|same| (fault, witness) = (same, smaller.clone()))
                .is_some()
        });
        self.found.push(Finding {
            kind: kind(fault.kind),
            file: fault.line.file,
            line: fault.line.number,
            message: fault.message,
            witness,
        });
    }
}
