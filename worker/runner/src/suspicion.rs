//! Builds the remark that tells the teacher that the reference fails on an admitted input.

use proofmark_model::verdict::Reason;
use proofmark_model::{Input, readable};

use proofmark_plan::{Evidence, Remark};

use crate::{JobContext, JobError, diagnostics, driver};

const EXAMPLE_CHARS: usize = 300;

pub(crate) struct ReferenceFault {
    pub reason: Reason,
    pub cause: String,
    /// The file and the line, where a run shows them.
    pub place: Option<(String, u32)>,
    pub witness: Input,
}

/// Names the file or table in which the teacher says which inputs are valid.
pub(crate) fn origin(context: &JobContext) -> &'static str {
    context.contract().map_or("input.ctd", |_| "[function]")
}

/// The start of an input, on one line.
pub(crate) fn example(input: &Input) -> Result<String, JobError> {
    let text = diagnostics::shortened(&readable(&driver::written(input)?), EXAMPLE_CHARS);
    Ok(match input {
        Input::Program { .. } => format!("{text:?}"),
        Input::Call(_) => text,
    })
}

impl ReferenceFault {
    pub fn remark(self, context: &JobContext) -> Result<Remark, JobError> {
        let (origin, cause, example) = (origin(context), self.cause, example(&self.witness)?);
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
