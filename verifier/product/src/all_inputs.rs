//! Compares both programs on every admitted input, one after the other, on the checking interpreter.
//!
//! A grammar's inputs are written as they are needed, and are not validated, since that costs more than running them.
//! So some may be invalid. That does no harm where the submission is right, and [`AllInputs::admits`] decides the rest.

use proofmark_ctd::{Enumeration, MismatchKind, NotAdmitted, Start};
use proofmark_interp::{Limits, Run, Series};
use proofmark_ir::FaultKind;
use proofmark_model::Input;
use proofmark_smt::Budget;

use crate::compare::verdict_without_result;
use crate::{Domain, Observation, Rejection, Side, Task, Verdict};

/// What running the real binaries on one input costs. A function's arguments are listed beforehand, and only as many
/// as could be run in that way.
const UNITS_PER_NATIVE_RUN: u64 = 700;
/// The share of the budget that one run may use, so that an endless loop does not take it all.
const RUN_SHARE: f64 = 0.3;

/// Work is estimated in nanoseconds here, since a run can cost less than one unit of a budget.
const NANOSECONDS_PER_UNIT: u64 = 1000;
const NANOSECONDS_PER_GRAMMAR_STEP: u64 = 40;
/// What a run costs before its first step, for a whole program and for a function.
const NANOSECONDS_PER_RUN: u64 = 600;
const NANOSECONDS_PER_CALL: u64 = 10_000;
/// The cost of each byte of two outputs that the rule must compare because they are not identical.
const NANOSECONDS_PER_BYTE: u64 = 2;
const NANOSECONDS_PER_MATCHED_BYTE: u64 = 30;

const TOO_MANY: Rejection = Rejection::Incomplete("the valid inputs are too many to run");
const UNDECIDED: Rejection = Rejection::Incomplete("the grammar's inputs cannot all be listed");

enum Source<'t> {
    Grammar(Box<Enumeration<'t>>),
    /// The inputs, and the position of the next.
    List(Vec<Input>, usize),
}

pub struct AllInputs<'t> {
    task: &'t Task<'t>,
    source: Source<'t>,
    series: [Series<'t>; 2],
    /// The most units of the budget that one run may use.
    run_limit: u64,
    /// The work that is not charged yet, which is less than one unit.
    nanoseconds: u64,
}

/// What the runs on one input showed.
pub struct Compared {
    pub input: Input,
    pub verdict: Verdict,
    /// Whether the submission has a signed overflow whose value it does not use.
    pub overflows: bool,
    /// Whether C or gcc leaves something open in either run, so that only the real binaries can confirm the verdict.
    pub needs_native_run: bool,
    /// About how many nanoseconds the interpreter would take for the submission without its memo.
    pub duration: u64,
}

/// The outcome of one step through the inputs.
pub enum Advance {
    End,
    /// The grammar rejected what was being written.
    Skipped,
    Compared(Compared),
}

fn is_open(run: &Run) -> bool {
    run.doubt.is_some() || run.has_unspecified_order || run.has_uncertain_value
}

impl<'t> AllInputs<'t> {
    /// Starts at the first input. A grammar's inputs may be too many for `budget`.
    pub fn new(task: &'t Task<'t>, budget: &Budget) -> Result<Self, Rejection> {
        let source = match task.domain {
            Domain::Program(grammar) => Source::Grammar(Box::new(Enumeration::new(grammar))),
            domain => {
                let listed = domain.enumerate((budget.left() / UNITS_PER_NATIVE_RUN) as usize);
                Source::List(listed.ok_or(TOO_MANY)?, 0)
            }
        };
        Ok(Self {
            task,
            source,
            series: [task.reference, task.submission].map(Series::new),
            run_limit: budget.share(RUN_SHARE).left(),
            nanoseconds: 0,
        })
    }

    /// About how many inputs there are, if the budget has a unit for each.
    pub fn count_within(&self, budget: &Budget) -> Result<u64, Rejection> {
        let count = match &self.source {
            Source::Grammar(enumeration) => enumeration.weight_at(Start::Last),
            Source::List(inputs, _) => inputs.len() as u64,
        };
        (count <= budget.left()).then_some(count).ok_or(TOO_MANY)
    }

    /// Goes on from the input that lies about this fraction of the way through all. Returns how many inputs there would
    /// be if all were like that one.
    pub fn seek(&mut self, fraction: f64) -> u64 {
        match &mut self.source {
            Source::Grammar(enumeration) => {
                enumeration.restart(Start::Near(fraction));
                enumeration.weight_at(Start::Near(fraction))
            }
            Source::List(inputs, next) => {
                *next = (inputs.len() as f64 * fraction) as usize;
                inputs.len() as u64
            }
        }
    }

    /// The number in the last input, for a grammar of one integer. The numbers never fall.
    pub fn number(&self) -> Option<i64> {
        match &self.source {
            Source::Grammar(enumeration) => enumeration.number(),
            Source::List(..) => None,
        }
    }

    /// Whether a run may be cheaper for the runs before it.
    pub fn memoizes(&self) -> bool {
        self.series.iter().any(Series::memoizes)
    }

    /// Whether an input that it has compared is admitted.
    pub fn admits(&self, input: &Input) -> Result<bool, Rejection> {
        let Domain::Program(grammar) = self.task.domain else {
            return Ok(true);
        };
        match grammar.validate(input) {
            Ok(()) => Ok(true),
            Err(NotAdmitted::Mismatch(_, it)) if it.kind == MismatchKind::Rejected => Ok(false),
            Err(_) => Err(UNDECIDED),
        }
    }

    pub fn advance(&mut self, budget: &Budget) -> Result<Advance, Rejection> {
        let (input, effort) = match &mut self.source {
            Source::Grammar(enumeration) => match enumeration.next() {
                Some(written) => written.map(|it| (it.input, it.effort)).or(Err(UNDECIDED))?,
                None => return Ok(Advance::End),
            },
            Source::List(inputs, next) if *next < inputs.len() => {
                *next += 1;
                (Some(inputs[*next - 1].clone()), 0)
            }
            Source::List(..) => return Ok(Advance::End),
        };
        if budget.left() == 0 {
            return Err(Rejection::OutOfBudget);
        }
        self.charge(effort as u64 * NANOSECONDS_PER_GRAMMAR_STEP, budget);
        Ok(input.map_or(Advance::Skipped, |it| {
            Advance::Compared(self.compare(it, budget))
        }))
    }

    fn compare(&mut self, input: Input, budget: &Budget) -> Compared {
        let expected = self.observe(Side::Reference, &input, budget);
        if let Some(verdict) = verdict_without_result(&expected.run) {
            return Compared {
                input,
                verdict,
                overflows: false,
                needs_native_run: false,
                duration: 0,
            };
        }
        let mut actual = self.observe(Side::Submission, &input, budget);
        // The runs of a property do not keep these notes.
        let needs_native_run =
            is_open(&expected.run) || is_open(&actual.run) || self.task.property.is_some();
        if needs_native_run {
            budget.charge(UNITS_PER_NATIVE_RUN);
        }
        // The run did not use the value, and the real binary will show whether gcc's code does.
        if actual.run.doubts_only_reads {
            actual.run.doubt = None;
        }
        if expected.run.stdout != actual.run.stdout {
            let rate = match self.task.output.pattern {
                Some(_) => NANOSECONDS_PER_MATCHED_BYTE,
                None => NANOSECONDS_PER_BYTE,
            };
            self.charge(rate * actual.run.stdout.len() as u64, budget);
        }
        Compared {
            input,
            verdict: self.task.verdict(&expected, &actual),
            overflows: (actual.run.harmless.iter()).any(|it| it.kind == FaultKind::SignedOverflow),
            needs_native_run,
            duration: actual.run.steps.saturating_add(actual.run.skipped),
        }
    }

    fn observe(&mut self, side: Side, input: &Input, budget: &Budget) -> Observation {
        if self.task.property.is_some() {
            return self.task.observe(side, input, budget);
        }
        let limits = Limits {
            steps: (budget.left().min(self.run_limit)).saturating_mul(NANOSECONDS_PER_UNIT),
            ..self.task.allowance(budget)
        };
        let observed = (self.task).run(side, input, limits, Some(&self.series[side as usize]));
        let start = match input {
            Input::Program { .. } => NANOSECONDS_PER_RUN + input.program_bytes() as u64 / 8,
            Input::Call(_) => NANOSECONDS_PER_CALL,
        };
        self.charge(start + observed.run.steps, budget);
        observed
    }

    fn charge(&mut self, nanoseconds: u64, budget: &Budget) {
        self.nanoseconds += nanoseconds;
        budget.charge(self.nanoseconds / NANOSECONDS_PER_UNIT);
        self.nanoseconds %= NANOSECONDS_PER_UNIT;
    }
}
