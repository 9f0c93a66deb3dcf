//! How a batch ends, on this machine and on a cluster alike: its results become rows, and the rows a report.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use proofmark_model::Blobs;
use proofmark_plan::{AssignmentMetadata, Notice, Progress, Record, Row};

use crate::folder::write_gradescope;
use crate::{ProgressDisplay, Report, ResultsFolder, earlier};

/// Fails unless there is exactly one student, as Gradescope's `results.json` requires.
pub fn require_one_student<'s>(submissions: impl Iterator<Item = &'s str>) -> Result<()> {
    anyhow::ensure!(
        BTreeSet::from_iter(submissions).len() == 1,
        "`--gradescope` takes a course with the submission of exactly one student"
    );
    Ok(())
}

/// A batch whose last job has ended while the user watched.
pub struct Ended {
    pub record: Record,
    pub progress: Progress,
    pub display: ProgressDisplay,
}

impl Ended {
    /// Shows the last notices, and the jobs' totals.
    pub fn graded(mut self, blobs: &dyn Blobs) -> Result<Graded> {
        let (graded, jobs) = (Graded::new(self.record, blobs)?, self.progress.sum());
        self.display.notices(&graded.notices);
        self.display.print(&format!(
            "jobs: {} run in {:.1} CPU seconds, {} from the cache",
            jobs.done - jobs.cached,
            jobs.cpu_seconds,
            jobs.cached
        ));
        Ok(graded)
    }
}

/// A batch that has ended, with all that its report is made from.
pub struct Graded {
    pub record: Record,
    pub rows: Vec<Row>,
    pub notices: Vec<Notice>,
    pub assignment_metadata: Vec<AssignmentMetadata>,
}

impl Graded {
    pub fn new(record: Record, blobs: &dyn Blobs) -> Result<Self> {
        let Record {
            plan,
            results,
            toolchains,
        } = &record;
        let mut rows = plan.rows(results, blobs)?;
        // A row that a regrade kept already lists its toolchain.
        let fresh = rows
            .iter_mut()
            .filter(|row| row.provenance.tools.is_empty());
        fresh.for_each(|row| row.provenance.tools.clone_from(toolchains));
        Ok(Self {
            rows,
            notices: plan.notices(results),
            assignment_metadata: plan.assignment_metadata(results, blobs)?,
            record,
        })
    }

    /// Writes the report and the tables, with this `record.json.gz`. Returns the other assignments that `out` keeps.
    pub fn write(
        &self,
        out: ResultsFolder,
        record: Option<&[u8]>,
        dropped: &[String],
        blobs: &dyn Blobs,
    ) -> Result<BTreeSet<String>> {
        let plan = &self.record.plan;
        let report = Report {
            course: plan.name(),
            options: plan.options(),
            programs: &|name| plan.programs(name, blobs),
            rows: &self.rows,
            notices: &self.notices,
            assignment_metadata: &self.assignment_metadata,
            record,
            dropped,
        };
        Ok(out.write(&report, blobs)?)
    }

    /// For each assignment that a folder will hold, the newest record of its whole class. `held` are the folder's
    /// records so far. This batch's own record counts only if the batch `is_whole`.
    pub fn records(&self, held: &[Record], is_whole: bool, dropped: &[String]) -> Result<Vec<u8>> {
        let newest = is_whole.then_some(&self.record);
        let mut covered = BTreeSet::from_iter(dropped.iter().map(String::as_str));
        earlier::packed(newest.into_iter().chain(held).filter(|record| {
            let before = covered.len();
            covered.extend(record.plan.assignment_names());
            covered.len() > before
        }))
    }

    /// Gradescope's `results.json`.
    pub fn write_gradescope(&self, path: &Path, blobs: &dyn Blobs) -> Result<()> {
        let (rows, options) = (&self.rows, self.record.plan.options());
        require_one_student(rows.iter().map(|row| &*row.submission))?;
        Ok(write_gradescope(
            path,
            rows,
            &self.assignment_metadata,
            options,
            blobs,
        )?)
    }
}
