//! What the `Prepare` job stores for the others: valid inputs with their expected results.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use proofmark_course::Test;
use proofmark_function::Contract;
use proofmark_model::{Blobs, Digest, Files, Input};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::largest::Largest;
use crate::property::Property;
use crate::{JobContext, JobError, driver};

const FORMAT: u32 = 1;

/// A valid input, and the result that it must give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trial {
    /// The name of the teacher's test. `None` for a generated input.
    pub test: Option<String>,
    pub input: Input,
    /// Copied into the program's folder before the run.
    pub files: Files,
    pub expected: Expected,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expected {
    pub stdout: Arc<[u8]>,
    /// `None` leaves the exit status to `[output] exit_code`.
    pub exit: Option<u8>,
    pub files: Files,
}

impl Trial {
    pub fn generated(input: Input, stdout: impl Into<Arc<[u8]>>) -> Self {
        let expected = Expected {
            stdout: stdout.into(),
            ..Expected::default()
        };
        Self {
            test: None,
            input,
            files: Files::new(),
            expected,
        }
    }
}

/// A test as the teacher wrote it. Its trial still lacks the expected output.
pub(crate) struct Declared {
    pub trial: Trial,
    /// `None` expects the reference's output.
    pub stdout: Option<Digest>,
}

impl Declared {
    pub fn from_test(blobs: &dyn Blobs, test: &Test) -> Result<Self, JobError> {
        let trial = Trial {
            test: Some(test.name.clone()),
            input: Input::Program {
                stdin: blobs.get(test.stdin)?.to_vec(),
                argv: test.argv.clone(),
            },
            files: test.files.clone(),
            expected: Expected {
                stdout: Arc::default(),
                exit: test.exit,
                files: test.expect.clone(),
            },
        };
        Ok(Self {
            trial,
            stdout: test.stdout,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prepared {
    format: u32,
    /// The expected output of each test.
    outputs: Vec<Digest>,
    /// A `Vec<Pooled>`, as JSON. It is one blob so that it travels at once, and only to the jobs
    /// that need it.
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

#[derive(Serialize, Deserialize)]
struct Pooled {
    input: Input,
    stdout_base64: String,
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

/// Stores generated trials as one blob, unless there are none.
pub(crate) fn store_trials(
    blobs: &dyn Blobs,
    trials: Vec<Trial>,
) -> Result<Option<Digest>, JobError> {
    let pooled = |trial: Trial| Pooled {
        input: trial.input,
        stdout_base64: BASE64_STANDARD.encode(trial.expected.stdout),
    };
    let pool: Vec<_> = trials.into_iter().map(pooled).collect();
    Ok((!pool.is_empty())
        .then(|| blobs.put_json(&pool))
        .transpose()?)
}

pub(crate) fn load_trials(
    blobs: &dyn Blobs,
    stored: Option<Digest>,
) -> Result<Vec<Trial>, JobError> {
    let pool: Option<Vec<Pooled>> = stored.map(|digest| blobs.get_json(digest)).transpose()?;
    let trial = |pooled: Pooled| {
        let stdout = BASE64_STANDARD
            .decode(pooled.stdout_base64)
            .map_err(JobError::internal)?;
        Ok(Trial::generated(pooled.input, stdout))
    };
    pool.into_iter().flatten().map(trial).collect()
}
