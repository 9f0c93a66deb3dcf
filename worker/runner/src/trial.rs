//! A valid input with its expected result, and how a list of them is stored.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use proofmark_course::Test;
use proofmark_model::{Blobs, Channel, Digest, Input};
use serde::{Deserialize, Serialize};

use crate::{JobContext, JobError, OtherOutputs};

/// A valid input, and the result that it must give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trial {
    /// The name of the teacher's test. `None` for a generated input.
    pub test: Option<String>,
    pub input: Input,
    pub expected: Expected,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Expected {
    pub stdout: Arc<[u8]>,
    /// `None` leaves the exit status to `[output] exit_code`.
    pub exit: Option<u8>,
    pub others: OtherOutputs,
}

impl Expected {
    /// The text of one channel, which is empty if none is expected.
    pub(crate) fn text(&self, channel: &Channel) -> &[u8] {
        match channel {
            Channel::Stdout => &self.stdout,
            other => self.others.get(other).map_or(&[][..], |text| &text[..]),
        }
    }

    pub fn bytes(&self) -> usize {
        self.stdout.len() + self.others.values().map(|text| text.len()).sum::<usize>()
    }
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

    pub(crate) fn with_others(mut self, others: OtherOutputs) -> Self {
        self.expected.others = others;
        self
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
        let files = (test.expect.iter()).map(|(path, &text)| (Channel::File(path.clone()), text));
        let mut others = OtherOutputs::new();
        for (channel, text) in files.chain(test.stderr.map(|text| (Channel::Stderr, text))) {
            others.insert(channel, context.blobs.get(text)?);
        }
        let trial = Trial {
            test: Some(test.name.clone()),
            input: context.assignment.input_of(test, context.blobs)?,
            expected: Expected {
                stdout: Arc::default(),
                exit: test.exit,
                others,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    others_base64: Vec<(Channel, String)>,
}

/// Stores generated trials as one blob, unless there are none.
pub(crate) fn store_trials(
    blobs: &dyn Blobs,
    trials: Vec<Trial>,
) -> Result<Option<Digest>, JobError> {
    let pooled = |trial: Trial| Pooled {
        input: trial.input,
        stdout_base64: BASE64_STANDARD.encode(trial.expected.stdout),
        others_base64: (trial.expected.others.into_iter())
            .map(|(channel, text)| (channel, BASE64_STANDARD.encode(text)))
            .collect(),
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
    let decode = |text: String| BASE64_STANDARD.decode(text).map_err(JobError::internal);
    let trial = |pooled: Pooled| {
        let mut trial = Trial::generated(pooled.input, decode(pooled.stdout_base64)?);
        for (channel, text) in pooled.others_base64 {
            trial.expected.others.insert(channel, decode(text)?.into());
        }
        Ok(trial)
    };
    pool.into_iter().flatten().map(trial).collect()
}
