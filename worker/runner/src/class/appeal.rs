//! The second round of a submission that a wrong answer refuted, in a class that has a dispute. The first round is
//! done again, and this time goes on past each answer that the class shares.

use proofmark_model::verdict::Proof;
use proofmark_model::{Digest, Method};

use proofmark_plan::{Revision, Subject};

use super::{ClassPool, FORMAT};
use crate::{JobError, Workbench, prepared, proof};

pub(crate) fn run(
    bench: &Workbench,
    subject: &Subject,
    methods: &[Method],
    pool: Digest,
) -> Result<Revision, JobError> {
    let pool: ClassPool = prepared::load_versioned(bench.blobs, pool, FORMAT)?;
    let (proof, _) = proof::equivalence(bench, subject, methods, &pool.trials(bench)?)?;
    Ok(Revision {
        proof: matches!(proof, Proof::Refuted(_)).then_some(proof),
        finding: None,
    })
}
