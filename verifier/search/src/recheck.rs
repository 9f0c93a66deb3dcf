//! Confirms a stored verdict with no search. Each function may use the whole proof budget.

use proofmark_checker::{Goal, StoneSource};
use proofmark_ir::Unit;
use proofmark_model::Input;
use proofmark_model::verdict::{Finding, Proof};
use proofmark_product::Task;
use proofmark_smt::{Budget, Questions};
use serde::{Deserialize, Serialize};

use crate::AnalysisInput;
use crate::findings::Findings;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Confirmed {
    /// The solver queries. They are empty unless `records_questions` was set.
    pub questions: Questions,
    /// The inputs that the real binary must pass, if a program was proved by running all. In a
    /// chain, that program is the stepping stone.
    pub every_input: Vec<Input>,
}

/// Succeeds if the checker accepts the stored proof.
pub(crate) fn proof(
    analysis_input: &AnalysisInput,
    goal: Goal,
    proof: &Proof,
    stone: Option<Vec<Unit>>,
    records_questions: bool,
) -> Result<Confirmed, String> {
    let budget = &Budget::of_seconds(analysis_input.settings.budget.proof);
    let check = |task: &Task| every_input(task, analysis_input, goal, proof, stone, budget);
    let check = || analysis_input.with_task(check).flatten();
    let (checked, questions) = match records_questions {
        true => Questions::during(check),
        false => (check(), Questions::default()),
    };
    Ok(Confirmed {
        questions,
        every_input: checked?,
    })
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
    let flags = analysis_input.settings.build.flags.clone();
    let stone = stone.map(|units| StoneSource { units, flags });
    let proved = (analysis_input.statement()).check_stored(task, goal, proof, stone, budget)?;
    Ok(proved.native_runs().to_vec())
}

pub(crate) fn faults(task: &Task, analysis_input: &AnalysisInput, input: &Input) -> Vec<Finding> {
    let budget = &Budget::of_seconds(analysis_input.settings.budget.proof);
    let mut findings = Findings::new(task, analysis_input);
    (findings.reports_all, findings.shrinks) = (true, false);
    findings.attempt(input, budget);
    findings.found
}
