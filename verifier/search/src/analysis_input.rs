//! What the `check` and `proof` jobs tell the analysis about a submission.

use proofmark_checker::Statement;
use proofmark_function::Contract;
use proofmark_interp::Ending;
use proofmark_ir::{Program, Unit};
use proofmark_model::{Grammars, Input, ResultParts, Settings};
use proofmark_product::{Side, Task};
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

/// The share of the proof budget for one run of the reference.
const RUN_SHARE: f64 = 0.02;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnalysisInput {
    pub settings: Settings,
    pub reference: Vec<Unit>,
    pub submission: Vec<Unit>,
    /// What says which inputs of a whole program are valid.
    pub grammar: Option<Grammars>,
    pub result_parts: ResultParts,
    /// A function's contract. If it is a property's contract, the task is to prove that property.
    pub contract: Option<Contract>,
    pub tests: Vec<Input>,
    /// The names of `tests`, if they are the teacher's.
    pub test_names: Vec<String>,
    /// Generated inputs on which the real reference terminates, the shortest first.
    pub pool: Vec<Input>,
    pub seed: u64,
}

impl AnalysisInput {
    pub(crate) fn test_of(&self, input: &Input) -> Option<String> {
        self.test_names
            .get(self.tests.iter().position(|test| test == input)?)
            .cloned()
    }

    /// Whether the reference has a fault on this input. `None` if the interpreter cannot tell.
    pub(crate) fn reference_is_faulty(&self, input: &Input) -> Option<bool> {
        let budget = Budget::of_seconds(self.settings.budget.proof * RUN_SHARE);
        let ending =
            self.with_task(|task| task.observe(Side::Reference, input, &budget).run.ending);
        match ending {
            Ok(Ending::Exit(_)) => Some(false),
            Ok(Ending::Fault(_)) => Some(true),
            _ => None,
        }
    }

    /// What a proof about this submission must show.
    pub fn statement(&self) -> Statement<'_> {
        Statement {
            settings: &self.settings,
            reference: &self.reference,
            submission: &self.submission,
            grammar: self.grammar.as_ref(),
            result_parts: &self.result_parts,
            contract: self.contract.as_ref(),
        }
    }

    pub(crate) fn submission(&self) -> Result<Program, String> {
        self.statement().submission()
    }

    /// Short for [`Statement::with_task`].
    pub fn with_task<T>(&self, analyse: impl FnOnce(&Task) -> T) -> Result<T, String> {
        self.statement().with_task(analyse)
    }
}
