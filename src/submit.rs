//! `proofmark submit`: a whole course on a cluster.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use proofmark_plan::Results;
use proofmark_proto::fresh_id;
use proofmark_report::ProgressDisplay;
use proofmark_report::earlier::Earlier;

use crate::batch::{self, Selection};
use crate::earlier::Relation;
use crate::remote::{Course, announce};
use crate::wait::wait;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("relation").args(["dry_run", "only", "never_lower"]).multiple(true).requires("out"))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Wait, and write the results and the report here. An earlier grading there is compared with
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The same course under the same key is the same batch, so a script can safely try again
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    relation: Relation,
    #[command(flatten)]
    cluster: Course,
}

pub fn run(
    Args {
        selection,
        out,
        key,
        relation,
        cluster,
    }: Args,
) -> Result<ExitCode> {
    let remote = cluster.open()?;
    let blobs = remote.blobs();
    let mut plan = selection.plan(&blobs)?;
    let (folder, earlier) = match &out {
        Some(out) => relation.open(out)?,
        None => (None, Earlier::default()),
    };
    relation.apply(&mut plan, &earlier, !selection.no_cache, &blobs)?;
    let batch = remote.start(
        &plan,
        &blobs,
        key.unwrap_or_else(fresh_id),
        selection.no_cache,
    )?;
    announce(&batch)?;
    if out.is_none() {
        ProgressDisplay::new().notices(&plan.notices(&Results::new()));
        return Ok(ExitCode::SUCCESS);
    }
    let graded = wait(&remote, &batch, plan, &blobs)?;
    batch::conclude(&graded, folder, &earlier, &relation, &blobs)
}
