//! `proofmark status`: how far a batch has come, or how the whole cluster stands.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use proofmark_proto::{BatchState, BatchStatus, Survey, WorkerState, WorkerStatus};
use proofmark_report::printable;

use crate::remote::Address;

type Lines = Vec<(&'static str, String)>;

#[derive(clap::Args)]
pub struct Args {
    /// The id that `submit` printed [default: every running batch, and every worker]
    batch: Option<String>,
    #[command(flatten)]
    address: Address,
}

pub fn run(Args { batch, address }: Args) -> Result<ExitCode> {
    let survey = address
        .open()?
        .call(async |client| client.survey(batch.as_deref()).await)?;
    let lines = match (batch, &survey.batches[..]) {
        (Some(_), [status]) => of_batch(status, &survey),
        _ => of_cluster(&survey),
    };
    for (label, text) in lines {
        let text = printable(&text).replace('\n', " ");
        writeln!(io::stdout(), "{label:<12}{text}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn of_batch(status: &BatchStatus, survey: &Survey) -> Lines {
    let jobs = status.progress.sum();
    let mut lines = vec![
        ("batch", status.id.clone()),
        ("state", status.state.name().into()),
        ("course", status.course.clone()),
        ("submissions", status.submissions.to_string()),
        (
            "jobs",
            format!(
                "{}/{} done, {} running, {} from the cache, {} with an internal error",
                jobs.done, jobs.total, status.running, jobs.cached, status.internal_errors
            ),
        ),
    ];
    for (kind, count) in &status.progress.kinds {
        lines.push((kind.name(), format!("{}/{}", count.done, count.total)));
    }
    lines.push(("elapsed", clock(status.elapsed)));
    if status.state == BatchState::Running {
        let fits = |worker: &&WorkerStatus| worker.fits(status);
        lines.push(("ETA", eta(status)));
        lines.push(("workers", capacity(survey.workers.iter().filter(fits))));
    }
    if status.restarts > 0 {
        lines.push(("restarts", status.restarts.to_string()));
    }
    lines.extend(
        status
            .toolchain
            .clone()
            .map(|toolchain| ("toolchain", toolchain)),
    );
    lines.extend(
        survey
            .stuck
            .iter()
            .map(|stuck| ("stuck", stuck.cause.clone())),
    );
    lines
}

fn of_cluster(survey: &Survey) -> Lines {
    let mut lines = vec![("workers", capacity(survey.workers.iter()))];
    for WorkerStatus {
        name,
        toolchain,
        kinds,
        slots,
        running,
        state,
    } in &survey.workers
    {
        let kinds: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
        let (state, kinds) = (state.name(), kinds.join(","));
        lines.push((
            "worker",
            format!("{name}  {state}  {running}/{slots} slots  {kinds}  {toolchain}"),
        ));
    }
    for batch in &survey.batches {
        let (jobs, eta) = (batch.progress.sum(), eta(batch));
        let BatchStatus {
            id,
            course,
            running,
            ..
        } = batch;
        lines.push((
            "batch",
            format!(
                "{id}  {}/{} jobs, {running} running  ETA {eta}  {course}",
                jobs.done, jobs.total
            ),
        ));
    }
    if survey.batches.is_empty() {
        lines.push(("batches", "none running".into()));
    }
    lines.extend(
        survey
            .stuck
            .iter()
            .map(|stuck| ("stuck", format!("{}  {}", stuck.batch, stuck.cause))),
    );
    lines
}

fn capacity<'a>(workers: impl Iterator<Item = &'a WorkerStatus>) -> String {
    let (ready, others): (Vec<_>, Vec<_>) =
        workers.partition(|worker| worker.state == WorkerState::Ready);
    let slots: u64 = ready.iter().map(|worker| u64::from(worker.slots)).sum();
    format!(
        "{} ready with {slots} slots, {} draining or out of disk",
        ready.len(),
        others.len()
    )
}

fn eta(status: &BatchStatus) -> String {
    status
        .progress
        .eta(status.elapsed)
        .map_or("unknown".into(), clock)
}

fn clock(time: Duration) -> String {
    let (minutes, seconds) = (time.as_secs() / 60, time.as_secs() % 60);
    format!("{}:{:02}:{seconds:02}", minutes / 60, minutes % 60)
}
