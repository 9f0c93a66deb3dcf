//! Grades a course with an empty cache, and measures the CPU time of each stage.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use proofmark_model::Blobs;
use proofmark_plan::{JobKind, Plan, Row};
use proofmark_report::{ResultsFolder, earlier};
use proofmark_runner::{Costs, Runner, Stage};

use crate::batch;
use crate::cache::Cache;

pub struct Benchmark {
    pub lines: Vec<Line>,
    /// The CPU time of the whole grading.
    pub cpu: Duration,
    pub elapsed: Duration,
    pub rows: Vec<Row>,
}

/// The cost of a kind of job, or of a stage.
pub struct Line {
    pub job: &'static str,
    pub stage: &'static str,
    pub count: Option<u64>,
    pub cpu: Duration,
}

/// `plan` loads the course, which is measured too.
pub fn measure(
    plan: impl FnOnce(&dyn Blobs) -> Result<Plan>,
    slots: Option<NonZeroUsize>,
) -> Result<Benchmark> {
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
    let plan = plan(&cache)?;
    let load = lap("load")?;

    let costs = Mutex::new(BTreeMap::<JobKind, Costs>::new());
    let (ended, _) = batch::run(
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
        ResultsFolder::lock(&out, || ())?,
        earlier::packed([&graded.record])?,
    );
    graded.write(out, Some(&record), &[], &cache)?;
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
    Ok(Benchmark {
        lines,
        cpu: before,
        elapsed: began.elapsed(),
        rows: graded.rows,
    })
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
