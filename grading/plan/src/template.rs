//! What is needed to grade further submissions as a plan grades its own. It holds no data about the
//! class.

use std::collections::BTreeMap;

use proofmark_course::{Assignment, Course, Entry, Register, Submission};
use proofmark_model::{BlobError, Blobs};

use crate::{Options, Plan};

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    course: String,
    options: Options,
    /// The assignments as they were loaded, except for `[late]`, which only the loader reads.
    assignments: BTreeMap<String, Assignment>,
}

impl Plan {
    pub fn template(&self, blobs: &dyn Blobs) -> Result<Template, BlobError> {
        let mut assignments = BTreeMap::new();
        for entry in &self.entries {
            let mut assignment = entry.assignment(blobs)?;
            if let Some(compared) = entry.compared(blobs)? {
                assignment.starter = compared.starter;
                assignment.settings.similarity = compared.settings.similarity;
            }
            assignments.insert(entry.name.clone(), assignment);
        }
        Ok(Template {
            course: self.name.clone(),
            options: self.options.clone(),
            assignments,
        })
    }
}

impl Template {
    /// The assignments' names, sorted.
    pub fn assignments(&self) -> Vec<String> {
        self.assignments.keys().cloned().collect()
    }

    pub fn assignment(&self, name: &str) -> Option<&Assignment> {
        self.assignments.get(name)
    }

    /// A plan for these submissions alone, which [keeps](Plan::keeps) no pool. `None` for an unknown assignment.
    pub fn plan(
        &self,
        assignment: &str,
        mut submissions: Vec<Submission>,
        register: Register,
        blobs: &dyn Blobs,
    ) -> Result<Option<Plan>, BlobError> {
        let Some((name, assignment)) = self.assignments.get_key_value(assignment) else {
            return Ok(None);
        };
        submissions.sort_by(|a, b| a.id.cmp(&b.id));
        let entry = Entry {
            name: name.clone(),
            assignment: assignment.clone(),
            submissions,
            register,
            ..Entry::default()
        };
        let course = Course {
            name: self.course.clone(),
            entries: vec![entry],
        };
        let plan = Plan::new(course, self.options.clone(), blobs)?;
        Ok(Some(Plan {
            partial: true,
            ..plan
        }))
    }
}
