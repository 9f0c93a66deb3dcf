//! What the `Prepare` job stores for the others: valid inputs with their expected results.

use proofmark_course::GrammarTexts;
use proofmark_function::Contract;
use proofmark_model::{Blobs, Channel, Digest, InputSource};
use proofmark_search::{Sizes, Values};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::trial::{Declared, load_trials, store_trials};
use crate::unit::Suite;
use crate::{JobContext, JobError, Trial, driver};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prepared {
    format: u32,
    /// The expected output of each test.
    outputs: Vec<Digest>,
    /// The other texts that the reference gives on a test and the teacher has not stated, with the test's position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_outputs: Vec<(usize, Channel, Digest)>,
    /// The generated trials. They are one blob so that they travel at once, and only to the jobs
    /// that need them.
    pool: Option<Digest>,
    /// This is absent if an earlier version prepared the assignment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) largest: Option<Largest>,
    pub reference_calls_rand: bool,
    /// The contract, in a function assignment.
    pub contract: Option<Contract>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) properties: Vec<Property>,
    /// The `input.ctd` that was inferred because the teacher wrote no grammar, and the grammars of the other parts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inferred: Option<Digest>,
    #[serde(default, skip_serializing_if = "GrammarTexts::is_empty")]
    inferred_others: GrammarTexts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unit: Option<Suite>,
}

/// The results that the tests expect, as [`Prepared`] holds them.
#[derive(Default)]
pub(crate) struct TestResults {
    pub outputs: Vec<Digest>,
    pub other_outputs: Vec<(usize, Channel, Digest)>,
}

/// The largest inputs as `Prepare` stores them, for the assignment or for one property.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Largest {
    pub inputs: Vec<LargestInput>,
    /// Why `inputs` are not the largest valid ones, if they are not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LargestInput {
    /// `values` and `sizes` are needed to generate a smaller input of the same kind.
    pub values: Values,
    pub sizes: Sizes,
    /// The size of the input as JSON.
    pub bytes: usize,
    /// An [`Input`] as JSON, and the expected output. Both are deflated.
    pub input: Digest,
    pub output: Digest,
    /// The other texts of the expected result, deflated too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<(Channel, Digest)>,
}

/// A property as `Prepare` stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Property {
    pub contract: Contract,
    /// Admitted values of `forall`, the smallest first: a `Vec<Args>`, as JSON.
    pub samples: Digest,
    /// This is absent if an earlier version prepared the assignment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub largest: Option<Largest>,
}

impl Prepared {
    pub(crate) fn store(
        blobs: &dyn Blobs,
        results: TestResults,
        (pool, largest): (Vec<Trial>, Largest),
        reference_calls_rand: bool,
        contract: Option<Contract>,
        properties: Vec<Property>,
        mut inferred: GrammarTexts,
    ) -> Result<Digest, JobError> {
        Ok(blobs.put_json(&Self {
            format: FORMAT,
            outputs: results.outputs,
            other_outputs: results.other_outputs,
            pool: store_trials(blobs, pool)?,
            largest: Some(largest),
            reference_calls_rand,
            contract,
            properties,
            inferred: inferred.remove(&InputSource::Stdin),
            inferred_others: inferred,
            unit: None,
        })?)
    }

    /// Adds the unit tests to what was stored for the `program`, if the assignment has one.
    pub(crate) fn store_suite(
        blobs: &dyn Blobs,
        program: Option<Digest>,
        suite: Suite,
    ) -> Result<Digest, JobError> {
        let program = program
            .map(|digest| Self::load(blobs, digest))
            .transpose()?;
        Ok(blobs.put_json(&Self {
            format: FORMAT,
            unit: Some(suite),
            ..program.unwrap_or_default()
        })?)
    }

    pub fn load(blobs: &dyn Blobs, digest: Digest) -> Result<Self, JobError> {
        load_versioned(blobs, digest, FORMAT)
    }

    pub fn tests(&self, context: &JobContext) -> Result<Vec<Trial>, JobError> {
        let mut declared = driver::tests(context)?;
        if declared.len() != self.outputs.len() {
            return Err(JobError::internal(
                "the job names the preparation of another assignment",
            ));
        }
        for (position, channel, text) in &self.other_outputs {
            if let Some(Declared { trial, .. }) = declared.get_mut(*position) {
                (trial.expected.others).insert(channel.clone(), context.blobs.get(*text)?);
            }
        }
        let complete = |(Declared { mut trial, .. }, &stdout)| {
            trial.expected.stdout = context.blobs.get(stdout)?;
            Ok(trial)
        };
        declared
            .into_iter()
            .zip(&self.outputs)
            .map(complete)
            .collect()
    }

    /// Whether there are generated inputs, which a grading with only the tests does not ask for.
    pub(crate) fn has_pool(&self) -> bool {
        self.pool.is_some()
    }

    /// The generated inputs. Empty without a grammar or `[function]`, or if they were not asked for.
    pub fn pool(&self, context: &JobContext) -> Result<Vec<Trial>, JobError> {
        load_trials(context.blobs, self.pool)
    }
}

impl JobContext<'_> {
    /// Loads a function's contract or an inferred grammar from the result of `Prepare`. Call it before any build.
    pub fn adopt(&self, prepared: Digest) -> Result<(), JobError> {
        if self.assignment.settings.function.is_some() || !self.assignment.states_inputs() {
            let Prepared {
                contract,
                inferred,
                mut inferred_others,
                ..
            } = Prepared::load(self.blobs, prepared)?;
            contract.map(|contract| self.contract.get_or_init(|| contract));
            inferred_others.extend(inferred.map(|text| (InputSource::Stdin, text)));
            if !inferred_others.is_empty() {
                self.inferred.get_or_init(|| inferred_others);
            }
        }
        Ok(())
    }
}

/// Reads what an earlier job stored, if its `format` is the `known` one.
pub(crate) fn load_versioned<T: DeserializeOwned>(
    blobs: &dyn Blobs,
    digest: Digest,
    known: u32,
) -> Result<T, JobError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let found = blobs.get_json::<Versioned>(digest)?.format;
    if found != known {
        return Err(JobError::internal(format!(
            "the assignment was prepared in format {found}, and this proofmark reads {known}; run one version everywhere"
        )));
    }
    Ok(blobs.get_json(digest)?)
}
