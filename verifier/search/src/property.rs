//! Reads a property, and runs it on the interpreter. `proof` proves it.

use proofmark_function::{Interface, property_mistake};
use proofmark_ir::{Dialect, Unit, lower};
use proofmark_model::{Input, settings};
use proofmark_product::{Task, Verdict};
use proofmark_smt::Budget;

use crate::screening::first_fault;
use crate::{AnalysisInput, Runs, inputs};

/// The shares of the proof budget for shrinking a witness, and for one run.
const SHRINK_SHARE: f64 = 0.1;
const RUN_SHARE: f64 = 0.01;

pub(crate) fn interface(
    forall: Unit,
    stated: &settings::Property,
    tested: &Interface,
) -> Result<Interface, String> {
    let forall = lower(&[forall], &Dialect::default()).map_err(|cause| {
        let what = format!("it cannot be read, because of {}; simplify it", cause.what);
        property_mistake(&stated.name, "forall", what)
    })?;
    tested.property(&forall, stated)
}

pub(crate) fn screen(analysis_input: &AnalysisInput) -> Result<Runs, String> {
    if let Some(contract) = &analysis_input.contract
        && let Some(claim) = &contract.interface.claim
        && let Some(cause) = claim.ambiguity(
            &contract.lower()?,
            analysis_input.submission().ok().as_ref(),
        )
    {
        return Err(cause);
    }
    Ok(first_fault(analysis_input))
}

pub(crate) fn unviolated(task: &Task, analysis_input: &AnalysisInput) -> Vec<Input> {
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
    let is_unviolated = |input: &&Input| {
        let verdict = task.compare(input, &budget.share(RUN_SHARE));
        !matches!(verdict, Verdict::Wrong | Verdict::Fault(_))
    };
    analysis_input
        .pool
        .iter()
        .filter(is_unviolated)
        .cloned()
        .collect()
}

pub(crate) fn shrink(task: &Task, analysis_input: &AnalysisInput, input: &Input) -> Input {
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
    let verdict = task.compare(input, &budget.separate(SHRINK_SHARE));
    if !matches!(verdict, Verdict::Wrong | Verdict::Slow) {
        return input.clone();
    }
    let shrinking = budget.separate(SHRINK_SHARE);
    inputs::shrink(task, input, |smaller| {
        let run = budget.separate(RUN_SHARE);
        let fails = shrinking.left() > 0 && task.compare(smaller, &run) == verdict;
        shrinking.charge(run.spent());
        fails
    })
}
