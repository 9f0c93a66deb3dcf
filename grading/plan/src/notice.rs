//! What the teacher is told about an assignment as a whole.

use proofmark_model::Digest;
use serde::{Deserialize, Serialize};

use crate::plan::Planned;
use crate::{Candidates, Evidence, Job, Outcome, Plan, Preparation, Remark, Results};

/// A class has outgrown its pool when it has more than this many times the submissions that the
/// pool was drawn from.
const OUTGROWN: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Notice {
    pub assignment: String,
    pub severity: Severity,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Nobody is graded on the assignment, and the command fails.
    Error,
    Warning,
}

impl Plan {
    /// All notices so far, by assignment. This is cheap until a first round is over, so it can be
    /// called again whenever a preparation or a similarity job ends.
    pub fn notices(&self, results: &Results) -> Vec<Notice> {
        let mut notices = Vec::new();
        for entry in &self.entries {
            let warnings = entry.warnings.iter();
            notices.extend(warnings.map(|text| entry.notice(Severity::Warning, text.clone())));
            let idle = entry.unit_globs.warnings(self.unit_tests(entry, results));
            notices.extend(
                idle.into_iter()
                    .map(|text| entry.notice(Severity::Warning, text)),
            );
            for job in self.noticed(entry, results) {
                if let Some(finished) = results.get(&job.id()) {
                    notices.extend(entry.notices(&job, &finished.outcome));
                }
            }
        }
        notices
    }

    /// The jobs whose outcomes may hold notices about the whole assignment.
    fn noticed(&self, entry: &Planned, results: &Results) -> Vec<Job> {
        let prepare = self.prepare(entry.assignment);
        let preparation = results.get(&prepare.id()).map(|finished| &finished.outcome);
        let mut jobs = vec![prepare];
        if let Some(Outcome::Prepare(Preparation::Ready {
            prepared, warnings, ..
        })) = preparation
            && let Some(class) = self.class(entry.assignment, *prepared)
        {
            jobs.extend(audit(class.assignment, *prepared, warnings));
            jobs.extend(self.after_barrier(&class, results).into_iter().flatten());
            let frozen = results.get(&class.freeze(Candidates::default()).id());
            if matches!(frozen.map(|it| &it.outcome), Some(Outcome::Freeze(it)) if !it.disputes.is_empty())
            {
                // The disputes already report what a majority vote would.
                jobs.retain(|job| !matches!(job, Job::Poll { .. }));
            }
        }
        jobs.extend(entry.similarity_jobs(results).concat());
        jobs
    }
}

/// The search for a fault of the reference, unless its preparation has met one already.
pub(crate) fn audit(assignment: Digest, prepared: Digest, warnings: &[Remark]) -> Option<Job> {
    let is_known = warnings.iter().any(|remark| remark.evidence().is_some());
    (!is_known).then_some(Job::Audit {
        assignment,
        prepared,
    })
}

impl Planned {
    fn notice(&self, severity: Severity, message: String) -> Notice {
        Notice {
            assignment: self.name.clone(),
            severity,
            message,
            evidence: None,
        }
    }

    fn notices(&self, job: &Job, outcome: &Outcome) -> Vec<Notice> {
        let warn = |remark: &Remark| Notice {
            evidence: remark.evidence().cloned(),
            ..self.notice(Severity::Warning, remark.message().into())
        };
        match (job, outcome) {
            (
                _,
                Outcome::Prepare(Preparation::Ready { warnings, .. }) | Outcome::Remarks(warnings),
            ) => warnings.iter().map(warn).collect(),
            (_, Outcome::Prepare(Preparation::Broken { message })) => {
                vec![self.notice(Severity::Error, message.clone())]
            }
            (Job::Freeze { candidates, .. }, Outcome::Freeze(frozen)) => {
                let message = format!(
                    "the second round uses a pool that was drawn from {} different submissions, and there are \
                     now {}; `--refreeze` draws it from them all, which may change earlier grades",
                    frozen.programs, candidates.programs
                );
                let is_outgrown = candidates.programs > frozen.programs * OUTGROWN;
                let outgrown = is_outgrown.then(|| self.notice(Severity::Warning, message));
                frozen.disputes.iter().map(warn).chain(outgrown).collect()
            }
            (_, Outcome::InternalError(message)) => {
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
