//! Looks for a list or a tree on which the interpreter shows a violation of the shape, and shrinks
//! it.

use proofmark_function::{Inspection, Inspector};
use proofmark_interp::Ending;
use proofmark_ir::FaultKind;
use proofmark_model::verdict::{Place, Reason, Refutation};
use proofmark_model::{Args, Input, Obstacle};
use proofmark_product::{Side, Task};
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

use crate::findings::finding;
use crate::{inputs, obstacle};

/// The shares of the whole budget for one run of the reference, for one of the submission, and for
/// shrinking a witness.
const REFERENCE_SHARE: f64 = 0.004;
const SUBMISSION_SHARE: f64 = 0.02;
const SHRINK_SHARE: f64 = 0.1;
/// The most slow inputs that are reported. Replaying each may take a whole time limit.
const MAX_SLOW: usize = 2;

/// A refutation, which counts only if the real binary behaves the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShapeViolation {
    pub refutation: Refutation,
    /// The function's result, if it returned.
    pub result: Option<String>,
}

/// The kind of failure, which a shrunk witness must still show.
#[derive(Clone, Copy, PartialEq)]
enum Failure {
    Fault(FaultKind, u32),
    Flaw(&'static str),
    Abort,
    Endless,
}

pub(super) struct WitnessSearch<'t> {
    pub task: &'t Task<'t>,
    pub inspector: Inspector<'t>,
    /// The whole budget, from which each run's share is computed.
    pub scale: Budget,
    /// Whether a witness is shrunk.
    pub shrinks: bool,
    pub breach: Option<ShapeViolation>,
    /// Inputs on which the reference ended, and the submission did not.
    pub slow: Vec<Input>,
    /// Why some run was inconclusive.
    pub doubt: Option<(Obstacle, String)>,
    /// The number of valid inputs on which the submission kept the shape.
    pub passed: usize,
}

fn failure(inspection: &Inspection) -> Option<Failure> {
    match &inspection.run.ending {
        Ending::Fault(fault) => Some(Failure::Fault(fault.kind, fault.line.number)),
        Ending::Abort => Some(Failure::Abort),
        Ending::Exit(_) => inspection
            .flaw
            .as_ref()
            .map(|flaw| Failure::Flaw(flaw.broken)),
        Ending::Exhausted | Ending::Unsupported(_) => {
            inspection.repeats.as_ref().map(|_| Failure::Endless)
        }
    }
}

impl<'t> WitnessSearch<'t> {
    pub fn new(task: &'t Task<'t>, inspector: Inspector<'t>, scale: Budget) -> Self {
        Self {
            task,
            inspector,
            scale,
            shrinks: true,
            breach: None,
            slow: Vec::new(),
            doubt: None,
            passed: 0,
        }
    }

    fn run(&self, inspector: Inspector, side: Side, args: &Args, budget: &Budget) -> Inspection {
        let own = self.scale.separate(if side == Side::Reference {
            REFERENCE_SHARE
        } else {
            SUBMISSION_SHARE
        });
        let inspection = self.task.inspect(inspector, side, args, &own);
        budget.charge(own.spent());
        inspection
    }

    /// The submission's run, if the input is valid and the reference keeps the shape on it.
    fn observe(&mut self, args: &Args, budget: &Budget) -> Option<Inspection> {
        let expected = self.run(self.inspector, Side::Reference, args, budget);
        match (expected.run.ending, expected.flaw) {
            (Ending::Exit(_), None) => {
                return Some(self.run(self.inspector, Side::Submission, args, budget));
            }
            (Ending::Exit(_), Some(flaw)) => {
                let cause = format!("the reference itself breaks the shape: {}", flaw.message);
                self.doubt.get_or_insert((Obstacle::ReferenceFails, cause));
            }
            (Ending::Unsupported(cause), _) => {
                _ = self
                    .doubt
                    .get_or_insert((Obstacle::TeacherCode, cause.to_string()))
            }
            _ => {}
        }
        None
    }

    /// Tries admitted inputs until one is a witness. Returns false if it stopped before the last
    /// input.
    pub fn try_all(&mut self, inputs: impl IntoIterator<Item = Input>, budget: &Budget) -> bool {
        for input in inputs {
            if self.breach.is_some() || budget.left() == 0 || self.slow.len() == MAX_SLOW {
                return false;
            }
            let Input::Call(args) = &input else { continue };
            let Some(actual) = self.observe(args, budget) else {
                continue;
            };
            match (failure(&actual), actual.run.ending) {
                (Some(failure), _) => self.breach = self.smallest(&input, failure),
                (None, Ending::Exhausted) => self.slow.push(input),
                (None, Ending::Unsupported(cause)) => {
                    let obstacle = obstacle::of(&cause, self.task.submission);
                    self.doubt.get_or_insert((obstacle, cause.to_string()));
                }
                (None, _) => self.passed += 1,
            }
        }
        true
    }

    fn smallest(&mut self, input: &Input, wanted: Failure) -> Option<ShapeViolation> {
        let (task, budget) = (self.task, self.scale.separate(SHRINK_SHARE));
        let shrinks = self.shrinks;
        let still_shows = |smaller: &Input| match smaller {
            Input::Call(args) if budget.left() > 0 => {
                self.observe(args, &budget).as_ref().and_then(failure) == Some(wanted)
            }
            _ => false,
        };
        let witness = match shrinks {
            true => inputs::shrink(task, input, still_shows),
            false => input.clone(),
        };
        let Input::Call(args) = &witness else {
            return None;
        };
        let shown = self.run(
            Inspector {
                draws: true,
                ..self.inspector
            },
            Side::Submission,
            args,
            &budget,
        );
        let refutation = |reason, message| Refutation {
            reason,
            witness: witness.clone(),
            message,
            place: None,
            test: None,
            expected: None,
            actual: None,
            drawing: None,
            disputed: false,
            near_limit: false,
        };
        let refutation = match (shown.run.ending, shown.flaw, shown.repeats) {
            (Ending::Fault(fault), ..) => Refutation::from(&finding(fault, witness.clone())),
            (_, Some(flaw), _) => refutation(Reason::WrongOutput, flaw.message),
            (.., Some(line)) => Refutation {
                place: Some(Place {
                    file: line.file.to_string(),
                    line: line.number,
                }),
                ..refutation(
                    Reason::Timeout,
                    format!(
                        "{}: line {} is in a loop that never ends, since its state repeats",
                        line.file, line.number
                    ),
                )
            },
            _ => refutation(Reason::Crash, "it calls abort".into()),
        };
        let drawing = shown.drawing.map(Box::new);
        Some(ShapeViolation {
            refutation: Refutation {
                drawing,
                ..refutation
            },
            result: shown.result,
        })
    }
}
