//! Starting and restarting a batch.

use proofmark_model::Digest;
use proofmark_plan::JobKind;
use proofmark_proto::{BatchStatus, Order, Owner};
use redis::ScriptInvocation;

use super::batches::{ID_DIGITS, checked, stored_digest};
use super::scripts::{self, Counts};
use super::{Queue, Time};
use crate::QueueError;

/// One run of a batch. Each restart begins a new run.
struct Run<'a> {
    batch: &'a str,
    owner: &'a Owner,
    order: &'a Order,
    /// The batch's restart count so far, or `None` for a new batch.
    restarts: Option<u32>,
    /// With `None`, the first claim decides.
    toolchain: Option<&'a str>,
}

impl Queue {
    /// Starts a batch on a stored plan, unless an equal request has already started it.
    pub async fn submit(
        &self,
        owner: &Owner,
        order: &Order,
        now: Time,
    ) -> Result<BatchStatus, QueueError> {
        let named = match &order.learner {
            Some(learner) => serde_json::json!([owner.name(), order.key, learner]),
            None => serde_json::json!([owner.name(), order.key, order.plan, order.no_cache]),
        };
        let mut batch = Digest::of(named.to_string().as_bytes()).to_string();
        batch.truncate(ID_DIGITS);
        // A repeated call must find its batch even if that has filled Redis.
        let status = match self.status(&batch, now).await {
            Err(QueueError::NoBatch(_)) => {
                self.check_eviction().await?;
                let (plan, fleet) = (self.plan(owner, order.plan).await?, self.fleet(now).await?);
                let kinds: Vec<JobKind> = plan.schedule.progress().kinds.into_keys().collect();
                // If no worker has the tools, the first to claim the batch says what it lacks.
                let fleet = fleet.with_tools(&plan.schedule.tools());
                let run = Run {
                    batch: &batch,
                    owner,
                    order,
                    restarts: None,
                    toolchain: fleet.best_toolchain(&kinds),
                };
                if self.start(run, now).await? {
                    self.metrics.batches.inc();
                    let (course, submissions) = (plan.schedule.name(), plan.schedule.submissions());
                    tracing::info!(%batch, %owner, course, submissions, "accepted a batch");
                }
                self.status(&batch, now).await?
            }
            known => known?,
        };
        if order.learner.is_some() && status.plan != order.plan {
            return Err(QueueError::KeyTaken);
        }
        Ok(status)
    }

    pub(super) async fn restart(
        &self,
        was: &BatchStatus,
        plan: Digest,
        toolchain: Option<&str>,
        now: Time,
    ) -> Result<bool, QueueError> {
        let run = Run {
            batch: &was.id,
            owner: &was.owner,
            order: &Order::new(String::new(), plan),
            restarts: Some(was.restarts),
            toolchain,
        };
        self.start(run, now).await
    }

    /// Returns `false` if another call has already started this run.
    async fn start(&self, run: Run<'_>, now: Time) -> Result<bool, QueueError> {
        let Run { owner, order, .. } = run;
        let planned = self.plan(owner, order.plan).await?;
        let plan = &planned.schedule;
        let (found, most) = (plan.submissions(), self.settings.most_submissions);
        let (mut script, room) = match run.restarts {
            None if found > most => return Err(QueueError::TooMany { found, most }),
            None => (scripts::SUBMIT.at(now), self.settings.most_bytes),
            Some(_) => (scripts::RESTART.at(now), u64::MAX),
        };
        let mut counts = Counts::from([("submissions".into(), found as i64)]);
        for (kind, count) in plan.progress().kinds {
            counts.insert(format!("{kind}:total"), count.total as i64);
        }
        script.arg(run.batch).arg(
            run.restarts
                .map_or(String::new(), |restarts| restarts.to_string()),
        );
        script
            .arg(owner.name())
            .arg(scripts::tag(order.learner.as_deref()));
        script.arg(order.parent.as_deref().map_or(Ok(""), checked)?);
        script
            .arg(order.plan.to_string())
            .arg(plan.name())
            .arg(!order.no_cache);
        script
            .arg(run.toolchain.unwrap_or_default())
            .arg(scripts::tag(run.toolchain));
        script.arg(room).arg(scripts::list(&planned.blobs));
        scripts::add_work(&mut script, &counts, plan.roots());
        self.has_started(&script).await
    }

    pub(super) async fn has_started(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<bool, QueueError> {
        match self.run::<String>(script).await?.as_str() {
            "started" => Ok(true),
            "known" => Ok(false),
            "large" => Err(QueueError::TooLarge(self.settings.most_bytes >> 20)),
            missing => Err(QueueError::NoBlob(stored_digest(missing)?)),
        }
    }
}
