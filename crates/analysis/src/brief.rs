//! What the `check` and `proof` jobs tell the analysis about a submission.

use proofmark_course::settings::Output;
use proofmark_course::{Input, OutputRule, Settings};
use proofmark_ctd::Grammar;
use proofmark_function::Contract;
use proofmark_interp::Ending;
use proofmark_ir::{Dialect, Program, Unit, Unsupported, lower};
use proofmark_product::{Domain, Side, Task};
use proofmark_symbolic::Budget;
use serde::{Deserialize, Serialize};

/// Of the budget for proofs, for one run of the reference.
const RUN_SHARE: f64 = 0.02;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Brief {
    pub settings: Settings,
    pub reference: Vec<Unit>,
    pub submission: Vec<Unit>,
    /// The text of `input.ctd`, where programs are run on standard input alone.
    pub grammar: Option<Vec<u8>>,
    /// If it is that of a property, the task is to prove that.
    pub contract: Option<Contract>,
    pub tests: Vec<Input>,
    /// Of `tests`, where they are the teacher's.
    pub test_names: Vec<String>,
    /// Generated inputs that the real reference ends on, the shortest first.
    pub pool: Vec<Input>,
    pub seed: u64,
}

/// A reference that cannot be parsed is one whose every run is unsupported.
fn unparsed(cause: Unsupported) -> Program {
    Program {
        lines: vec![cause.line.clone()],
        unfaithful: Some(cause),
        ..Program::default()
    }
}

impl Brief {
    pub(crate) fn test_of(&self, input: &Input) -> Option<String> {
        self.test_names
            .get(self.tests.iter().position(|test| test == input)?)
            .cloned()
    }

    /// Whether the interpreter shows a fault of the reference on this input.
    pub(crate) fn reference_is_faulty(&self, input: &Input) -> bool {
        let budget = Budget::of_seconds(self.settings.budget.proof * RUN_SHARE);
        let ending =
            self.with_task(|task| task.observe(Side::Reference, input, &budget).run.ending);
        matches!(ending, Ok(Ending::Fault(_)))
    }

    pub(crate) fn submission(&self) -> Result<Program, String> {
        let dialect = Dialect::of(&self.settings.build.flags);
        let submission = lower(&self.submission, &dialect).map_err(|cause| cause.to_string())?;
        match &submission.unfaithful {
            Some(cause) => Err(cause.to_string()),
            None => Ok(submission),
        }
    }

    /// Lowers both programs, and lends them to `analyse`. Fails with what makes that impossible.
    pub fn with_task<T>(&self, analyse: impl FnOnce(&Task) -> T) -> Result<T, String> {
        let submission = self.submission()?;
        let grammar = self
            .grammar
            .as_deref()
            .map(Grammar::parse)
            .transpose()
            .map_err(|error| error.to_string())?;
        let contract = self.contract.as_ref().map(Contract::lower).transpose()?;
        let domain = match (self.contract.as_ref().zip(contract.as_ref()), &grammar) {
            (Some((stated, contract)), _) => Domain::Calls {
                interface: &stated.interface,
                contract,
            },
            (None, Some(grammar)) => Domain::Stdin(grammar),
            (None, None) => Domain::Tests,
        };
        let claim = (self.contract.as_ref()).and_then(|stated| stated.interface.claim.as_deref());
        let (mut lowered, unprinted);
        let (reference, output) = match claim.zip(contract.as_ref()) {
            Some((claim, contract)) => {
                if let Some(cause) = claim.ambiguity(contract, Some(&submission)) {
                    return Err(cause);
                }
                unprinted = Output::default();
                (contract, &unprinted)
            }
            None => {
                let dialect = Dialect::of(&self.settings.build.flags);
                lowered = lower(&self.reference, &dialect).unwrap_or_else(unparsed);
                // Its file may have a name like the student's, and causes must say whose line they mean.
                lowered.rename_files(|_| "the reference".to_owned());
                (&lowered, &self.settings.output)
            }
        };
        let rule = OutputRule::new(output).map_err(|error| error.to_string())?;
        Ok(analyse(&Task {
            reference,
            submission: &submission,
            domain,
            property: claim.map(|claim| &claim.tested),
            output,
            rule: &rule,
            limits: self.settings.limits,
        }))
    }
}
