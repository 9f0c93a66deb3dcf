//! `proofmark erase`: deletes one learner's work from a course's batches.
//!
//! Each step leaves less to find, so an erasure that is interrupted can simply be repeated.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use proofmark_plan::Plan;
use proofmark_proto::BatchState;
use proofmark_report::printable;
use serde::Serialize;

use crate::remote::{Course, Remote, if_found};
use crate::submit;

#[derive(clap::Args)]
pub struct Args {
    /// As the platform names them, or a submission or student as grades.csv does
    learner: String,
    #[command(flatten)]
    course: Course,
}

/// The ids of the batches that had something of the learner.
#[derive(Default, Serialize)]
pub struct Erasure {
    deleted: Vec<String>,
    /// These start over without the learner, whose data goes when they end.
    regrading: Vec<String>,
}

pub fn run(Args { learner, course }: Args) -> Result<ExitCode> {
    let Erasure { deleted, regrading } = erase(&course.open()?, &learner)?;
    ensure!(
        !deleted.is_empty() || !regrading.is_empty(),
        "no batch of this course knows `{learner}`; an operator names the course with --owner"
    );
    let mut out = io::stdout();
    for batch in deleted {
        writeln!(out, "batch {batch} is deleted")?;
    }
    for batch in regrading {
        let learner = printable(&learner);
        writeln!(
            out,
            "batch {batch} starts over without {learner}, whose data is deleted when it finishes"
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn erase(remote: &Remote, learner: &str) -> Result<Erasure> {
    // To the coordinator, no learner stands for the batches of whole classes.
    ensure!(!learner.is_empty(), "the learner's name is empty");
    let mut erasure = Erasure::default();
    for batch in list(remote, Some(learner))? {
        remote.purge(&batch)?;
        erasure.deleted.push(batch);
    }
    for batch in list(remote, None)? {
        let Some(status) = if_found(remote.call(async |client| client.status(&batch).await))?
        else {
            continue;
        };
        let blobs = remote.blobs();
        let plan: Plan = remote.call(async |client| client.download_json(status.plan).await)?;
        let Some(plan) = plan.without(learner, &blobs)? else {
            continue;
        };
        if status.state == BatchState::Cancelled {
            remote.purge(&batch)?;
            erasure.deleted.push(batch);
        } else {
            submit::upload(remote, &plan, &blobs, async |client, plan| {
                client.replace(&status, plan).await
            })?;
            erasure.regrading.push(batch);
        }
    }
    Ok(erasure)
}

fn list(remote: &Remote, learner: Option<&str>) -> Result<Vec<String>> {
    let mut batches = Vec::new();
    loop {
        let page = remote.call(async |client| client.list(learner, batches.len() as u64).await)?;
        if page.is_empty() {
            return Ok(batches);
        }
        batches.extend(page);
    }
}
