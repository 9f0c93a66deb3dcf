//! `proofmark cancel`: drops a batch's unfinished jobs.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use proofmark_proto::BatchState;

use crate::remote::Target;

pub fn run(target: Target) -> Result<ExitCode> {
    let remote = target.address.open()?;
    let status = remote.call(async |client| client.cancel(&target.batch).await)?;
    let jobs = status.progress.sum();
    let what = match status.state {
        BatchState::Finished => "had finished already, and keeps its results".into(),
        _ => format!("is cancelled after {} of {} jobs", jobs.done, jobs.total),
    };
    writeln!(io::stdout(), "batch {} {what}", target.batch)?;
    Ok(ExitCode::SUCCESS)
}
