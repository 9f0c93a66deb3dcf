//! What is to be done and what came of it: jobs, the planner, verdicts, rows and scores.
//!
//! `grade` and the cluster share all of this; only the queue between the jobs differs.

mod job;
pub mod verdict;

pub use job::{Finished, Job, JobId, JobKind, Method, Outcome, Preparation, Subject};
