//! What the teacher is told about an assignment as a whole.

use serde::{Deserialize, Serialize};

use crate::planner::Planned;
use crate::{Job, Outcome, Plan, Preparation, Results};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Notice {
    pub assignment: String,
    pub severity: Severity,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Nobody is graded on the assignment, and the command fails.
    Error,
    Warning,
}

impl Plan {
    /// All that is known so far, by assignment. It reads only preparations and similarity jobs,
    /// and costs little, so it can be asked again whenever one of those ends.
    pub fn notices(&self, results: &Results) -> Vec<Notice> {
        let mut notices = Vec::new();
        for entry in &self.entries {
            let warnings = entry.warnings.iter();
            notices.extend(warnings.map(|text| entry.notice(Severity::Warning, text.clone())));
            for job in [&self.prepare(entry.assignment)]
                .into_iter()
                .chain(&entry.similarity)
            {
                if let Some(finished) = results.get(&job.id()) {
                    notices.extend(entry.notices(job, &finished.outcome));
                }
            }
        }
        notices
    }
}

impl Planned {
    fn notice(&self, severity: Severity, message: String) -> Notice {
        Notice {
            assignment: self.name.clone(),
            severity,
            message,
        }
    }

    fn notices(&self, job: &Job, outcome: &Outcome) -> Vec<Notice> {
        match outcome {
            Outcome::Prepare(Preparation::Ready { warnings, .. }) => warnings
                .iter()
                .map(|warning| self.notice(Severity::Warning, warning.clone()))
                .collect(),
            Outcome::Prepare(Preparation::Broken { message }) => {
                vec![self.notice(Severity::Error, message.clone())]
            }
            Outcome::InternalError(message) => {
                let severity = match job {
                    Job::Prepare { .. } => Severity::Error,
                    _ => Severity::Warning,
                };
                let message = format!("the {} job failed inside proofmark: {message}", job.kind());
                vec![self.notice(severity, message)]
            }
            _ => Vec::new(),
        }
    }
}
