//! `proofmark submit`: a whole course on a cluster.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use proofmark_course::{BlobError, Blobs, MemoryBlobs};
use proofmark_plan::{JobKind, Plan};
use proofmark_proto::{BatchState, BatchStatus, fresh_id};
use proofmark_report::ProgressDisplay;

use crate::batch::Selection;
use crate::export;
use crate::remote::{Address, Fetched, Remote};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Wait, and write results.jsonl, notices.jsonl, grades.csv and the report here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    address: Address,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut remote = Remote::new(&args.address)?;
    let blobs = MemoryBlobs::default();
    let plan = args.selection.plan(&blobs)?;
    if let Some(out) = &args.out {
        proofmark_report::prepare_folder(out)?;
    }
    let status = start(&remote, &plan, &blobs, args.selection.no_cache)?;
    writeln!(io::stdout(), "{}", status.id)
        .with_context(|| format!("cannot print the id of batch {}", status.id))?;

    let (mut display, mut fetched) = (ProgressDisplay::new(), Fetched::default());
    display.notices(&plan.notices(&fetched.results));
    let Some(out) = &args.out else {
        return Ok(ExitCode::SUCCESS);
    };
    remote.persistent = true;
    let status = loop {
        let status = remote.call(async |client| client.status(&status.id).await)?;
        if fetched.update(&remote, &status, &[JobKind::Prepare, JobKind::Similarity])? {
            display.notices(&plan.notices(&fetched.results));
        }
        display.update(&status.progress);
        if status.state != BatchState::Running {
            break status;
        }
        thread::sleep(BETWEEN_LOOKS);
    };
    export::require_finished(&status)?;
    fetched.update(&remote, &status, &JobKind::ALL)?;
    display.notices(&plan.notices(&fetched.results));
    let jobs = status.progress.sum();
    let (ran, cpu, cached) = (jobs.done - jobs.cached, jobs.cpu_seconds, jobs.cached);
    display.print(&format!(
        "jobs: {ran} run in {cpu:.1} CPU seconds, {cached} from the cache"
    ));
    drop(display);
    export::write(&remote, &status, &plan, &fetched, &blobs, out)
}

fn start(remote: &Remote, plan: &Plan, blobs: &dyn Blobs, no_cache: bool) -> Result<BatchStatus> {
    let plan_digest = blobs.put_json(plan)?;
    let digests = plan.blobs().into_iter().chain([plan_digest]);
    let content = digests.map(|digest| Ok((digest, blobs.get(digest)?)));
    let content = content.collect::<Result<Vec<_>, BlobError>>()?;
    remote.call(async |client| client.upload(&content).await)?;
    let key = fresh_id();
    remote.call(async |client| client.submit(&key, plan_digest, no_cache).await)
}
