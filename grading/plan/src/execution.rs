//! The state of a batch in one process's memory. The coordinator keeps the same state in Redis.

use std::collections::HashMap;

use proofmark_model::Digest;

use crate::{Finished, Job, Plan, Progress, Results};

/// Records the jobs of a plan as they end, starting from [`Plan::roots`]. It runs none of them.
pub struct Execution<'p> {
    plan: &'p Plan,
    pub results: Results,
    pub progress: Progress,
    /// How many jobs have arrived at each assignment's barrier.
    arrived: HashMap<Digest, u64>,
}

impl<'p> Execution<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self {
            plan,
            results: Results::new(),
            progress: plan.progress(),
            arrived: HashMap::new(),
        }
    }

    /// Records a job's result, and returns the jobs that can start now.
    pub fn finish(&mut self, job: &Job, finished: Finished, is_cached: bool) -> Vec<Job> {
        let (plan, outcome) = (self.plan, &finished.outcome);
        let (mut released, arrival) = (plan.successors(job, outcome), plan.arrival(job, outcome));
        self.progress
            .record(job.kind(), (!is_cached).then_some(finished.cpu_seconds));
        self.progress.forgo(&plan.forgone(job, outcome));
        self.results.insert(job.id(), finished);
        if let Some(arrival) = arrival {
            let arrived = self.arrived.entry(arrival.class.assignment).or_default();
            *arrived += arrival.jobs;
            if *arrived >= arrival.awaited {
                let second_round = plan.after_barrier(&arrival.class, &self.results);
                released.extend(second_round.expect("each awaited job has arrived"));
            }
        }
        self.progress.announce(&released);
        released
    }
}
