//! Stores a stepping stone in a class's pool by the digests of its files. The pool thus holds no copy of a student's
//! source, and can outlive that source.
//!
//! A stone only ever adds a proof, which costs and earns nothing, so leaving one out moves no score.

use proofmark_model::{Digest, Files};
use proofmark_search::Stone;
use serde::{Deserialize, Serialize};

use crate::error::unless_missing;
use crate::{JobContext, JobError};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredStone {
    pub files: Files,
    pub certificate: serde_json::Value,
}

/// `None` if it has been erased, or has expired.
pub(super) fn load(context: &JobContext, stored: Digest) -> Result<Option<Stone>, JobError> {
    let read = || {
        let StoredStone { files, certificate } = context.blobs.get_json(stored)?;
        let units = context.units(&files)?.ok();
        Ok(units.map(|units| Stone { units, certificate }))
    };
    Ok(unless_missing(read())?.flatten())
}

#[cfg(test)]
mod tests {
    use proofmark_course::Assignment;
    use proofmark_model::{Blobs, MemoryBlobs};
    use serde_json::json;

    use super::*;
    use crate::Runner;

    #[test]
    fn a_stone_lasts_as_long_as_its_source() {
        let (runner, blobs): (_, &dyn Blobs) = (Runner::new().unwrap(), &MemoryBlobs::default());
        let assignment = blobs.put_json(&Assignment::default()).unwrap();
        let context = JobContext::new(&runner, blobs, assignment).unwrap();
        let source = b"int main(void) { int marker = 0; return marker; }";
        let named = StoredStone {
            files: [("submission.c".into(), Digest::of(source))].into(),
            certificate: json!({"format": 1}),
        };
        let named = blobs.put_json(&named).unwrap();
        assert!(load(&context, named).unwrap().is_none());
        assert!(load(&context, Digest::of(b"gone")).unwrap().is_none());
        assert!(load(&context, blobs.put(b"malformed").unwrap()).is_err());

        blobs.put(source).unwrap();
        let stone = load(&context, named).unwrap().unwrap();
        assert!(json!(stone).to_string().contains("marker"));
    }
}
