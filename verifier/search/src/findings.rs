//! Faults that the checking interpreter has shown on a valid input. Nothing else becomes a finding.
//!
//! A fault that is harmless, or that the reference has too, becomes a warning instead.

use std::cell::OnceCell;

use proofmark_interp::{Ending, Fault, Run};
use proofmark_ir::{Callee, Dialect, Exit, Expr, FaultKind, Program, Property, Unsupported, lower};
use proofmark_model::Input;
use proofmark_model::verdict::{Finding, FindingKind, Warning};
use proofmark_product::{Side, Task};
use proofmark_smt::Budget;

use crate::outputs::certain_output;
use crate::{AnalysisInput, ReferenceLeaks, Uncharged, inputs};

/// One run may use this share of what is left, so that an endless loop leaves some for the other inputs.
const RUN_SHARE: f64 = 0.3;
const SHRINK_SHARE: f64 = 0.3;

pub(crate) struct Findings<'t> {
    task: &'t Task<'t>,
    analysis_input: &'t AnalysisInput,
    /// The submission under another order of evaluation, where that may matter.
    reordered: Option<Program>,
    /// Whether leaks and warnings are wanted too. Neither refutes a proof.
    pub reports_all: bool,
    /// Whether witnesses are shrunk.
    pub shrinks: bool,
    pub found: Vec<Finding>,
    pub warnings: Vec<Warning>,
    /// On how many inputs the submission ended, and on how many it ran out of budget.
    pub ended: usize,
    pub unfinished: usize,
    pub unsupported: Option<Unsupported>,
}

/// One run of the submission.
pub(crate) struct Attempt {
    /// Whether it ended, and all its faults were judged.
    pub is_settled: bool,
    /// See [`certain_output`].
    pub output: Option<String>,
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

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Harmless,
    Leak {
        blocks: usize,
        is_lost_early: bool,
    },
    /// The fault ended the run.
    Fatal,
}

/// With `free_all`, a block that is still reachable is a leak too.
fn faults(mut run: Run, free_all: bool) -> impl Iterator<Item = (Fault, Severity)> {
    if free_all {
        run.leaks.append(&mut run.kept);
    }
    let fatal = match run.ending {
        Ending::Fault(fault) => Some((fault, Severity::Fatal)),
        _ => None,
    };
    let leaks = run.leaks.into_iter().map(|leak| {
        let severity = Severity::Leak {
            blocks: leak.blocks,
            is_lost_early: leak.is_lost_early,
        };
        (leak.fault, severity)
    });
    let harmless = (run.harmless.into_iter()).map(|fault| (fault, Severity::Harmless));
    fatal.into_iter().chain(leaks).chain(harmless)
}

/// Who is responsible for a fault of the submission.
#[derive(Clone, Copy, PartialEq)]
enum Blame {
    Submission,
    /// On this valid input the reference has a fault of the same kind that is at least as severe.
    Both,
    /// The input is not valid, or the fault depends on the order of evaluation.
    Nobody,
    /// The interpreter cannot finish the reference's run.
    Unknown,
}

/// An input, and the reference's run on it, which is computed only if a fault needs it.
struct ReferenceRun<'i> {
    input: &'i Input,
    /// The reference's budget. It equals the submission's, so that the reference reaches every
    /// fault that a copy of it would reach.
    allowance: Budget,
    reference: OnceCell<Run>,
}

impl<'i> ReferenceRun<'i> {
    fn new(input: &'i Input, budget: &Budget) -> Self {
        Self {
            input,
            allowance: budget.separate(RUN_SHARE),
            reference: OnceCell::new(),
        }
    }

    fn reference(&self, task: &Task, budget: &Budget) -> &Run {
        self.reference.get_or_init(|| {
            let observed = task.observe(Side::Reference, self.input, &self.allowance);
            budget.charge(self.allowance.spent());
            observed.run
        })
    }
}

impl<'t> Findings<'t> {
    pub fn new(task: &'t Task<'t>, analysis_input: &'t AnalysisInput) -> Self {
        let eager = Dialect::of(&analysis_input.settings.build.flags).eager();
        let reordered = task
            .submission
            .order_dependent
            .as_ref()
            .and_then(|_| lower(&analysis_input.submission, &eager).ok());
        Self {
            task,
            reordered,
            analysis_input,
            reports_all: false,
            shrinks: true,
            found: Vec::new(),
            warnings: Vec::new(),
            ended: 0,
            unfinished: 0,
            unsupported: None,
        }
    }

    /// The first finding that refutes a proof. A leak does not.
    pub fn refuting(&self) -> Option<&Finding> {
        self.found
            .iter()
            .find(|finding| finding.kind != FindingKind::MemoryLeak)
    }

    /// Runs the submission on a test or an admitted input.
    pub fn attempt(&mut self, input: &Input, budget: &Budget) -> Attempt {
        let reference_run = ReferenceRun::new(input, budget);
        let observed = (self.task).observe(Side::Submission, input, &budget.share(RUN_SHARE));
        let (output, run) = (certain_output(self.task, &observed), observed.run);
        let before = self.ended;
        match &run.ending {
            Ending::Exhausted => self.unfinished += 1,
            Ending::Unsupported(cause) => _ = self.unsupported.get_or_insert_with(|| cause.clone()),
            Ending::Exit(_) | Ending::Abort | Ending::Fault(_) => self.ended += 1,
        }
        let mut is_settled = self.ended > before;
        for (fault, severity) in faults(run, frees_all(self.analysis_input)) {
            is_settled &= self.judge(fault, severity, &reference_run, budget);
        }
        Attempt { is_settled, output }
    }

    /// Records a fault that ended a run of the submission.
    pub fn record(&mut self, fault: Fault, input: &Input, budget: &Budget) {
        let reference_run = ReferenceRun::new(input, budget);
        self.judge(fault, Severity::Fatal, &reference_run, budget);
    }

    /// Turns a fault into a finding or a warning, or drops it. Returns false if the sanitizers must
    /// decide.
    fn judge(
        &mut self,
        fault: Fault,
        severity: Severity,
        reference_run: &ReferenceRun,
        budget: &Budget,
    ) -> bool {
        let place = (kind(fault.kind), &fault.line.file, fault.line.number);
        let warning = |why: Uncharged| why.warning(place.0, place.1, place.2);
        let may_cost = self.may_cost(severity);
        let is_wanted = self.reports_all || may_cost && fault.kind != FaultKind::MemoryLeak;
        let is_known = (self.found.iter()).any(|it| (it.kind, &it.file, it.line) == place)
            || !may_cost && self.warnings.contains(&warning(Uncharged::Harmless));
        if !is_wanted || is_known {
            return true;
        }
        let why = match self.blame(&fault, severity, reference_run, budget) {
            Blame::Nobody => return true,
            Blame::Both if severity != Severity::Harmless => Uncharged::SharedWithReference,
            Blame::Both => Uncharged::Harmless,
            Blame::Submission | Blame::Unknown if !may_cost => Uncharged::Harmless,
            Blame::Unknown if severity != Severity::Fatal => return false,
            // If the blame is unknown, the finding is later checked against the real reference.
            Blame::Submission | Blame::Unknown => {
                self.charge(fault, reference_run.input, budget);
                return true;
            }
        };
        let warning = warning(why);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        true
    }

    fn may_cost(&self, severity: Severity) -> bool {
        severity != Severity::Harmless || self.analysis_input.settings.check.strict
    }

    /// Adds a finding, with the smallest input that was found to show it.
    fn charge(&mut self, mut fault: Fault, input: &Input, budget: &Budget) {
        let (shrinking, mut witness) = (budget.share(SHRINK_SHARE), input.clone());
        let still_shows = |smaller: &Input| {
            let reference_run = ReferenceRun::new(smaller, &shrinking);
            let same = shown(
                self.task,
                frees_all(self.analysis_input),
                &fault,
                smaller,
                &shrinking,
            )
            .filter(|(same, severity)| {
                self.may_cost(*severity)
                    && self.blame(same, *severity, &reference_run, &shrinking) == Blame::Submission
            });
            same.map(|(same, _)| (fault, witness) = (same, smaller.clone()))
                .is_some()
        };
        if self.shrinks {
            inputs::shrink(self.task, input, still_shows);
        }
        self.found.push(Finding {
            test: self.analysis_input.test_of(input),
            ..finding(fault, witness)
        });
    }

    fn blame(
        &self,
        fault: &Fault,
        severity: Severity,
        reference_run: &ReferenceRun,
        budget: &Budget,
    ) -> Blame {
        let input = reference_run.input;
        let in_other_order = |submission| {
            let task = Task {
                submission,
                ..*self.task
            };
            shown(&task, frees_all(self.analysis_input), fault, input, budget).is_some()
        };
        if !self.reordered.as_ref().is_none_or(in_other_order) {
            return Blame::Nobody;
        }
        let reference = reference_run.reference(self.task, budget);
        let has_ended = match &reference.ending {
            Ending::Exit(_) => true,
            Ending::Fault(_) | Ending::Abort if !self.analysis_input.tests.contains(input) => {
                return Blame::Nobody;
            }
            Ending::Fault(own) if own.kind == fault.kind => return Blame::Both,
            _ => false,
        };
        let is_shared = match severity {
            Severity::Fatal => false,
            Severity::Harmless => reference.harmless.iter().any(|own| own.kind == fault.kind),
            Severity::Leak {
                blocks,
                is_lost_early,
            } => {
                let lost = reference.leaks.iter().map(|leak| leak.blocks).sum();
                let unfreed = match input {
                    Input::Program { .. } => reference.unfreed,
                    // A function's result is never freed, but it is not a leak.
                    Input::Call(_) => lost,
                };
                ReferenceLeaks { lost, unfreed }.excuse(blocks, is_lost_early)
            }
        };
        let is_certain = has_ended
            || match severity {
                Severity::Fatal => matches!(reference.ending, Ending::Fault(_) | Ending::Abort),
                Severity::Harmless => false,
                Severity::Leak { .. } => {
                    matches!(input, Input::Program { .. })
                        && (self.analysis_input.tests.contains(input)
                            || self.analysis_input.pool.contains(input))
                        && !may_allocate(self.task.reference)
                }
            };
        match (is_shared, is_certain) {
            (true, _) => Blame::Both,
            (false, true) => Blame::Submission,
            (false, false) => Blame::Unknown,
        }
    }
}

/// Whether a program calls an allocator, or has code that the IR leaves out.
fn may_allocate(program: &Program) -> bool {
    let mut may = program.unfaithful.is_some();
    for function in &program.functions {
        may |= (function.blocks.iter()).any(|block| matches!(block.exit, Exit::Unsupported(_)));
        function.walk(&mut |expr| {
            may |= matches!(
                expr,
                Expr::Function(Callee::Library(called)) if called.has(Property::Allocates)
            )
        });
    }
    may
}

/// A function's result is reachable and is not meant to be freed.
fn frees_all(analysis_input: &AnalysisInput) -> bool {
    analysis_input.settings.check.free_all && analysis_input.settings.function.is_none()
}

/// The fault of the same kind and line that the submission shows on `input`, if it does.
fn shown(
    task: &Task,
    free_all: bool,
    fault: &Fault,
    input: &Input,
    budget: &Budget,
) -> Option<(Fault, Severity)> {
    let observed = task.observe(Side::Submission, input, &budget.share(RUN_SHARE));
    faults(observed.run, free_all)
        .find(|(other, _)| (other.kind, &other.line) == (fault.kind, &fault.line))
}
