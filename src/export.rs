//! `proofmark export`: writes a finished batch's results.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use proofmark_course::Blobs;
use proofmark_plan::{JobKind, Plan, Record};
use proofmark_proto::{BatchState, BatchStatus};
use proofmark_report::ProgressDisplay;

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
    let (remote, status) = target.open()?;
    let blobs = remote.blobs();
    let graded = fetch(&remote, &status, &blobs)?;
    blobs.prefetch(graded.record.plan.blobs())?;
    ProgressDisplay::new().notices(&graded.notices);
    graded.conclude(Some(&out), &[], &Relation::default(), &blobs)
}

/// Fails unless the batch has finished.
pub fn fetch(remote: &Remote, status: &BatchStatus, blobs: &dyn Blobs) -> Result<Graded> {
    require_finished(status)?;
    let plan = remote.call(async |client| client.download_json(status.plan).await)?;
    Graded::new(record(remote, status, plan, Fetched::default())?, blobs)
}

/// Fetches the results that are still missing.
pub fn record(
    remote: &Remote,
    status: &BatchStatus,
    plan: Plan,
    mut fetched: Fetched,
) -> Result<Record> {
    require_finished(status)?;
    ensure!(
        fetched.catch_up(remote, status, &JobKind::ALL)?,
        "a learner has just been erased from batch {}; export it again",
        status.id
    );
    Ok(Record {
        toolchains: Vec::from_iter(status.toolchain.clone()),
        plan,
        results: fetched.results,
    })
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
             submit the course again, under a new `--key` if it had one, which reuses their results"
        ),
    }
}
