//! `proofmark init`: drafts the grammars and `assignment.toml`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use proofmark_course::{Loaded, load_assignments};
use proofmark_local::authoring::{AuthoringSession, draft};

use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of assignments, or one assignment
    #[arg(default_value = ".")]
    course: PathBuf,
    /// Replace the grammars that are there
    #[arg(long)]
    force: bool,
}

pub fn run(Args { course, force }: Args) -> Result<ExitCode> {
    let (session, mut status) = (AuthoringSession::new()?, ExitCode::SUCCESS);
    for Loaded { folder, entry, .. } in load_assignments(&course, &session.blobs, false)? {
        if let Err(cause) = draft(&session, &folder, &entry.assignment, force, say)? {
            say(&format!("{}: {cause}", entry.name));
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
