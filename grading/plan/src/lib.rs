//! The work of a grading and its results: jobs, the planner, rows and scores.
//!
//! `grade` and the cluster share all of this; only the queue between the jobs differs.

mod adjustment;
mod assembly;
mod assignment_metadata;
mod attention;
mod class;
mod erasure;
mod execution;
mod fit;
mod job;
mod notice;
mod plan;
mod planner;
mod program;
mod progress;
mod provenance;
mod regrade;
mod row;
mod schedule;
mod score;
mod similarity;
mod template;
mod tool;
mod unit_test;
mod witness;

pub use assignment_metadata::AssignmentMetadata;
pub use class::{Arrival, Draw, Note, QUORUM, is_open};
pub use erasure::{Erased, Identity};
pub use execution::Execution;
pub use fit::{Example, Fit, fit};
pub use job::{
    Artifacts, Candidates, CheckOutcome, Class, Evidence, Finished, Frozen, Job, JobId, JobKind,
    Outcome, Preparation, Remark, Results, Revision, Subject, TestNotes, Topic,
};
pub use notice::{Notice, Severity};
pub use plan::{Options, Plan, SINGLE_FILE, as_compiled, digest_of};
pub use progress::{Count, Progress};
pub use provenance::Mismatch;
pub use regrade::{Record, Regrade, RegradeError, Settled};
pub use row::{Adjustment, Cause, CpuSeconds, Provenance, Row, SharedFailure};
pub use schedule::Schedule;
pub use score::{Earned, Part, rounded};
pub use similarity::{HANDED_OUT, Programs, plain_text};
pub use template::Template;
pub use tool::Tool;
pub use unit_test::{UnitGlobs, UnitTest, standings};
pub use witness::is_allowed;
