//! The runner's requests about a property, other than its proof.

use proofmark_function::{Contract, Interface, property_mistake};
use proofmark_ir::{Dialect, Unit, lower};
use proofmark_model::{Args, Input, settings};
use proofmark_product::{Task, Verdict};
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

use crate::{AnalysisInput, Runs, first_fault, inputs};

/// The shares of the proof budget for shrinking a witness, and for one run.
const SHRINK_SHARE: f64 = 0.1;
const RUN_SHARE: f64 = 0.01;

/// The reply to each is a `Result` with the type that the variant names, or with a mistake or a
/// cause as a `String`.
#[derive(Debug, Serialize, Deserialize)]
pub enum PropertyRequest {
    /// Replies with the property's `Interface`.
    Interface {
        forall: Unit,
        stated: settings::Property,
        tested: Interface,
    },
    /// Replies with the [`Runs`] on the pool, unless the property is ambiguous for this submission.
    Screen(AnalysisInput),
    /// Replies with a `Vec<Input>`: the pool's inputs on which the interpreter shows no violation
    /// of the property.
    Unbroken(AnalysisInput),
    /// Replies with a `Progress` for each input. An input is the values of the variables, with the
    /// results of its first calls.
    Progress {
        contract: Contract,
        inputs: Vec<(Args, Vec<u64>)>,
    },
    /// Replies with the smallest `Input` found that fails on the interpreter in the same way as
    /// this one.
    Shrink(AnalysisInput, Input),
}

impl PropertyRequest {
    pub(crate) fn answer(self) -> serde_json::Result<Vec<u8>> {
        match self {
            Self::Interface {
                forall,
                stated,
                tested,
            } => {
                let forall = lower(&[forall], &Dialect::default()).map_err(|cause| {
                    let what = format!("it cannot be read, because of {}; simplify it", cause.what);
                    property_mistake(&stated.name, "forall", what)
                });
                serde_json::to_vec(&forall.and_then(|forall| tested.property(&forall, &stated)))
            }
            Self::Screen(analysis_input) => serde_json::to_vec(&screen(&analysis_input)),
            Self::Unbroken(analysis_input) => serde_json::to_vec(
                &analysis_input.with_task(|task| unbroken(task, &analysis_input)),
            ),
            Self::Progress { contract, inputs } => {
                serde_json::to_vec(&contract.lower().map(|program| {
                    let progress = |(args, results): &(Args, Vec<u64>)| {
                        contract.interface.progress(&program, args, results)
                    };
                    inputs.iter().map(progress).collect::<Vec<_>>()
                }))
            }
            Self::Shrink(analysis_input, input) => {
                let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
                serde_json::to_vec(&analysis_input.with_task(|task| shrink(task, &input, &budget)))
            }
        }
    }
}

fn screen(analysis_input: &AnalysisInput) -> Result<Runs, String> {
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

fn unbroken(task: &Task, analysis_input: &AnalysisInput) -> Vec<Input> {
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
    let is_unbroken = |input: &&Input| {
        let verdict = task.compare(input, &budget.share(RUN_SHARE));
        !matches!(verdict, Verdict::Wrong | Verdict::Fault(_))
    };
    analysis_input
        .pool
        .iter()
        .filter(is_unbroken)
        .cloned()
        .collect()
}

fn shrink(task: &Task, input: &Input, budget: &Budget) -> Input {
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
