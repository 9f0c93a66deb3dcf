//! `proofmark submit`: a whole course on a cluster.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use proofmark_course::{Blobs, Digest};
use proofmark_plan::{JobKind, Plan, Results};
use proofmark_proto::{BatchState, BatchStatus, CallError, Client, Order, fresh_id};
use proofmark_report::{ProgressDisplay, printable};

use crate::batch::{Graded, Selection, tally};
use crate::earlier::{Earlier, Relation};
use crate::export;
use crate::remote::{Course, Fetched, Remote, Store, if_found};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// Without progress, before it asks what is stuck.
const STANDSTILL: Duration = Duration::from_secs(15);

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
    let earlier = out
        .as_ref()
        .map_or(Ok(Earlier::default()), |out| relation.earlier_in(out))?;
    relation.apply(&mut plan, &earlier, !selection.no_cache, &blobs)?;
    if let Some(out) = out.as_ref().filter(|_| !relation.dry_run) {
        proofmark_report::prepare_folder(out)?;
    }
    let batch = start(
        &remote,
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
    wait(&remote, &batch, plan, &blobs)?.conclude(out.as_deref(), &earlier.rows, &relation, &blobs)
}

pub fn start(
    remote: &Remote,
    plan: &Plan,
    blobs: &Store,
    key: String,
    no_cache: bool,
) -> Result<BatchStatus> {
    upload(remote, plan, &[], blobs, async |client, plan| {
        client
            .submit(&Order {
                no_cache,
                ..Order::new(key.clone(), plan)
            })
            .await
    })
}

/// Sends a plan, its blobs and any `more`, as far as the coordinator lacks them, and calls `begin` with its digest.
pub fn upload(
    remote: &Remote,
    plan: &Plan,
    more: &[Digest],
    blobs: &Store,
    begin: impl AsyncFn(&Client, Digest) -> Result<BatchStatus, CallError>,
) -> Result<BatchStatus> {
    let digest = (blobs as &dyn Blobs).put_json(plan)?;
    let content = blobs.at_hand(&[&plan.blobs(), more, &[digest]].concat());
    let attempt = || {
        remote.call(async |client| client.upload(&content).await)?;
        remote.call(async |client| begin(client, digest).await)
    };
    // A blob that was there a moment ago may have gone with another batch.
    if_found(attempt())?.map_or_else(attempt, Ok)
}

/// Prints the batch's id.
pub fn announce(BatchStatus { id, .. }: &BatchStatus) -> Result<()> {
    writeln!(io::stdout(), "{id}").with_context(|| format!("cannot print the id of batch {id}"))
}

/// Shows the progress of a batch that was started on `plan`, until it has ended.
pub fn wait(
    remote: &Remote,
    batch: &BatchStatus,
    mut plan: Plan,
    blobs: &dyn Blobs,
) -> Result<Graded> {
    let (mut display, mut fetched) = (ProgressDisplay::new(), Fetched::default());
    display.notices(&plan.notices(&fetched.results));
    remote.persist();
    let (mut status, mut moved, mut causes) = (batch.clone(), Instant::now(), Vec::new());
    // It may have been replaced before this run of `submit --key` found it.
    let mut planned = (batch.restarts == 0).then_some(batch.plan);
    loop {
        if planned.replace(status.plan) != Some(status.plan) {
            plan = remote.call(async |client| client.download_json(status.plan).await)?;
        }
        let known = fetched.results.len();
        fetched.catch_up(remote, &status, &[JobKind::Prepare, JobKind::Similarity])?;
        if fetched.results.len() > known {
            display.notices(&plan.notices(&fetched.results));
        }
        display.update(&status.progress);
        if status.state != BatchState::Running {
            break;
        }
        if moved.elapsed() > STANDSTILL {
            moved = Instant::now();
            let survey = remote.call(async |client| client.survey(Some(&batch.id)).await)?;
            for stuck in survey
                .stuck
                .iter()
                .filter(|stuck| status.running == 0 && !causes.contains(*stuck))
            {
                display.print(&printable(&format!("warning: {}", stuck.cause)));
            }
            causes = survey.stuck;
        }
        thread::sleep(BETWEEN_LOOKS);
        let next = remote.call(async |client| client.status(&batch.id).await)?;
        if next.restarts != status.restarts {
            display.print("warning: the batch has started over");
        }
        if next.progress != status.progress {
            moved = Instant::now();
        }
        status = next;
    }

    let graded = Graded::new(export::record(remote, &status, plan, fetched)?, blobs)?;
    display.notices(&graded.notices);
    display.print(&tally(&status.progress));
    Ok(graded)
}
