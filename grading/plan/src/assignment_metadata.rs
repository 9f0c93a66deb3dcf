//! What a report needs to know about an assignment besides its rows.

use proofmark_course::{Assignment, Register};
use proofmark_model::{BlobError, Blobs, Digest};

use crate::{Outcome, Plan, Preparation, Results, UnitTest};

pub struct AssignmentMetadata {
    pub name: String,
    /// The assignment, including the settings that no job reads, except those for similarity and
    /// lateness.
    pub assignment: Assignment,
    /// The digest by which a row's provenance names the assignment.
    pub digest: Digest,
    pub register: Register,
    /// The grammar that was inferred for lack of an `input.ctd`.
    pub inferred: Option<String>,
    pub unit_tests: Vec<UnitTest>,
}

impl Plan {
    /// The metadata of each assignment, sorted by name.
    pub fn assignment_metadata(
        &self,
        results: &Results,
        blobs: &dyn Blobs,
    ) -> Result<Vec<AssignmentMetadata>, BlobError> {
        let mut assignment_metadata = Vec::new();
        for entry in &self.entries {
            let inferred = match results
                .get(&self.prepare(entry.assignment).id())
                .map(|it| &it.outcome)
            {
                Some(Outcome::Prepare(Preparation::Ready { inferred, .. })) => inferred.clone(),
                _ => None,
            };
            assignment_metadata.push(AssignmentMetadata {
                name: entry.name.clone(),
                assignment: entry.assignment(blobs)?,
                digest: entry.assignment,
                register: entry.register(blobs)?,
                inferred,
                unit_tests: self.unit_tests(entry, results).into(),
            });
        }
        assignment_metadata.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(assignment_metadata)
    }
}
