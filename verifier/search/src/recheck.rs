//! The runner's requests for confirming a stored verdict. None of them searches.

use proofmark_checker::{Certificate, Goal, StoneSource};
use proofmark_ir::Unit;
use proofmark_model::Input;
use proofmark_model::verdict::{Finding, Proof};
use proofmark_product::Task;
use proofmark_smt::{Budget, Questions};
use serde::{Deserialize, Serialize};

use crate::findings::Findings;
use crate::{AnalysisInput, shape};

/// The reply to each is a `Result` with the type that the variant names, or with a `String` that
/// says why it failed. Each may use the whole proof budget.
#[derive(Debug, Serialize, Deserialize)]
pub enum RecheckRequest {
    /// Replies with a [`Confirmed`], if the checker accepts the stored proof.
    Proof {
        goal: Goal,
        proof: Box<Proof>,
        /// The sources of the stepping stone, for a chain.
        stone: Option<Vec<Unit>>,
        records_questions: bool,
    },
    /// Replies with a `bool`: whether the grammar or the contract admits the input.
    Admits(Input),
    /// Replies with a `Vec<Finding>`: the faults that the interpreter shows on the input.
    Faults(Input),
    /// Replies with an `Option<ShapeViolation>`: how the submission violates its shape on the input.
    Breach(Input),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Confirmed {
    /// The solver queries. They are empty unless `records_questions` was set.
    pub questions: Questions,
    /// All admitted inputs, if a program was proved by running them. The proof then holds only once
    /// that program's real binary has passed them too. In a chain, that program is the stepping
    /// stone.
    pub every_input: Vec<Input>,
}

impl RecheckRequest {
    pub(crate) fn answer(self, analysis_input: &AnalysisInput) -> serde_json::Result<Vec<u8>> {
        let budget = &Budget::of_seconds(analysis_input.settings.budget.proof);
        match self {
            Self::Proof {
                goal,
                proof,
                stone,
                records_questions,
            } => {
                let check =
                    |task: &Task| every_input(task, analysis_input, goal, &proof, stone, budget);
                let check = || analysis_input.with_task(check).flatten();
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
                serde_json::to_vec(&analysis_input.with_task(|task| task.domain.admits(&input)))
            }
            Self::Faults(input) => serde_json::to_vec(
                &analysis_input.with_task(|task| faults(task, analysis_input, &input, budget)),
            ),
            Self::Breach(input) => {
                let breach =
                    analysis_input.with_task(|task| shape::breach_on(task, analysis_input, input));
                serde_json::to_vec(&breach.flatten())
            }
        }
    }
}

/// Has the checker check the proof, and returns [`Confirmed::every_input`].
fn every_input(
    task: &Task,
    analysis_input: &AnalysisInput,
    goal: Goal,
    proof: &Proof,
    stone: Option<Vec<Unit>>,
    budget: &Budget,
) -> Result<Vec<Input>, String> {
    let (flags, whole) = (
        analysis_input.settings.build.flags.clone(),
        budget.separate(1.0),
    );
    let stone = stone.map(|units| StoneSource { units, flags });
    let proved = (analysis_input.statement()).check_stored(task, goal, proof, stone, budget)?;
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

fn faults(
    task: &Task,
    analysis_input: &AnalysisInput,
    input: &Input,
    budget: &Budget,
) -> Vec<Finding> {
    let mut findings = Findings::new(task, analysis_input);
    (findings.reports_all, findings.shrinks) = (true, false);
    findings.attempt(input, budget);
    findings.found
}
