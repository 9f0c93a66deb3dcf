//! The barrier between an assignment's two rounds.
//!
//! The script that stores a first-round job's result also counts the job and stores its note. It
//! rejects the last job until the caller supplies the jobs behind the barrier, and then stores the
//! result and those jobs atomically. No note can change in between, since every other job has
//! ended. So the first round is never over without the second being queued, and a coordinator that
//! dies halfway leaves only a lease behind.

use std::collections::HashMap;
use std::sync::Arc;

use proofmark_plan::{Arrival, Finished, Job, Note, Results};
use redis::{Cmd, ScriptInvocation};

use super::Queue;
use super::batches::stored_digest;
use super::leases::LeaseInfo;
use super::plans::CachedPlan;
use crate::QueueError;

const NOTES_PAGE: isize = 2000;

/// Adds the arguments of `finish.lua` from `round` to `opens`.
pub fn add_arrival(script: &mut ScriptInvocation<'_>, arrival: Option<&Arrival>, opens: bool) {
    let Some(arrival) = arrival else {
        script.arg(&[""; 5]);
        return;
    };
    let json = |note| serde_json::to_string(note).expect("a note has only string keys");
    script.arg(arrival.class.assignment.to_string());
    script.arg(arrival.jobs).arg(arrival.awaited);
    script.arg(arrival.note.as_ref().map(json).unwrap_or_default());
    script.arg(opens);
}

impl Queue {
    /// Computes the second round's jobs. `last` is the first round's last job, and `finished` is
    /// its result, which is not stored yet.
    pub(super) async fn behind_barrier(
        &self,
        held: &LeaseInfo,
        plan: &Arc<CachedPlan>,
        last: &Arrival,
        finished: &Finished,
    ) -> Result<Vec<Job>, QueueError> {
        let key = format!(
            "proofmark:batch:{}:notes:{}",
            held.batch, last.class.assignment
        );
        let (mut notes, mut stored) = (Vec::new(), HashMap::new());
        loop {
            let first = notes.len() as isize;
            let range = Cmd::lrange(&key, first, first + NOTES_PAGE - 1);
            let page: Vec<String> = self.query(&range).await?;
            if page.is_empty() {
                break;
            }
            for entry in page {
                let (result, json) = entry.split_once(' ').unwrap_or_default();
                let note: Note = serde_json::from_str(json)
                    .map_err(|error| QueueError::malformed("a note", error))?;
                stored.insert(note.job, stored_digest(result)?);
                notes.push(note);
            }
        }
        notes.extend(last.note.clone());

        // For a large class this is slow enough to delay lease renewals, so it runs on a blocking
        // thread.
        let (plan, class) = (plan.clone(), last.class.clone());
        let draw = tokio::task::spawn_blocking(move || plan.schedule.draw(&class, notes)).await;
        let draw = draw.map_err(|error| QueueError::malformed("the notes", error))?;
        let mut results = Results::new();
        for job in draw.reads() {
            let result = match stored.get(&job) {
                Some(&digest) => {
                    serde_json::from_slice(&self.load_one(&held.owner, digest).await?.1)
                        .map_err(|error| QueueError::malformed("a result", error))?
                }
                None => finished.clone(),
            };
            results.insert(job, result);
        }
        Ok(draw.jobs(&results))
    }
}
