//! The flags that say how a new grading relates to the earlier one in its `--out` folder.

use std::path::Path;

use anyhow::{Result, ensure};
use proofmark_model::Blobs;
use proofmark_plan::{Plan, Regrade};
use proofmark_report::earlier::{Earlier, read_headings, read_records, read_rows, rows_of};
use proofmark_report::{RESULTS, ResultsFolder, printable};

#[derive(clap::Args, Default)]
pub struct Relation {
    /// Show whose score would move, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Grade only this submission or student, and keep everybody else's earlier result
    #[arg(long, value_name = "ID")]
    pub only: Vec<String>,
    /// Keep each earlier score that is higher than the new one
    #[arg(long)]
    never_lower: bool,
    /// Remove this assignment from `--out`, which otherwise keeps those that are not graded now
    #[arg(long, value_name = "ASSIGNMENT", requires = "out")]
    pub drop: Vec<String>,
}

impl Relation {
    /// Locks `out` until the results are written. A dry run leaves it alone.
    pub fn lock(&self, out: &Path) -> Result<Option<ResultsFolder>> {
        let on_wait = || {
            eprintln!(
                "waiting for another run that writes to {}",
                printable(&out.to_string_lossy())
            )
        };
        let folder = (!self.dry_run)
            .then(|| ResultsFolder::lock(out, on_wait))
            .transpose()?;
        // The run that this one waited for may have added or dropped an assignment.
        for name in &self.drop {
            let headings = read_headings(out).unwrap_or_default();
            ensure!(
                headings.iter().any(|it| it.assignment == *name),
                "{} has no assignment `{name}` to drop",
                out.display()
            );
        }
        Ok(folder)
    }

    /// [Locks](Self::lock) `out`, and reads what it holds, which may be nothing.
    pub fn open(&self, out: &Path) -> Result<(Option<ResultsFolder>, Earlier)> {
        let folder = self.lock(out)?;
        let is_needed = self.never_lower || !self.only.is_empty();
        let rows = match folder.as_ref().map_or_else(|| read_rows(out), rows_of) {
            Ok(rows) => rows,
            Err(error) if is_needed => {
                return Err(error
                    .context("`--only` and `--never-lower` need an earlier grading in `--out`"));
            }
            Err(error) if out.join(RESULTS).exists() => {
                eprintln!(
                    "{}",
                    printable(&format!(
                        "warning: {error:#}; no score is compared with them"
                    ))
                );
                Vec::new()
            }
            Err(_) => Vec::new(),
        };
        let records = read_records(out);
        Ok((folder, Earlier { rows, records }))
    }

    /// Applies `--only` and `--never-lower` to the plan. With `reuses`, the plan also inherits the proofs that are
    /// still valid.
    pub fn apply(
        &self,
        plan: &mut Plan,
        earlier: &Earlier,
        reuses: bool,
        blobs: &dyn Blobs,
    ) -> Result<()> {
        let regrade = Regrade {
            only: self.only.clone(),
            never_lower: self.never_lower,
        };
        plan.narrow(&regrade, &earlier.rows, blobs)?;
        for record in earlier.records.iter().rev().filter(|_| reuses) {
            plan.inherit(record, blobs)?;
        }
        Ok(())
    }
}
