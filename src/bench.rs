//! `proofmark bench`: grades a course afresh, and shows where the CPU time goes.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use proofmark_plan::JobKind;
use proofmark_runner::{Costs, Runner, Stage};

use crate::batch::Selection;
use crate::earlier;
use crate::local::{self, cache::Cache};

#[derive(clap::Args)]
#[command(mut_arg("no_cache", |arg| arg.hide(true)), mut_arg("refreeze", |arg| arg.hide(true)))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How many jobs run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
}

struct Line {
    job: &'static str,
    stage: &'static str,
    count: Option<u64>,
    cpu: Duration,
}

pub fn run(Args { selection, slots }: Args) -> Result<ExitCode> {
    let (began, scratch) = (Instant::now(), tempfile::tempdir()?);
    let mut before = Duration::ZERO;
    let mut lap = |stage| {
        let now = cpu_time()?;
        let cpu = now.saturating_sub(std::mem::replace(&mut before, now));
        anyhow::Ok(Line {
            job: "",
            stage,
            count: None,
            cpu,
        })
    };
    let runner = Runner::new()?;
    let start = lap("start")?;
    let cache = Cache::open(scratch.path(), runner.toolchain())?;
    let plan = selection.plan(&cache)?;
    let load = lap("load")?;

    let costs = Mutex::new(BTreeMap::<JobKind, Costs>::new());
    let (ended, _) = local::run(
        plan,
        runner.toolchain(),
        slots,
        |_| None,
        |job| {
            cache.run(job, |blobs| {
                let (finished, more) = runner.run_with_costs(job, blobs)?;
                let mut costs = costs.lock().unwrap_or_else(PoisonError::into_inner);
                costs.entry(job.kind()).or_default().absorb(more);
                Ok(finished)
            })
        },
    );
    let costs = costs.into_inner().unwrap_or_else(PoisonError::into_inner);
    let mut queue = lap("queue and cache")?;
    queue.cpu = queue
        .cpu
        .saturating_sub(costs.values().map(Costs::cpu).sum());

    let (out, graded) = (scratch.path().join("out"), ended.graded(&cache)?);
    let (out, record) = (
        proofmark_report::ResultsFolder::lock(&out, || ())?,
        earlier::packed([&graded.record])?,
    );
    graded.write(&out, Some(&record), &[], &cache)?;
    let outside = [start, load, queue, lap("report")?];

    let mut lines: Vec<_> = costs
        .iter()
        .flat_map(|(&kind, costs)| of_kind(kind, costs))
        .collect();
    lines.extend(outside);
    lines.push(Line {
        job: "all",
        stage: "",
        count: None,
        cpu: before,
    });
    let submissions = graded.rows.len();
    let mut text = format!(
        "{:<11}{:<17}{:>8}{:>9}{:>15}{:>7}\n",
        "job", "stage", "count", "CPU s", "ms/submission", "share"
    );
    for Line {
        job,
        stage,
        count,
        cpu,
    } in lines
    {
        let (count, seconds) = (
            count.map_or(String::new(), |count| count.to_string()),
            cpu.as_secs_f64(),
        );
        let (each, share) = (
            seconds * 1e3 / submissions.max(1) as f64,
            100.0 * cpu.div_duration_f64(before),
        );
        text += &format!("{job:<11}{stage:<17}{count:>8}{seconds:>9.2}{each:>15.1}{share:>6.1}%\n");
    }
    writeln!(
        io::stdout(),
        "{text}\n{submissions} submissions in {:.1} s",
        began.elapsed().as_secs_f64()
    )?;
    let ungraded = graded
        .rows
        .iter()
        .filter(|row| row.ungraded.is_some())
        .count();
    ensure!(
        ungraded == 0,
        "{ungraded} submissions were not graded, so these figures are too low; `proofmark grade` says why"
    );
    Ok(ExitCode::SUCCESS)
}

/// The total for one kind of job, and then its stages, the most expensive first.
fn of_kind(kind: JobKind, costs: &Costs) -> Vec<Line> {
    let stages = costs.0.iter().map(|(stage, cost)| Line {
        job: "",
        stage: stage.name(),
        count: Some(cost.count),
        cpu: cost.cpu,
    });
    let count = costs.0.get(&Stage::Runner).map(|cost| cost.count);
    let mut lines = Vec::from_iter(
        [Line {
            job: kind.name(),
            stage: "",
            count,
            cpu: costs.cpu(),
        }]
        .into_iter()
        .chain(stages),
    );
    lines.sort_by_key(|line| std::cmp::Reverse(line.cpu));
    lines
}

/// The CPU time of this process and of the children that it has waited for.
fn cpu_time() -> Result<Duration> {
    let mut micros = 0;
    for who in [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN] {
        let usage = getrusage(who)?;
        micros += (usage.user_time() + usage.system_time()).num_microseconds();
    }
    Ok(Duration::from_micros(micros.try_into()?))
}
