//! `proofmark lint`: what is wrong with an assignment, before anybody is graded on it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use proofmark_course::{Loaded, load_assignments};
use proofmark_local::authoring::{AuthoringSession, Lints, lints};

use crate::terminal::say;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 with at most notes, 1 with a warning or an error")]
pub struct Args {
    /// A folder of assignments, or one assignment
    #[arg(default_value = ".")]
    course: PathBuf,
}

pub fn run(Args { course }: Args) -> Result<ExitCode> {
    let (session, mut status) = (AuthoringSession::new()?, ExitCode::SUCCESS);
    for Loaded {
        entry,
        class_warnings,
        ..
    } in load_assignments(&course, &session.blobs, true)?
    {
        let Lints {
            error,
            warnings,
            mut notes,
        } = lints(&session, &entry)?;
        notes.extend(class_warnings);
        if error.is_some() || !warnings.is_empty() {
            status = ExitCode::FAILURE;
        } else {
            say(&format!("{}: ok", entry.name));
        }
        for (label, texts) in [
            ("error", Vec::from_iter(error)),
            ("warning", warnings),
            ("note", notes),
        ] {
            texts
                .iter()
                .for_each(|text| say(&format!("{label}: {}: {text}", entry.name)));
        }
    }
    Ok(status)
}
