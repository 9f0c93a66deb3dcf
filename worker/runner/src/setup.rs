//! Queries about the reference, for the teacher's commands and for preparing an assignment without a grammar.

mod examples;

use std::collections::BTreeMap;

use proofmark_course::GrammarTexts;
use proofmark_model::{Input, InputSource, settings};
use proofmark_plan::{Remark, Topic};
use proofmark_search::request::{DraftFunction, InferGrammars, MeasureCoverage, Probes};
use proofmark_search::{AnalysisInput, Coverage, Request};

use crate::analysis_input::Known;
use crate::{JobContext, JobError, Trial, driver};

/// These queries are limited by a count of steps, so this only sets the backstop on CPU time.
const NOMINAL_SECONDS: f64 = 5.0;

impl JobContext<'_> {
    fn about_reference<T, R: Request<Reply = Known<T>>>(
        &self,
        request: impl FnOnce(AnalysisInput) -> R,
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

    /// The texts of grammars that admit inputs like these.
    pub fn infer_grammars(
        &self,
        inputs: &[Input],
    ) -> Result<Known<BTreeMap<InputSource, String>>, JobError> {
        let observed = examples::observe(self, inputs)?;
        self.about_reference(
            |analysis_input| InferGrammars {
                analysis_input,
                observed,
            },
            &[],
        )
    }

    /// Inputs that answer the reference's reads with small values. They need not be valid.
    pub fn probes(&self) -> Result<Known<Vec<Input>>, JobError> {
        self.about_reference(|analysis_input| Probes { analysis_input }, &[])
    }

    /// Whether there are no tests, and `init` can draft a grammar from probes instead.
    fn has_draft_without_tests(&self) -> Result<bool, JobError> {
        if !self.assignment.tests.is_empty() {
            return Ok(false);
        }
        let drafted = self.probes()?.map(|inputs| self.infer_grammars(&inputs));
        Ok(drafted.ok().transpose()?.is_some_and(|text| text.is_ok()))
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
    let inferred = match context.infer_grammars(&context.test_inputs()?)? {
        Ok(texts) => store(context, &texts)?,
        Err(cause) => Err(cause),
    };
    let (remark, inferred) = match inferred {
        Ok((texts, shown)) => {
            context.inferred.get_or_init(|| texts.clone());
            ("so a cautious one is inferred from the tests; what fails only on its inputs costs no points".into(), Some((texts, shown)))
        }
        Err(cause) => (
            format!("and none can be inferred, since {cause}; only the tests are run"),
            None,
        ),
    };
    let help = match inferred.is_some() || context.has_draft_without_tests()? {
        true => "`proofmark init` drafts one",
        false => "Write one, as in `INT(1, 99, n) NEWLINE REP(n, SPACE) INT(0, 9) END NEWLINE`",
    };
    warnings.push(Remark::about(
        Topic::MissingGrammar,
        format!("there is no input.ctd, {remark}. {help}"),
    ));
    Ok(inferred)
}

/// Stores inferred grammars, and joins their texts for the report.
fn store(
    context: &JobContext,
    texts: &BTreeMap<InputSource, String>,
) -> Result<Known<(GrammarTexts, String)>, JobError> {
    let (mut stored, mut shown) = (GrammarTexts::new(), String::new());
    for (part, text) in texts {
        stored.insert(part.clone(), context.blobs.put(text.as_bytes())?);
        if texts.len() > 1 || *part != InputSource::Stdin {
            shown += &format!("# {}\n", part.grammar_path());
        }
        shown += text;
    }
    Ok(match context.assignment.grammars(&stored, context.blobs)? {
        Some(_) => Ok((stored, shown)),
        None => Err("the tests' files are too large or too many to describe".into()),
    })
}
