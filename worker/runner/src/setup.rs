//! Queries about the reference, for the teacher's commands and for preparing an assignment without `input.ctd`.

use proofmark_course::GrammarTexts;
use proofmark_model::{Input, InputSource, settings};
use proofmark_plan::{Remark, Topic};
use proofmark_search::request::{DraftFunction, InferGrammar, MeasureCoverage, Probes};
use proofmark_search::{AnalysisInput, Coverage, Request};

use crate::analysis_input::Known;
use crate::{JobContext, JobError, Trial, driver};

/// These queries are limited by a count of steps, so this only sets the backstop on CPU time.
const NOMINAL_SECONDS: f64 = 5.0;

impl JobContext<'_> {
    fn about_reference<T, R: Request<Reply = Known<T>>>(
        &self,
        request: fn(AnalysisInput) -> R,
        inputs: &[Input],
    ) -> Result<Known<T>, JobError> {
        let trials: Vec<_> = inputs
            .iter()
            .map(|input| Trial::generated(input.clone(), []))
            .collect();
        Ok(
            match self.analysis_input(&self.assignment.reference, &trials, &[])? {
                Ok(analysis_input) => self
                    .analyse(request(analysis_input), NOMINAL_SECONDS)?
                    .flatten(),
                Err(cause) => Err(cause),
            },
        )
    }

    /// The inputs of the teacher's tests or `cases`.
    pub fn test_inputs(&self) -> Result<Vec<Input>, JobError> {
        Ok(driver::tests(self)?
            .into_iter()
            .map(|test| test.trial.input)
            .collect())
    }

    /// The text of an `input.ctd` that admits these inputs.
    pub fn infer_grammar(&self, inputs: &[Input]) -> Result<Known<String>, JobError> {
        self.about_reference(|analysis_input| InferGrammar { analysis_input }, inputs)
    }

    /// Inputs that answer the reference's reads with small values. They need not be valid.
    pub fn probes(&self) -> Result<Known<Vec<Input>>, JobError> {
        self.about_reference(|analysis_input| Probes { analysis_input }, &[])
    }

    pub fn coverage(&self, inputs: &[Input]) -> Result<Known<Coverage>, JobError> {
        self.about_reference(|analysis_input| MeasureCoverage { analysis_input }, inputs)
    }

    /// Drafts of a `[function]` table, the widest first, if the reference has no `main`.
    pub fn function_drafts(&self) -> Result<Known<Vec<settings::Function>>, JobError> {
        self.about_reference(|analysis_input| DraftFunction { analysis_input }, &[])
    }
}

/// Infers a grammar for an assignment that does not say which inputs are valid, and tells the teacher.
pub(crate) fn stand_in(
    context: &JobContext,
    warnings: &mut Vec<Remark>,
) -> Result<Option<(GrammarTexts, String)>, JobError> {
    if context.assignment.states_inputs() {
        return Ok(None);
    }
    let (remark, inferred) = match context.infer_grammar(&context.test_inputs()?)? {
        Ok(text) => {
            let texts =
                GrammarTexts::from([(InputSource::Stdin, context.blobs.put(text.as_bytes())?)]);
            context.inferred.get_or_init(|| texts.clone());
            ("so a cautious one is inferred from the tests; what fails only on its inputs costs no points".into(), Some((texts, text)))
        }
        Err(cause) => (
            format!("and none can be inferred, since {cause}; only the tests are run"),
            None,
        ),
    };
    warnings.push(Remark::about(
        Topic::MissingGrammar,
        format!("there is no input.ctd, {remark}. `proofmark init` drafts one"),
    ));
    Ok(inferred)
}
