//! `proofmark purge`: deletes a batch.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::remote::Target;

pub fn run(target: Target) -> Result<ExitCode> {
    let (remote, status) = target.open()?;
    remote.purge(&status.id)?;
    writeln!(io::stdout(), "batch {} is deleted", status.id)?;
    Ok(ExitCode::SUCCESS)
}
