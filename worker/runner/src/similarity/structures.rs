//! Scores each submission's control flow against the models'.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use proofmark_course::Submission;
use proofmark_model::Files;
use proofmark_model::verdict::Similarity;
use proofmark_search::{Authored, Request};
use proofmark_similarity::Graph;
use serde::de::DeserializeOwned;

use super::batches::{Answer, CPU, blame};
use super::{blank, models};
use crate::{CHILD_MEMORY_MIB, JobContext, JobError};

pub(super) fn run(
    context: &JobContext,
    submissions: &[Submission],
) -> Result<Vec<Similarity>, JobError> {
    let mut graphs = Vec::new();
    for files in models(context) {
        let graph: Option<Graph> =
            ask_about(context, &files, Request::Graph)?.map_err(JobError::internal)?;
        graphs.extend(graph.filter(|graph| !graph.is_empty()));
    }
    let mut known = BTreeMap::new();
    let mut score = |submission: &Submission| {
        let (Ok(files), false) = (&submission.files, graphs.is_empty()) else {
            return Ok(blank(true));
        };
        let request = |program| Request::Structure {
            program,
            models: graphs.clone(),
        };
        // The name of a lone file makes no difference, so equal ones are scored once.
        let names = files
            .keys()
            .filter(|name| files.len() > 1 || context.replacement(name).is_some());
        let answer: &Answer<f64> = match known.entry((
            Vec::from_iter(names.cloned()),
            Vec::from_iter(files.values().copied()),
        )) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(ask_about(context, files, request)?),
        };
        Ok(Similarity {
            structure: answer.clone().unwrap_or_default(),
            ..blank(answer.is_ok())
        })
    };
    submissions.iter().map(&mut score).collect()
}

fn ask_about<T: DeserializeOwned>(
    context: &JobContext,
    files: &Files,
    request: impl FnOnce(Authored) -> Request,
) -> Result<Answer<T>, JobError> {
    let Ok(units) = context.units(files)? else {
        return Ok(Ok(None));
    };
    let program = context.authored(units);
    Ok(context
        .ask(&request(program), CPU, CHILD_MEMORY_MIB)?
        .or_else(blame))
}
