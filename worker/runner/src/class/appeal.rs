//! The second round of a submission that a wrong answer refuted, in a class that has a dispute. The first round is
//! done again, and this time goes on past each answer that the class shares.

use proofmark_model::verdict::Proof;
use proofmark_model::{Digest, Method};

use proofmark_plan::{Artifacts, Revision, Subject};

use super::{ClassPool, FORMAT};
use crate::{JobContext, JobError, prepared, proof};

pub(crate) fn run(
    context: &JobContext,
    subject: &Subject,
    methods: &[Method],
    pool: Digest,
) -> Result<Revision, JobError> {
    let pool: ClassPool = prepared::load_versioned(context.blobs, pool, FORMAT)?;
    let (artifacts, first) = (Artifacts::default(), pool.trials(context)?);
    let (proof, _) = proof::equivalence(context, subject, methods, &artifacts, &first)?;
    Ok(Revision {
        proof: matches!(proof, Proof::Refuted(_)).then_some(proof),
        finding: None,
    })
}
