//! Deletes one learner's work from a course's batches.
//!
//! Each step leaves less to find, so an erasure that is interrupted can simply be repeated.

use anyhow::{Result, ensure};
use proofmark_plan::{Identity, Plan};
use serde::Serialize;

use super::{Remote, if_found};
use crate::{BatchState, BatchStatus};

/// What was done to one batch that held the learner's data.
#[derive(Serialize)]
pub struct Step {
    pub batch: String,
    pub action: Action,
    /// The number of submissions that were removed.
    pub submissions: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Deleted,
    Amended,
    /// The batch restarts, and the learner's data is deleted when it ends.
    Restarted,
}

pub fn erase(remote: &Remote, learner: &str) -> Result<Vec<Step>> {
    // The coordinator would read an empty name as a request for the batches of whole classes.
    ensure!(!learner.is_empty(), "the learner's name is empty");
    let mut steps = Vec::new();
    for batch in list(remote, Some(learner))? {
        remote.purge(&batch)?;
        steps.push(Step {
            batch,
            action: Action::Deleted,
            submissions: 1,
        });
    }
    let (mut identity, mut classes) = (Identity::new(learner), Vec::new());
    for batch in list(remote, None)? {
        if let Some((_, plan)) = open(remote, &batch)? {
            classes.push((identity.learn_from(&plan, &remote.blobs())?, batch));
        }
    }
    // The batches that identify the learner are erased last, since a repeated erasure would need them.
    classes.sort_by_key(|&(tells, _)| tells);
    // Each plan is fetched again, since those of a large course may not fit in memory together.
    for (_, batch) in classes {
        if let Some((status, plan)) = open(remote, &batch)? {
            steps.extend(erase_from(remote, status, plan, &identity)?);
        }
    }
    Ok(steps)
}

fn erase_from(
    remote: &Remote,
    status: BatchStatus,
    plan: Plan,
    identity: &Identity,
) -> Result<Option<Step>> {
    if plan.without(identity, &remote.blobs())?.is_none() {
        return Ok(None);
    }
    let erase = || remote.call(async |client| client.erase(&status.id, identity).await);
    let (action, left) = match status.state {
        BatchState::Cancelled => (Action::Deleted, remote.purge(&status.id).map(|()| 0)?),
        BatchState::Running | BatchState::Finished => match erase()? {
            rest if rest.state == BatchState::Running => (Action::Restarted, rest.submissions),
            rest => (Action::Amended, rest.submissions),
        },
    };
    Ok(Some(Step {
        batch: status.id,
        action,
        submissions: status.submissions - left,
    }))
}

/// Fetches a batch's status and plan. Returns `None` if the batch has been deleted meanwhile.
fn open(remote: &Remote, batch: &str) -> Result<Option<(BatchStatus, Plan)>> {
    let Some(status) = if_found(remote.call(async |client| client.status(batch).await))? else {
        return Ok(None);
    };
    let plan = remote.plan(&status)?;
    Ok(Some((status, plan)))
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
