//! `proofmark export`: writes a finished batch's results.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use proofmark_course::{BlobError, Blobs};
use proofmark_plan::{JobKind, Plan};
use proofmark_proto::{BatchState, BatchStatus};
use proofmark_report::{ProgressDisplay, printable};

use crate::batch;
use crate::remote::{Fetched, Remote, Target};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Where to write results.jsonl, notices.jsonl, grades.csv and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Args { target, out }: Args) -> Result<ExitCode> {
    let remote = Remote::new(&target.address)?;
    let status = remote.call(async |client| client.status(&target.batch).await)?;
    require_finished(&status)?;
    proofmark_report::prepare_folder(&out)?;
    let plan: Plan = remote.call(async |client| client.download_json(status.plan).await)?;
    let mut fetched = Fetched::default();
    fetched.update(&remote, &status, &JobKind::ALL)?;
    ProgressDisplay::new().notices(&plan.notices(&fetched.results));
    write(&remote, &status, &plan, &fetched, &remote.blobs(), &out)
}

pub fn require_finished(status: &BatchStatus) -> Result<()> {
    let (id, jobs) = (&status.id, status.progress.sum());
    let (done, total) = (jobs.done, jobs.total);
    match status.state {
        BatchState::Finished => Ok(()),
        BatchState::Running => bail!(
            "batch {id} has not finished: {done} of {total} jobs are done; \
             export it when `proofmark status {id}` says `finished`"
        ),
        BatchState::Cancelled => bail!(
            "batch {id} was cancelled after {done} of {total} jobs; \
             submit the course again, which reuses their results"
        ),
    }
}

/// Ends as `grade` does, with all of a finished batch's results.
pub fn write(
    remote: &Remote,
    status: &BatchStatus,
    plan: &Plan,
    fetched: &Fetched,
    blobs: &dyn Blobs,
    out: &Path,
) -> Result<ExitCode> {
    if status.toolchains.len() > 1 {
        let toolchains = printable(&status.toolchains.join("\n  "));
        eprintln!("warning: workers with different toolchains graded this batch:\n  {toolchains}");
    }
    let is_outage = |error: &BlobError| matches!(error, BlobError::Unavailable(_));
    let rows = remote.retry(is_outage, || plan.rows(&fetched.results, blobs))?;
    batch::conclude(out, plan, &rows, &plan.notices(&fetched.results), blobs)
}
