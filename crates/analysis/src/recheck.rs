//! What the runner asks in order to confirm a stored verdict. None of it searches.

use proofmark_checker::{Certificate, Goal, StoneSource};
use proofmark_course::Input;
use proofmark_ir::Unit;
use proofmark_plan::verdict::{Finding, Proof};
use proofmark_product::Task;
use proofmark_symbolic::{Budget, Questions};
use serde::{Deserialize, Serialize};

use crate::findings::Findings;
use crate::{Brief, shape};

/// Each replies with a `Result` of the type that it names, or of a `String` that says why there is none. Each may
/// use the whole of the brief's budget for proofs.
#[derive(Debug, Serialize, Deserialize)]
pub enum RecheckRequest {
    /// A [`Confirmed`], if the checker accepts the stored proof.
    Proof {
        goal: Goal,
        proof: Box<Proof>,
        /// The sources of the stepping stone, for a chain.
        stone: Option<Vec<Unit>>,
        records_questions: bool,
    },
    /// A `bool`: whether the brief's grammar or contract admits the input.
    Admits(Input),
    /// A `Vec<Finding>`: the faults that the interpreter shows on the input.
    Faults(Input),
    /// An `Option<Breach>`: how the submission breaks its shape on the input.
    Breach(Input),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Confirmed {
    /// Empty unless they were asked for.
    pub questions: Questions,
    /// For each program that was proved by running it on every admitted input, the proof holds only once its real
    /// binary has passed them too. In a chain that is the stone.
    pub every_input: Vec<Input>,
}

impl RecheckRequest {
    pub(crate) fn answer(self, brief: &Brief) -> serde_json::Result<Vec<u8>> {
        let budget = &Budget::of_seconds(brief.settings.budget.proof);
        match self {
            Self::Proof {
                goal,
                proof,
                stone,
                records_questions,
            } => {
                let check = |task: &Task| every_input(task, brief, goal, &proof, stone, budget);
                let check = || brief.with_task(check).flatten();
                let (checked, questions) = match records_questions {
                    true => Questions::during(check),
                    false => (check(), Questions::default()),
                };
                serde_json::to_vec(&checked.map(|every_input| Confirmed {
                    questions,
                    every_input,
                }))
            }
            Self::Admits(input) => {
                serde_json::to_vec(&brief.with_task(|task| task.domain.admits(&input)))
            }
            Self::Faults(input) => {
                serde_json::to_vec(&brief.with_task(|task| faults(task, brief, &input, budget)))
            }
            Self::Breach(input) => {
                let breach = brief.with_task(|task| shape::breach_on(task, brief, input));
                serde_json::to_vec(&breach.flatten())
            }
        }
    }
}

/// Has the checker check the proof, and returns [`Confirmed::every_input`].
fn every_input(
    task: &Task,
    brief: &Brief,
    goal: Goal,
    proof: &Proof,
    stone: Option<Vec<Unit>>,
    budget: &Budget,
) -> Result<Vec<Input>, String> {
    let (flags, whole) = (brief.settings.build.flags.clone(), budget.separate(1.0));
    let stone = stone.map(|units| StoneSource { units, flags });
    let proved = (brief.statement()).check_stored(task, goal, proof, stone, budget)?;
    let first = match proved.certificate() {
        Certificate::Chain(chain) => &chain.first,
        certificate => certificate,
    };
    match first {
        Certificate::Exhaustive => {
            (task.all_inputs(&whole)).ok_or_else(|| "the valid inputs are too many to run".into())
        }
        _ => Ok(Vec::new()),
    }
}

fn faults(task: &Task, brief: &Brief, input: &Input, budget: &Budget) -> Vec<Finding> {
    let mut findings = Findings::new(task, brief);
    (findings.reports_all, findings.shrinks) = (true, false);
    findings.attempt(input, budget);
    findings.found
}
