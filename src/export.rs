//! `proofmark export`: writes a finished batch's results.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use proofmark_course::Blobs;
use proofmark_plan::{JobKind, Plan, Record};
use proofmark_proto::{BatchState, BatchStatus};
use proofmark_report::{ProgressDisplay, printable};

use crate::batch::Graded;
use crate::earlier::Relation;
use crate::remote::{Fetched, Remote, Target};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Where to write the results and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Args { target, out }: Args) -> Result<ExitCode> {
    let remote = Remote::new(&target.address)?;
    let blobs = remote.blobs();
    let graded = fetch(&remote, &target.batch, &blobs)?;
    ProgressDisplay::new().notices(&graded.notices);
    graded.conclude(Some(&out), &[], &Relation::default(), &blobs)
}

/// Fails unless the batch has finished.
pub fn fetch(remote: &Remote, batch: &str, blobs: &dyn Blobs) -> Result<Graded> {
    let status = remote.call(async |client| client.status(batch).await)?;
    require_finished(&status)?;
    let plan = remote.call(async |client| client.download_json(status.plan).await)?;
    complete(remote, status, plan, Fetched::default(), blobs)
}

/// Fetches the results that are still missing.
pub fn complete(
    remote: &Remote,
    status: BatchStatus,
    plan: Plan,
    mut fetched: Fetched,
    blobs: &dyn Blobs,
) -> Result<Graded> {
    require_finished(&status)?;
    fetched.update(remote, &status, &JobKind::ALL)?;
    if status.toolchains.len() > 1 {
        let toolchains = printable(&status.toolchains.join("\n  "));
        eprintln!("warning: workers with different toolchains graded this batch:\n  {toolchains}");
    }
    Graded::new(
        Record {
            toolchains: status.toolchains,
            plan,
            results: fetched.results,
        },
        blobs,
    )
}

fn require_finished(status: &BatchStatus) -> Result<()> {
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
