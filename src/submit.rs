//! `proofmark submit`: a whole course on a cluster.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use proofmark_course::Blobs;
use proofmark_plan::{JobKind, Plan, Results};
use proofmark_proto::{BatchState, BatchStatus, fresh_id};
use proofmark_report::ProgressDisplay;

use crate::batch::{Graded, Selection};
use crate::earlier::{Earlier, Relation};
use crate::export;
use crate::remote::{Address, Fetched, Remote, Store};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("relation").args(["dry_run", "only", "never_lower"]).multiple(true).requires("out"))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Wait, and write the results and the report here. An earlier grading there is compared with
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    relation: Relation,
    #[command(flatten)]
    address: Address,
}

pub fn run(
    Args {
        selection,
        out,
        relation,
        address,
    }: Args,
) -> Result<ExitCode> {
    let remote = Remote::new(&address)?;
    let blobs = remote.blobs();
    let mut plan = selection.plan(&blobs)?;
    let earlier = out
        .as_ref()
        .map_or(Ok(Earlier::default()), |out| relation.earlier_in(out))?;
    relation.apply(&mut plan, &earlier, !selection.no_cache, &blobs)?;
    if let Some(out) = out.as_ref().filter(|_| !relation.dry_run) {
        proofmark_report::prepare_folder(out)?;
    }
    let batch = announce(start(&remote, &plan, &blobs, selection.no_cache)?)?;
    if out.is_none() {
        ProgressDisplay::new().notices(&plan.notices(&Results::new()));
        return Ok(ExitCode::SUCCESS);
    }
    wait(&remote, &batch, plan, &blobs)?.conclude(out.as_deref(), &earlier.rows, &relation, &blobs)
}

/// What `blobs` does not hold itself, the coordinator has already.
pub fn start(remote: &Remote, plan: &Plan, blobs: &Store, no_cache: bool) -> Result<BatchStatus> {
    let plan_digest = (blobs as &dyn Blobs).put_json(plan)?;
    let digests = plan.blobs().into_iter().chain([plan_digest]);
    let content: Vec<_> = digests
        .filter_map(|digest| Some((digest, blobs.local.get(digest).ok()?)))
        .collect();
    remote.call(async |client| client.upload(&content).await)?;
    let key = fresh_id();
    remote.call(async |client| client.submit(&key, plan_digest, no_cache).await)
}

/// Prints the batch's id, and gives it.
pub fn announce(BatchStatus { id, .. }: BatchStatus) -> Result<String> {
    writeln!(io::stdout(), "{id}").with_context(|| format!("cannot print the id of batch {id}"))?;
    Ok(id)
}

/// Shows the batch's progress until it has ended.
pub fn wait(remote: &Remote, batch: &str, plan: Plan, blobs: &dyn Blobs) -> Result<Graded> {
    let (mut display, mut fetched) = (ProgressDisplay::new(), Fetched::default());
    display.notices(&plan.notices(&fetched.results));
    remote.persist();
    let status = loop {
        let status = remote.call(async |client| client.status(batch).await)?;
        if fetched.update(remote, &status, &[JobKind::Prepare, JobKind::Similarity])? {
            display.notices(&plan.notices(&fetched.results));
        }
        display.update(&status.progress);
        if status.state != BatchState::Running {
            break status;
        }
        thread::sleep(BETWEEN_LOOKS);
    };
    let jobs = status.progress.sum();
    let graded = export::complete(remote, status, plan, fetched, blobs)?;
    display.notices(&graded.notices);
    let (ran, cpu, cached) = (jobs.done - jobs.cached, jobs.cpu_seconds, jobs.cached);
    display.print(&format!(
        "jobs: {ran} run in {cpu:.1} CPU seconds, {cached} from the cache"
    ));
    Ok(graded)
}
