//! How an index is stored between the job that makes it and those that rank with it.

use proofmark_similarity::Index;

use crate::JobError;

/// Version 1 is the same without the `details` at its end.
const VERSION: u8 = 2;

pub(super) fn pack(index: &Index) -> Result<Vec<u8>, JobError> {
    postcard::to_extend(&(index, &index.details), vec![VERSION]).map_err(JobError::internal)
}

pub(super) fn unpack(stored: &[u8]) -> Result<Index, JobError> {
    match stored {
        [1, packed @ ..] => postcard::from_bytes(packed).map_err(JobError::internal),
        [VERSION, packed @ ..] => {
            let (mut index, details): (Index, _) =
                postcard::from_bytes(packed).map_err(JobError::internal)?;
            index.details = details;
            Ok(index)
        }
        _ => Err(JobError::internal(
            "the index was stored by another version of proofmark",
        )),
    }
}

#[cfg(test)]
mod tests {
    use proofmark_similarity::{Collection, Models, Profile};

    use super::*;

    #[test]
    fn an_index_of_version_1_opens() {
        let weights = vec![1024_u16; 1500];
        let member = |author: u32, held: u32| (author, Vec::from_iter(0..held), 1500_u64 * 1024);
        let members = vec![member(0, 1500), member(1, 0), member(2, 1500)];
        let (authors, halvings) = (3_u32, 0_u32);
        let stored = postcard::to_extend(&(weights, members, authors, halvings), vec![1]).unwrap();
        let closest = &unpack(&stored).unwrap().rank(0..1)[0];
        let found = closest.iter().map(|it| (it.other, it.score, it.is_lead));
        assert_eq!(Vec::from_iter(found), [(2, 0.75, true), (1, 0.0, false)]);
    }

    #[test]
    fn a_stored_index_ranks_alike() {
        let (mut collection, models) = (Collection::new(&[]), Models::new(&[], true));
        for (author, text) in [(0, 0), (1, 0), (2, 1)] {
            let source =
                format!("int f(int a) {{ return a * a + {text}; /* a times a, and so on */ }}");
            let profile = Profile::of(&[source.as_bytes()], &models);
            collection.add(author, text, Some(profile.fingerprints));
        }
        let index = collection.index();
        assert!(index.rank(0..1)[0][0].identical.is_some());
        assert_eq!(
            unpack(&pack(&index).unwrap()).unwrap().rank(0..3),
            index.rank(0..3)
        );
    }
}
