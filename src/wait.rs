//! Shows the progress of a batch on a cluster, until it has ended.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use proofmark_model::Blobs;
use proofmark_plan::{JobKind, Plan};
use proofmark_proto::blocking::{Fetched, Remote};
use proofmark_proto::{BatchState, BatchStatus};
use proofmark_report::{Ended, Graded, ProgressDisplay, printable};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// After this long without progress, the coordinator is asked what is stuck.
const STANDSTILL: Duration = Duration::from_secs(15);

/// Waits for a batch that was started on `plan`, and fetches its results.
pub fn wait(
    remote: &Remote,
    batch: &BatchStatus,
    mut plan: Plan,
    blobs: &dyn Blobs,
) -> Result<Graded> {
    let (mut display, mut fetched) = (ProgressDisplay::new(), Fetched::default());
    display.notices(&plan.notices(&fetched.results));
    remote.wait_out_outages(|text| eprintln!("{}", printable(&format!("warning: {text}"))));
    let (mut status, mut moved, mut causes) = (batch.clone(), Instant::now(), Vec::new());
    // If the batch has restarted, its plan may have been replaced before this run of `submit --key` found it.
    let mut planned = (batch.restarts == 0).then_some(batch.plan);
    loop {
        if planned.replace(status.plan) != Some(status.plan) {
            plan = remote.plan(&status)?;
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

    let ended = Ended {
        record: remote.complete_record(&status, plan, fetched)?,
        progress: status.progress,
        display,
    };
    ended.graded(blobs)
}
