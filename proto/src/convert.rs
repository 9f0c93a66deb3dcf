//! Digests and job kinds, to and from the wire.

use proofmark_model::Digest;
use proofmark_plan::JobKind;
use tonic::Status;

use crate::v1;

pub(crate) const MOST_DIGESTS: usize = 10_000;

pub fn digest(text: &str) -> Result<Digest, Status> {
    text.parse()
        .map_err(|error| Status::invalid_argument(format!("malformed digest: {error}")))
}

pub fn digests(list: &v1::Digests) -> Result<Vec<Digest>, Status> {
    if list.digests.len() > MOST_DIGESTS {
        let message = format!("more than {MOST_DIGESTS} digests in one call");
        return Err(Status::invalid_argument(message));
    }
    list.digests.iter().map(|text| digest(text)).collect()
}

impl From<&[Digest]> for v1::Digests {
    fn from(digests: &[Digest]) -> Self {
        let digests = digests.iter().map(Digest::to_string).collect();
        Self { digests }
    }
}

pub fn job_kind(number: i32) -> Result<JobKind, Status> {
    let mut kinds = JobKind::ALL.into_iter();
    kinds
        .find(|&kind| kind_number(kind) == number)
        .ok_or_else(|| Status::invalid_argument(format!("unknown job kind {number}")))
}

pub(crate) fn kind_number(kind: JobKind) -> i32 {
    i32::from(match kind {
        JobKind::Prepare => v1::JobKind::Prepare,
        JobKind::Test => v1::JobKind::Test,
        JobKind::Similarity => v1::JobKind::Similarity,
        JobKind::Check => v1::JobKind::Check,
        JobKind::Proof => v1::JobKind::Proof,
        JobKind::Class => v1::JobKind::Class,
    })
}
