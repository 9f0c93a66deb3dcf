//! What is to be done and what came of it: jobs, the planner, verdicts, rows and scores.
//!
//! `grade` and the cluster share all of this; only the queue between the jobs differs.

mod assembly;
mod class;
mod fit;
mod job;
mod notice;
mod planner;
mod progress;
mod row;
mod score;
mod similarity;
pub mod verdict;
mod witness;

pub use class::{Arrival, Barriers, Candidates, Class, Draw, Frozen, Note, QUORUM, Revision};
pub use fit::{Example, Fit, fit};
pub use job::{Finished, Job, JobId, JobKind, Method, Outcome, Preparation, Subject};
pub use notice::{Evidence, Notice, Remark, Severity};
pub use planner::{Options, Plan, Results, SINGLE_FILE, digest_of};
pub use progress::{Count, Progress};
pub use row::{CpuSeconds, Row};
pub use score::Earned;
pub use similarity::Programs;
