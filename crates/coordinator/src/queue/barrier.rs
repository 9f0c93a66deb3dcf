//! The barrier between an assignment's two rounds.
//!
//! Each job of the first round is counted, and leaves its note, in the script that stores its result. That
//! script turns the last job away until it brings the jobs behind the barrier, and then stores both at once. No
//! note can change in between, since every other job has ended. So there is no moment at which the first round
//! is over and the second is not queued, and a coordinator that dies on the way leaves only a lease.

use std::collections::HashMap;
use std::sync::Arc;

use proofmark_plan::{Arrival, Finished, Job, Note, Results};
use redis::{Cmd, ScriptInvocation};

use super::Queue;
use super::batches::stored_digest;
use super::leases::Held;
use super::plans::Planned;
use crate::QueueError;

const NOTES_PAGE: isize = 2000;

/// The arguments from `round` to `opens` of `finish.lua`.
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
    /// The jobs that follow a first round, whose `last` job has `finished` and is not stored yet.
    pub(super) async fn behind_barrier(
        &self,
        held: &Held,
        plan: &Arc<Planned>,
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

        // A large class takes long enough to hold up other workers' renewals.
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
