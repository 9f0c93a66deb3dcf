//! `proofmark erase`: deletes one learner's work from a course's batches.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use proofmark_proto::blocking::{Action, Step, erase};

use crate::remote::Course;

#[derive(clap::Args)]
pub struct Args {
    /// As the platform names them, or a submission or student as grades.csv does
    learner: String,
    #[command(flatten)]
    course: Course,
}

pub fn run(Args { learner, course }: Args) -> Result<ExitCode> {
    let steps = erase(&course.open()?, &learner)?;
    ensure!(
        !steps.is_empty(),
        "no batch of this course knows `{learner}`; an operator names the course with --owner"
    );
    for Step {
        batch,
        action,
        submissions,
    } in steps
    {
        let action = match action {
            Action::Deleted => "is deleted",
            Action::Amended => "is amended",
            Action::Restarted => "starts over, and has the learner's data until it ends",
        };
        writeln!(
            io::stdout(),
            "batch {batch} {action}; submissions removed: {submissions}"
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
