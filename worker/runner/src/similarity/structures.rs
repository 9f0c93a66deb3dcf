//! Scores each submission's control flow against the models'.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use proofmark_course::Submission;
use proofmark_model::Files;
use proofmark_model::verdict::Similarity;
use proofmark_plan::as_compiled;
use proofmark_search::request::{ControlFlow, Structure};
use proofmark_search::{Authored, Request};

use super::batches::{Answer, CPU, blame};
use super::{blank, models, without_unit_tests};
use crate::{JobContext, JobError};

pub(super) fn run(
    context: &JobContext,
    submissions: &[Submission],
) -> Result<Vec<Similarity>, JobError> {
    let mut graphs = Vec::new();
    for files in models(context) {
        let graph = ask_about(context, &files, |program| ControlFlow { program })?
            .map_err(JobError::internal)?;
        graphs.extend(graph.filter(|graph| !graph.is_empty()));
    }
    let mut known = BTreeMap::new();
    let mut score = |submission: &Submission| {
        let (Ok(files), false) = (&submission.files, graphs.is_empty()) else {
            return Ok(blank(true));
        };
        let request = |program| Structure {
            program,
            models: graphs.clone(),
        };
        // These are the files that the other jobs see, so their preprocessed text is shared.
        let (files, _) = as_compiled(
            without_unit_tests(context, files.clone()),
            &context.assignment,
        );
        let answer: &Answer<f64> = match known.entry(files.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(ask_about(context, &files, request)?),
        };
        Ok(Similarity {
            structure: answer.clone().unwrap_or_default(),
            ..blank(answer.is_ok())
        })
    };
    submissions.iter().map(&mut score).collect()
}

fn ask_about<T, R: Request<Reply = Option<T>>>(
    context: &JobContext,
    files: &Files,
    request: impl FnOnce(Authored) -> R,
) -> Result<Answer<T>, JobError> {
    let Ok(units) = context.units(files)? else {
        return Ok(Ok(None));
    };
    let program = context.authored(units);
    Ok(context.ask(request(program), CPU)?.or_else(blame))
}
