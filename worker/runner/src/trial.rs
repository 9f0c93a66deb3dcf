//! A valid input with its expected result, and how a list of them is stored.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use proofmark_course::Test;
use proofmark_model::{Blobs, Digest, Files, Input};
use serde::{Deserialize, Serialize};

use crate::{JobContext, JobError};

/// A valid input, and the result that it must give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trial {
    /// The name of the teacher's test. `None` for a generated input.
    pub test: Option<String>,
    pub input: Input,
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
    pub fn from_test(context: &JobContext, test: &Test) -> Result<Self, JobError> {
        let trial = Trial {
            test: Some(test.name.clone()),
            input: context.assignment.input_of(test, context.blobs)?,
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

#[derive(Serialize, Deserialize)]
struct Pooled {
    input: Input,
    stdout_base64: String,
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
