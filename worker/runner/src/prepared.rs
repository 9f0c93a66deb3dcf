//! What the `Prepare` job stores for the others: valid inputs with their expected results.

use proofmark_function::Contract;
use proofmark_model::{Blobs, Digest};
use proofmark_search::{Sizes, Values};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::trial::{Declared, load_trials, store_trials};
use crate::{JobContext, JobError, Trial, driver};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prepared {
    format: u32,
    /// The expected output of each test.
    outputs: Vec<Digest>,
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
    /// The grammar that was inferred because `input.ctd` is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) inferred: Option<Digest>,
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
        outputs: Vec<Digest>,
        (pool, largest): (Vec<Trial>, Largest),
        reference_calls_rand: bool,
        contract: Option<Contract>,
        properties: Vec<Property>,
        inferred: Option<Digest>,
    ) -> Result<Digest, JobError> {
        Ok(blobs.put_json(&Self {
            format: FORMAT,
            outputs,
            pool: store_trials(blobs, pool)?,
            largest: Some(largest),
            reference_calls_rand,
            contract,
            properties,
            inferred,
        })?)
    }

    pub fn load(blobs: &dyn Blobs, digest: Digest) -> Result<Self, JobError> {
        load_versioned(blobs, digest, FORMAT)
    }

    pub fn tests(&self, context: &JobContext) -> Result<Vec<Trial>, JobError> {
        let declared = driver::tests(context)?;
        if declared.len() != self.outputs.len() {
            return Err(JobError::internal(
                "the job names the preparation of another assignment",
            ));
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

    /// The generated inputs. Empty without `input.ctd` or `[function]`, or if they were not asked for.
    pub fn pool(&self, context: &JobContext) -> Result<Vec<Trial>, JobError> {
        load_trials(context.blobs, self.pool)
    }
}

impl JobContext<'_> {
    /// Loads a function's contract or an inferred grammar from the result of `Prepare`. Call it before any build.
    pub fn adopt(&self, prepared: Digest) -> Result<(), JobError> {
        if self.assignment.settings.function.is_some() || self.assignment.grammar.is_none() {
            let Prepared {
                contract, inferred, ..
            } = Prepared::load(self.blobs, prepared)?;
            contract.map(|contract| self.contract.get_or_init(|| contract));
            inferred.map(|inferred| self.inferred.get_or_init(|| inferred));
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
