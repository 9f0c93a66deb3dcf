//! `proofmark grade`: a whole course on this machine, with no server.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use proofmark_local::{cache, grade};
use proofmark_report::require_one_student;
use proofmark_runner::Runner;

use crate::batch::{self, Selection};
use crate::earlier::Relation;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Where to write the results and the report. An earlier grading there is reused and compared with
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    relation: Relation,
    /// Also write Gradescope's results.json, for a course with one student
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    gradescope: Option<PathBuf>,
    /// How many jobs run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// Where earlier results are kept [default: ~/.cache/proofmark]
    #[arg(long, value_name = "DIR", env = "PROOFMARK_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let runner = Runner::new()?;
    let cache = cache::open(args.cache_dir, runner.toolchain())?;
    let mut plan = args.selection.plan(&cache)?;
    let (out, earlier) = args.relation.open(&args.out)?;
    args.relation
        .apply(&mut plan, &earlier, !args.selection.no_cache, &cache)?;
    if args.gradescope.is_some() {
        require_one_student(plan.graded_ids())?;
    }

    let records = (!args.selection.no_cache).then_some(&earlier.records[..]);
    let (ended, outages) = grade(plan, &runner, &cache, args.slots, records);
    let graded = ended.graded(&cache)?;
    if let Some(path) = &args.gradescope {
        graded.write_gradescope(path, &cache)?;
    }
    let status = batch::conclude(&graded, out, &earlier, &args.relation, &cache)?;
    if let Some(outage) = outages.first() {
        bail!(
            "grading did not finish: {outage}\n  \
             note: jobs left undone: {}; a submission that needs one has no score\n  \
             help: mend that, and grade again",
            outages.len()
        );
    }
    Ok(status)
}
