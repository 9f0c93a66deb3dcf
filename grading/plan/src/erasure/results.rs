//! Derives the results of a finished grading without one learner.
//!
//! No job runs again, because another toolchain or pool could give another verdict, and an erasure
//! must not change anyone's grade.

use std::collections::HashMap;

use proofmark_model::{BlobError, Blobs, Digest};

use super::Erased;
use super::fate::follow;
use super::traces::{erase_from_matches, unname_file};
use crate::plan::Planned;
use crate::similarity::Share;
use crate::{Execution, Finished, Job, JobId, JobKind, Outcome, Record, Results};

impl Record {
    /// Stores a result for each job of the erased plan, and returns the list of those results.
    pub fn store_results(
        &self,
        erased: &Erased,
        blobs: &dyn Blobs,
    ) -> Result<Vec<(JobId, JobKind, Digest)>, BlobError> {
        let (mut compared, mut list) = (Results::new(), Vec::new());
        for (old, new) in self.plan.entries.iter().zip(&erased.plan.entries) {
            compared.extend(new.results_of(self.shares(old, new, erased)));
        }
        let (mut execution, mut ready) = (Execution::new(&erased.plan), erased.plan.roots());
        while let Some(job) = ready.pop() {
            let id = job.id();
            // Assignments that differ only in their tests may share a similarity job.
            if execution.results.contains_key(&id) {
                continue;
            }
            let known = compared.get(&id).or(self.results.get(&id)).cloned();
            let finished = known.unwrap_or_else(|| self.stand_in(&job));
            list.push((id, job.kind(), blobs.put_json(&finished)?));
            ready.extend(execution.finish(&job, finished, true));
        }
        Ok(list)
    }

    /// Carries the similarity results of `old` over to the submissions of `new`. The list is empty
    /// if both have the same similarity job.
    fn shares(&self, old: &Planned, new: &Planned, erased: &Erased) -> Vec<Share> {
        if old.similarity == new.similarity {
            return Vec::new();
        }
        let (fates, mut by_id) = (&erased.fates[&old.name], HashMap::new());
        let accepted = old.submissions.iter().filter(|it| it.files.is_ok());
        for (member, mut share) in accepted.zip(old.shares(&self.results)) {
            let mut id = member.id.clone();
            erase_from_matches(&mut share.similarity, fates, &erased.is_theirs);
            if follow(&mut id, fates) {
                by_id.insert(id, (share, &member.real_name));
            }
        }
        let shares = new.submissions.iter().filter_map(|member| {
            let (mut share, name) = by_id.remove(&member.id)?;
            if *name != member.real_name {
                unname_file(&mut share.similarity);
            }
            Some(share)
        });
        shares.collect()
    }

    /// A result for a job whose id the erasure changed. That happens only to a majority vote, whose
    /// id includes its voters. Its earlier outcome is still true, and is reused.
    fn stand_in(&self, job: &Job) -> Finished {
        let outcome = match *job {
            Job::Poll {
                assignment,
                prepared,
                ..
            } => {
                let class = self.plan.class(assignment, prepared);
                let jobs = class.and_then(|class| self.plan.after_barrier(&class, &self.results));
                let poll = jobs
                    .into_iter()
                    .flatten()
                    .find(|job| matches!(job, Job::Poll { .. }));
                let earlier = poll.and_then(|poll| self.results.get(&poll.id()));
                earlier.map_or(Outcome::Remarks(Vec::new()), |earlier| {
                    earlier.outcome.clone()
                })
            }
            _ => Outcome::InternalError("it had no result when a learner was erased".into()),
        };
        Finished {
            outcome,
            cpu_seconds: 0.0,
        }
    }
}
