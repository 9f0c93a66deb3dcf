//! Builds the remark that tells the teacher that the reference fails on an admitted input.

use proofmark_model::verdict::Reason;
use proofmark_model::{Input, InputSource};

use proofmark_plan::{Evidence, Remark};

use crate::{JobContext, JobError};

const EXAMPLE_BYTES: usize = 300;

pub(crate) struct ReferenceFault {
    pub reason: Reason,
    pub cause: String,
    /// The file and the line, where a run shows them.
    pub place: Option<(String, u32)>,
    pub witness: Input,
}

/// Names the files or the table in which the teacher says which inputs are valid.
pub(crate) fn origin(context: &JobContext) -> String {
    let stated = context.assignment.stated_grammars();
    let parts = context.inferred.get().unwrap_or(&stated).keys();
    match &Vec::from_iter(parts.map(InputSource::grammar_path))[..] {
        _ if context.contract().is_some() => "[function]".into(),
        [] => InputSource::Stdin.grammar_path(),
        [only] => only.clone(),
        [first, rest @ ..] => format!("{first} with {}", rest.join(" and ")),
    }
}

/// The start of an input, on one line.
pub(crate) fn example(input: &Input) -> String {
    input.summary(EXAMPLE_BYTES)
}

impl ReferenceFault {
    pub fn remark(self, context: &JobContext) -> Result<Remark, JobError> {
        let (origin, cause, example) = (origin(context), self.cause, example(&self.witness));
        let place = self.place.as_ref();
        let start = place.map_or(String::new(), |(file, line)| format!("{file}:{line}: "));
        let (file, line) = self.place.unzip();
        Ok(Remark::Backed {
            message: format!(
                "{start}the reference fails on an input that {origin} admits: {cause}; such inputs are not valid, \
                 so correct the reference or narrow {origin}\ninput: {example}"
            ),
            evidence: Evidence::ReferenceFails {
                reason: self.reason,
                witness: self.witness,
                file,
                line,
            },
        })
    }
}
