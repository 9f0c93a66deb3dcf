//! `proofmark regrade`: a batch again, after a change. It makes a new batch, and the old one stays as it is.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use proofmark_proto::fresh_id;
use proofmark_report::Graded;
use proofmark_report::earlier::Earlier;

use crate::batch;
use crate::earlier::Relation;
use crate::remote::{Target, announce};
use crate::wait::wait;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The course as it is now [default: as it was, which retries the jobs that failed]
    course: Option<PathBuf>,
    /// Apply it: write the new results and report here. Without this, it only shows whose score would move
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    relation: Relation,
    /// Run every job again
    #[arg(long)]
    no_cache: bool,
}

pub fn run(
    Args {
        target,
        course,
        out,
        relation,
        no_cache,
    }: Args,
) -> Result<ExitCode> {
    let (remote, status) = target.open()?;
    let blobs = remote.blobs();
    let Graded { record, rows, .. } = Graded::new(remote.record(&status)?, &blobs)?;
    let mut plan = match &course {
        Some(course) => batch::plan(course, record.plan.options().clone(), &blobs)?,
        None => record.plan.clone(),
    };
    blobs.prefetch(plan.blobs())?;
    plan.refreeze = false;
    let earlier = Earlier {
        rows,
        records: vec![record],
    };
    relation.apply(&mut plan, &earlier, !no_cache, &blobs)?;
    let out = out.map_or(Ok(None), |out| relation.lock(&out))?;
    let earlier = Earlier::with_records_of(earlier.rows, out.as_ref());
    let is_applied = out.is_some();
    let batch = remote.start(&plan, &blobs, fresh_id(), no_cache)?;
    announce(&batch)?;
    let graded = wait(&remote, &batch, plan, &blobs)?;
    let status = batch::conclude(&graded, out, &earlier, &relation, &blobs)?;
    if !is_applied {
        eprintln!("to apply it: proofmark export {} --out DIR", batch.id);
    }
    Ok(status)
}
