//! The results of a grading that has ended, without one learner.
//!
//! No job runs again. Another toolchain or another pool could give another verdict, and an erasure must move
//! nobody's grade.

use std::collections::HashMap;

use proofmark_course::{BlobError, Blobs};

use super::{Changes, Identity, erase_from_matches, follow, unname_file};
use crate::plan::Planned;
use crate::similarity::Share;
use crate::{Barriers, Finished, Job, JobId, JobKind, Outcome, Plan, Record, Results};

pub struct Erased {
    pub plan: Plan,
    /// Of every job of the plan.
    pub results: Results,
    pub kinds: Vec<(JobId, JobKind)>,
}

impl Record {
    /// As [`Plan::without`].
    pub fn without(
        &self,
        identity: &Identity,
        blobs: &dyn Blobs,
    ) -> Result<Option<Erased>, BlobError> {
        let Some((plan, changes)) = self.plan.erase(identity, blobs)? else {
            return Ok(None);
        };
        let mut compared = Results::new();
        for (old, new) in self.plan.entries.iter().zip(&plan.entries) {
            compared.extend(new.results_of(self.shares(old, new, &changes)));
        }
        let (mut results, mut kinds) = (Results::new(), Vec::new());
        let (mut jobs, mut barriers) = (plan.roots(), Barriers::default());
        while let Some(job) = jobs.pop() {
            let id = job.id();
            if results.contains_key(&id) {
                continue;
            }
            let known = compared.get(&id).or(self.results.get(&id)).cloned();
            let finished = known.unwrap_or_else(|| self.stand_in(&job));
            jobs.extend(plan.successors(&job, &finished.outcome));
            results.insert(id, finished);
            kinds.push((id, job.kind()));
            jobs.extend(barriers.pass(&plan, &job, &results));
        }
        Ok(Some(Erased {
            plan,
            results,
            kinds,
        }))
    }

    /// Those of `new`'s submissions, from when they were `old`'s. None if its similarity jobs are the same.
    fn shares(&self, old: &Planned, new: &Planned, changes: &Changes) -> Vec<Share> {
        if old.similarity == new.similarity {
            return Vec::new();
        }
        let (fates, mut by_id) = (&changes.fates[&old.name], HashMap::new());
        let accepted = old.submissions.iter().filter(|it| it.files.is_ok());
        for (member, mut share) in accepted.zip(old.shares(&self.results)) {
            let mut id = member.id.clone();
            erase_from_matches(&mut share.similarity, fates, &changes.is_theirs);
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

    /// Only a poll has a new id, since that names its voters. What the class answered stays true.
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
