//! `proofmark grade`: a whole course on this machine, with no server.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use proofmark_plan::{Job, Record};
use proofmark_runner::Runner;

use crate::batch::{Graded, Selection};
use crate::earlier::Relation;
use crate::local::{self, cache};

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
    let (mut plan, earlier) = (
        args.selection.plan(&cache)?,
        args.relation.earlier_in(&args.out)?,
    );
    args.relation
        .apply(&mut plan, &earlier, !args.selection.no_cache, &cache)?;
    if !args.relation.dry_run {
        proofmark_report::prepare_folder(&args.out)?;
    }

    let earlier_result = |job: &Job| {
        let recorded = || earlier.record.as_ref()?.result(job, runner.toolchain());
        let may_reuse = !args.selection.no_cache && plan.reuses(job);
        may_reuse.then(|| cache.result(job).or_else(recorded))?
    };
    let results = local::run(&plan, args.slots, earlier_result, |job| {
        cache.run(job, |blobs| runner.run(job, blobs))
    });
    let toolchains = vec![runner.toolchain().into()];
    let graded = Graded::new(
        Record {
            toolchains,
            plan,
            results,
        },
        &cache,
    )?;
    if let Some(path) = &args.gradescope {
        let Graded {
            record,
            rows,
            dossiers,
            ..
        } = &graded;
        let is_one =
            !rows.is_empty() && rows.iter().all(|row| row.submission == rows[0].submission);
        ensure!(
            is_one,
            "`--gradescope` takes a course with the submission of exactly one student"
        );
        proofmark_report::write_gradescope(path, rows, dossiers, record.plan.options(), &cache)?;
    }
    graded.conclude(Some(&args.out), &earlier.rows, &args.relation, &cache)
}
