//! Sends many programs in one request, which reads the models and the handed-out code only once.

use std::time::Duration;

use proofmark_search::Request;

use crate::ask::Died;
use crate::{JobContext, JobError};

pub(super) const CPU: Duration = Duration::from_secs(30);
const BATCH_BYTES: usize = 1 << 20;

/// The answer is `Ok(None)` if the source is at fault: it does not parse, or the child runs out of time or memory.
pub(super) type Answer<T> = Result<Option<T>, String>;

pub(super) fn blame<T>(died: Died) -> Answer<T> {
    match died {
        Died::Timeout | Died::Memory => Ok(None),
        Died::Crashed(message) => Err(message),
    }
}

/// Gives `take` the answer to each question in turn. A question comes with its size in bytes.
pub(super) fn ask_each<Question: Clone, T, R: Request<Reply = Vec<T>>>(
    context: &JobContext,
    questions: impl Iterator<Item = Result<(Question, usize), JobError>>,
    request: impl Fn(Vec<Question>) -> R,
    mut take: impl FnMut(Answer<T>),
) -> Result<(), JobError> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for question in questions {
        let (question, size) = question?;
        batch.push(question);
        bytes += size;
        if bytes >= BATCH_BYTES {
            ask(context, &std::mem::take(&mut batch), &request, &mut take)?;
            bytes = 0;
        }
    }
    ask(context, &batch, &request, &mut take)
}

/// If the child dies, the batch is split in halves, until only the question that kills it is left without an answer.
fn ask<Question: Clone, T, R: Request<Reply = Vec<T>>>(
    context: &JobContext,
    batch: &[Question],
    request: &impl Fn(Vec<Question>) -> R,
    take: &mut impl FnMut(Answer<T>),
) -> Result<(), JobError> {
    if batch.is_empty() {
        return Ok(());
    }
    match context.ask(request(batch.to_vec()), CPU)? {
        Ok(answers) if answers.len() == batch.len() => {
            answers
                .into_iter()
                .for_each(|answer| take(Ok(Some(answer))));
        }
        Ok(_) => return Err(JobError::internal("the analysis left out a submission")),
        Err(died) if batch.len() == 1 => take(blame(died)),
        Err(_) => {
            for half in batch.chunks(batch.len().div_ceil(2)) {
                ask(context, half, request, take)?;
            }
        }
    }
    Ok(())
}
