//! The running batches, and what blocks them.

use std::time::Duration;

use proofmark_plan::JobKind;
use proofmark_proto::{Owner, Stuck, Survey, WorkerState};

use super::batches::{Fields, RunningBatch, checked, status_of};
use super::fleet::Fleet;
use super::{Queue, Time, scripts};
use crate::QueueError;

/// How many of the oldest running batches are examined. A stuck batch soon becomes one of the
/// oldest.
const MOST_BATCHES: usize = 200;
const MOST_JOBS: usize = 50;
const SLOW_JOB: Duration = Duration::from_mins(5);

pub struct Running {
    pub count: u64,
    pub oldest: Vec<RunningBatch>,
}

/// What `running.lua` returns for a batch.
type Described = (String, Fields, Vec<(String, u64)>);

impl Queue {
    /// The running batches of `owner`, or of all owners. With `only`, the list holds that batch
    /// instead of the oldest ones.
    pub(crate) async fn running(
        &self,
        only: Option<&str>,
        owner: Option<&Owner>,
        now: Time,
    ) -> Result<Running, QueueError> {
        let mut script = scripts::RUNNING.at(now);
        script
            .arg(only.map_or(Ok(""), checked)?)
            .arg(MOST_BATCHES)
            .arg(owner.map(Owner::name));
        let (now, count, batches): (u64, u64, Vec<Described>) = self.run(&script).await?;
        let watched = |(id, fields, waits): Described| {
            let touched = fields.get("touched").and_then(|time| time.parse().ok());
            let wait = |(kind, millis): (String, u64)| {
                Some((kind.parse().ok()?, Duration::from_millis(millis)))
            };
            Ok(RunningBatch {
                status: status_of(&id, &fields, now)?,
                waits: waits.into_iter().filter_map(wait).collect(),
                idle: Duration::from_millis(now.saturating_sub(touched.unwrap_or(now))),
            })
        };
        let oldest = batches
            .into_iter()
            .map(watched)
            .collect::<Result<_, QueueError>>()?;
        Ok(Running { count, oldest })
    }

    /// Reports on the batch `only`, or else on the running batches. With an `owner`, other owners'
    /// batches are left out.
    pub async fn survey(
        &self,
        only: Option<&str>,
        owner: Option<&Owner>,
        now: Time,
    ) -> Result<Survey, QueueError> {
        let (mut batches, fleet) = (
            self.running(only, owner, now).await?.oldest,
            self.fleet(now).await?,
        );
        batches.retain(|batch| owner.is_none_or(|owner| batch.status.owner == *owner));
        let mut stuck = Vec::new();
        for batch in &batches {
            for kind in fleet.unserved(batch) {
                let able = self.fleet_for(&fleet, batch).await;
                let why = match (able.workers().next(), fleet.workers().next()) {
                    (None, Some(_)) => {
                        "no worker has the clang or make that the batch needs".into()
                    }
                    _ => self.why_unserved(&able, batch, kind),
                };
                stuck.push(Stuck {
                    batch: batch.status.id.clone(),
                    cause: format!("{kind} jobs wait, because {why}"),
                });
            }
        }

        let mut script = scripts::TROUBLED.at(now);
        let mut troubled: Vec<(String, String, String, String, u32, u64)> =
            self.run(script.arg(SLOW_JOB.as_millis() as u64)).await?;
        troubled.retain(|(id, ..)| batches.iter().any(|batch| batch.status.id == *id));
        troubled.sort();
        for (batch, kind, job, worker, attempt, millis) in troubled.into_iter().take(MOST_JOBS) {
            let seconds = millis / 1000;
            let cause = format!(
                "{kind} job {job:.12} has run on {worker} for {seconds} s, in attempt {attempt}"
            );
            stuck.push(Stuck { batch, cause });
        }
        Ok(Survey {
            workers: fleet.workers().cloned().collect(),
            batches: batches.into_iter().map(|batch| batch.status).collect(),
            stuck,
        })
    }

    /// Why a batch's jobs of this kind find no worker.
    fn why_unserved(&self, fleet: &Fleet, batch: &RunningBatch, kind: JobKind) -> String {
        let is_any = |state| {
            fleet
                .workers()
                .any(|worker| worker.state == state && worker.kinds.contains(&kind))
        };
        if fleet.replacement_toolchain(batch, Duration::ZERO).is_some() {
            let seconds = self.settings.toolchain_wait.as_secs();
            format!(
                "their workers have another toolchain than the batch; after {seconds} s it starts over on theirs"
            )
        } else if is_any(WorkerState::Ready) {
            "their workers have another toolchain than the batch, and neither serves all its jobs"
                .into()
        } else if is_any(WorkerState::DiskFull) {
            "their workers' disks are full".into()
        } else {
            "no worker serves them".into()
        }
    }
}
