//! `proofmark grade`: a whole course on this machine, with no server.

mod cache;
mod pool;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result};
use proofmark_plan::{Barriers, Job, JobKind, Results};
use proofmark_report::ProgressDisplay;
use proofmark_runner::Runner;

use crate::batch::{self, Selection};
use cache::Cache;
use pool::Done;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Where to write results.jsonl, notices.jsonl, grades.csv and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many jobs run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// Where earlier results are kept [default: ~/.cache/proofmark]
    #[arg(long, value_name = "DIR", env = "PROOFMARK_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let runner = Runner::new()?;
    let cache_dir = args.cache_dir.or_else(cache::default_folder);
    let cache_dir = cache_dir.context("there is no home folder for the cache; pass --cache-dir")?;
    let cache = Cache::open(&cache_dir, runner.toolchain()).with_context(|| {
        format!(
            "cannot keep the cache in {}; pass another --cache-dir",
            cache_dir.display()
        )
    })?;
    let plan = args.selection.plan(&cache)?;
    proofmark_report::prepare_folder(&args.out)?;

    let work = |job: &Job| {
        if !args.selection.no_cache
            && plan.reuses(job)
            && let Some(finished) = cache.result(job)
        {
            return Done {
                finished,
                cached: true,
            };
        }
        let finished = pool::with_retries(|| cache.run(job, |blobs| runner.run(job, blobs)));
        Done {
            finished,
            cached: false,
        }
    };
    let slots = args.slots.or(thread::available_parallelism().ok());
    let (mut results, mut progress) = (Results::new(), plan.progress());
    let (mut barriers, mut display) = (Barriers::default(), ProgressDisplay::new());
    display.notices(&plan.notices(&results));
    display.update(&progress);
    pool::drain(
        plan.roots(),
        slots.unwrap_or(NonZeroUsize::MIN),
        work,
        |job, done| {
            let Done { finished, cached } = done;
            let mut successors = plan.successors(&job, &finished.outcome);
            progress.record(job.kind(), (!cached).then_some(finished.cpu_seconds));
            progress.forgo(&plan.forgone(&job, &finished.outcome));
            results.insert(job.id(), finished);
            successors.extend(barriers.pass(&plan, &job, &results));
            progress.announce(&successors);
            if matches!(job.kind(), JobKind::Prepare | JobKind::Similarity) {
                display.notices(&plan.notices(&results));
            }
            display.update(&progress);
            successors
        },
    );
    let notices = plan.notices(&results);
    display.notices(&notices);
    let jobs = progress.sum();
    display.print(&format!(
        "jobs: {} run in {:.1} CPU seconds, {} from the cache",
        jobs.done - jobs.cached,
        jobs.cpu_seconds,
        jobs.cached
    ));
    drop(display);

    let rows = plan.rows(&results, &cache)?;
    batch::conclude(&args.out, &plan, &rows, &notices, &cache)
}
