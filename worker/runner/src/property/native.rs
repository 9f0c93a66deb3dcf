//! Evaluates a property with each call made on the real binary.
//!
//! The analysis says which call `ensures` makes next, for many inputs at once, so a search takes as many requests
//! as `ensures` has calls. A call that was made once is not made again.

use std::collections::HashMap;

use proofmark_function::{Claim, Contract, Progress};
use proofmark_model::verdict::{Place, Reason, Refutation};
use proofmark_model::{Args, Input};
use proofmark_search::request::EvaluateProperty;

use super::ask;
use crate::allowance::Allowance;
use crate::analysis_input::Known;
use crate::judge::DEMANDING;
use crate::{Binary, Failure, JobContext, JobError, Variant, driver, random};

const ALLOWED_TIMEOUTS: u32 = 4;

pub(super) struct Native<'b> {
    context: &'b JobContext<'b>,
    contract: &'b Contract,
    claim: &'b Claim,
    binary: &'b Binary,
    made: HashMap<Args, Outcome>,
}

/// The outcome of one call.
#[derive(Clone)]
enum Outcome {
    Returned(u64),
    Failed(Failure),
    EndedProgram,
    /// It passed a limit of which the reference needs over a tenth.
    Demanding,
}

/// An input on which `ensures` is being evaluated.
struct Evaluation<'i> {
    args: &'i Args,
    calls: Vec<Args>,
    results: Vec<u64>,
}

impl<'b> Native<'b> {
    pub fn new(
        context: &'b JobContext<'b>,
        contract: &'b Contract,
        binary: &'b Binary,
    ) -> Result<Self, JobError> {
        let claim = (contract.interface.claim.as_deref())
            .ok_or_else(|| JobError::internal("the contract states no property"))?;
        Ok(Self {
            context,
            contract,
            claim,
            binary,
            made: HashMap::new(),
        })
    }

    /// Returns the refutation by the first of these admitted inputs that has one. If there is none, the inner result is
    /// an error unless the property was seen to hold on them all.
    pub fn search(
        &mut self,
        inputs: &[Input],
        may_give_up: bool,
    ) -> Result<Known<Option<Refutation>>, JobError> {
        let mut open: Vec<_> = inputs.iter().filter_map(Evaluation::new).collect();
        let (mut refutation, mut doubt) = (None, None);
        let mut allowance = Allowance::new(self.context, ALLOWED_TIMEOUTS);
        while !open.is_empty() {
            let known = |each: &Evaluation| (each.args.clone(), each.results.clone());
            let request = EvaluateProperty {
                contract: self.contract.clone(),
                inputs: open.iter().map(known).collect(),
            };
            let progress = match ask(self.context, request)? {
                Ok(progress) => progress,
                Err(cause) => return Ok(Err(cause)),
            };
            for (mut evaluation, progress) in std::mem::take(&mut open).into_iter().zip(progress) {
                let mut place = None;
                let (reason, deed) = match progress {
                    Progress::Holds => continue,
                    Progress::Undecided(cause) => {
                        doubt.get_or_insert(cause.to_string());
                        continue;
                    }
                    Progress::Fails | Progress::Undefined(_) if self.is_random(&evaluation)? => {
                        doubt.get_or_insert("the result depends on rand()".into());
                        continue;
                    }
                    Progress::Fails => (Reason::WrongOutput, "`ensures` is false".into()),
                    Progress::Undefined(fault) => {
                        let (file, line) = (fault.line.file.to_string(), fault.line.number);
                        let deed = format!("{file}: {}", fault.message);
                        place = Some(Place { file, line });
                        (Reason::UndefinedBehaviour, deed)
                    }
                    Progress::Needs(_) if may_give_up && !allowance.take() => {
                        let cause = "the program is too slow to be run on every generated input";
                        doubt.get_or_insert(cause.into());
                        break;
                    }
                    Progress::Needs(call) => {
                        let outcome = self.call(&call)?;
                        evaluation.calls.push(call);
                        match outcome {
                            Outcome::Returned(result) => {
                                evaluation.results.push(result);
                                open.push(evaluation);
                                continue;
                            }
                            Outcome::EndedProgram => {
                                doubt.get_or_insert("a call that ends the program".into());
                                continue;
                            }
                            Outcome::Demanding => {
                                doubt.get_or_insert(DEMANDING.into());
                                continue;
                            }
                            Outcome::Failed(failure) => (failure.reason(), failure.message),
                        }
                    }
                };
                // Only the inputs before this one are evaluated further.
                refutation = Some(evaluation.refutation(self.claim, reason, deed, place));
                break;
            }
        }
        Ok(match (refutation, doubt) {
            (None, Some(cause)) => Err(cause),
            (refutation, _) => Ok(refutation),
        })
    }

    /// Whether a call passed a limit of which the reference needs over a tenth.
    pub fn is_demanding(&self) -> bool {
        self.made
            .values()
            .any(|it| matches!(it, Outcome::Demanding))
    }

    /// Frees the calls that were made, whose arguments may be large.
    pub fn forget_calls(&mut self) {
        self.made.clear();
    }

    /// Whether one of the calls that were made returns something else with other random numbers.
    fn is_random(&self, evaluation: &Evaluation) -> Result<bool, JobError> {
        let limits = self.context.limits(Variant::Plain);
        random::varies(self.context, self.binary, |reseeded| {
            for (call, &result) in evaluation.calls.iter().zip(&evaluation.results) {
                if driver::returned(self.context, reseeded, call, limits)?.1 != Some(result) {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    fn call(&mut self, call: &Args) -> Result<Outcome, JobError> {
        if let Some(known) = self.made.get(call) {
            return Ok(known.clone());
        }
        let (context, limits) = (self.context, self.context.limits(self.binary.variant));
        let (run, returned) = driver::returned(context, self.binary, call, limits)?;
        let outcome = match (Failure::of_ending(&run, limits), returned) {
            (None, Some(result)) => Outcome::Returned(result),
            (None, None) => Outcome::EndedProgram,
            (Some(failure), _) if failure.passed_a_limit() => {
                // The call may be outside the function's `requires`, where the reference is free to crash.
                let tenth = context.tenth(&failure);
                let (run, _) =
                    driver::returned(context, context.reference(Variant::Plain)?, call, tenth)?;
                let is_demanding = Failure::of_ending(&run, tenth)
                    .is_some_and(|it| it.passed_a_limit())
                    || run.refused_allocation
                    || run.idle > tenth.cpu;
                match is_demanding {
                    true => Outcome::Demanding,
                    false => Outcome::Failed(failure),
                }
            }
            (Some(failure), _) => Outcome::Failed(failure),
        };
        self.made.insert(call.clone(), outcome.clone());
        Ok(outcome)
    }
}

impl<'i> Evaluation<'i> {
    fn new(input: &'i Input) -> Option<Self> {
        let Input::Call(args) = input else {
            return None;
        };
        Some(Self {
            args,
            calls: Vec::new(),
            results: Vec::new(),
        })
    }

    fn refutation(
        &self,
        claim: &Claim,
        reason: Reason,
        deed: String,
        place: Option<Place>,
    ) -> Refutation {
        Refutation {
            reason,
            witness: Input::Call(self.args.clone()),
            message: deed + &claim.circumstances(&self.calls, &self.results),
            place,
            test: None,
            expected: None,
            actual: None,
            drawing: None,
            disputed: false,
            near_limit: false,
        }
    }
}
