//! `proofmark export`: writes a finished batch's results.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use proofmark_report::earlier::Earlier;
use proofmark_report::{Graded, ProgressDisplay};

use crate::batch;
use crate::earlier::Relation;
use crate::remote::Target;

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
    let graded = Graded::new(remote.record(&status)?, &blobs)?;
    blobs.prefetch(graded.record.plan.blobs())?;
    ProgressDisplay::new().notices(&graded.notices);
    let relation = Relation::default();
    let out = relation.lock(&out)?;
    let earlier = Earlier::with_records_of(Vec::new(), out.as_ref());
    batch::conclude(&graded, out, &earlier, &relation, &blobs)
}
