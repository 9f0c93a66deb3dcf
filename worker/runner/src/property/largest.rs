//! Tests a property on the largest values of its `forall`.

use proofmark_function::Contract;
use proofmark_model::Input;
use proofmark_model::verdict::{Proof, Reason};
use proofmark_plan::Remark;
use proofmark_search::request::ScreenProperty;
use proofmark_search::{Admitted, AnalysisInput};

use super::native::Native;
use super::{Judge, Property, ask};
use crate::largest::{self, Oracle, PROPERTY_WITNESS_BYTES, Shown};
use crate::{Invalid, JobContext, JobError, Trial, Variant};

/// The interpreter's budget for the largest values, as a multiple of that for all the samples.
const BUDGET_FACTOR: f64 = 4.0;

struct Holds<'b> {
    context: &'b JobContext<'b>,
    contract: &'b Contract,
}

impl Oracle for Holds<'_> {
    fn admitted(&self) -> Result<Admitted, JobError> {
        Ok(Admitted::Contract(self.contract.clone().into()))
    }

    /// A value on which the reference itself breaks the property is left out, as an invalid input is.
    fn expect(&self, input: &Input) -> Result<Result<Trial, Invalid>, JobError> {
        let reference = self.context.reference(Variant::Plain)?;
        let mut native = Native::new(self.context, self.contract, reference)?;
        Ok(match native.search(std::slice::from_ref(input), false)? {
            Ok(None) => Ok(Trial::generated(input.clone(), [])),
            Ok(Some(refutation)) => Err(Invalid::Faulty(refutation.reason, refutation.message)),
            Err(_) if native.is_demanding() => {
                Err(Invalid::TooDemanding(Reason::Timeout, "in a call".into()))
            }
            Err(cause) => Err(Invalid::Faulty(Reason::Crash, cause)),
        })
    }
}

/// Gives each property its largest values, and tells the teacher where they cannot be run.
pub(crate) fn add_largest(
    context: &JobContext,
    properties: &mut [Property],
    warnings: &mut Vec<Remark>,
) -> Result<(), JobError> {
    for property in properties {
        let (contract, samples) = (&property.contract, property.samples(context)?);
        let found = largest::prepare(
            context,
            &Holds { context, contract },
            &Vec::from_iter(&samples),
        )?;
        let warning = found
            .warning()
            .map(|what| contract.interface.mistake("requires", what));
        warnings.extend(warning.map(Remark::Plain));
        property.largest = Some(found);
    }
    Ok(())
}

impl Judge<'_> {
    /// Runs the largest values on a program that no other value refutes, and returns the final verdict.
    pub(super) fn conclude(
        &self,
        property: &Property,
        native: &mut Native,
        analysis_input: &AnalysisInput,
        proof: Proof,
    ) -> Result<Proof, JobError> {
        let (context, contract) = (self.context, &property.contract);
        let mut judge = |trials: &[Trial], look_for_faults: bool| {
            for Trial { input, .. } in trials {
                if look_for_faults {
                    let mut analysis_input = AnalysisInput {
                        pool: vec![input.clone()],
                        ..analysis_input.clone()
                    };
                    analysis_input.settings.budget.proof *= BUDGET_FACTOR;
                    if let Ok(runs) = ask(context, ScreenProperty { analysis_input })?
                        && let Some(fault) = runs.faults.first()
                    {
                        return Ok(Shown::Refuted(Box::new(fault.into())));
                    }
                }
                let found = native.search(std::slice::from_ref(input), false)?;
                native.forget_calls();
                match self.verdict(property, found, native, analysis_input)? {
                    Some(Proof::Refuted(refutation)) => {
                        return Ok(Shown::Refuted(refutation.into()));
                    }
                    Some(Proof::Unknown { cause, .. }) => return Ok(Shown::NotRun(cause)),
                    _ => {}
                }
            }
            Ok(Shown::Passed)
        };
        let room = PROPERTY_WITNESS_BYTES / context.assignment.settings.properties.len();
        let oracle = Holds { context, contract };
        let shown = largest::run(
            context,
            property.largest.as_ref(),
            &oracle,
            &mut judge,
            &proof,
            room,
        )?;
        Ok(shown.applied_to(proof, "no violation"))
    }
}
