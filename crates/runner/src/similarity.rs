//! The `similarity` job: each submission's structure score, and its closest others.
//!
//! Only confined children read the sources. This process ranks the hashes that they reply with.

use std::time::Duration;

use proofmark_analysis::{Authored, Request};
use proofmark_course::{Digest, Files, Submission, is_source};
use proofmark_plan::Outcome;
use proofmark_plan::verdict::{Match, Similarity, SimilarityStatus};
use proofmark_similarity::{Fingerprints, Graph, rank};
use serde::de::DeserializeOwned;

use crate::{CHILD_MEMORY_MIB, Died, JobError, Workbench};

const CPU: Duration = Duration::from_secs(30);
/// Starting a child costs more than lexing a submission, so one child lexes about this much.
const BATCH_BYTES: usize = 1 << 20;

/// `Ok(None)` where the source is to blame: it does not parse, or it exhausts the child.
type Answer<T> = Result<Option<T>, String>;

pub(crate) fn run(bench: &Workbench, submissions: Digest) -> Result<Outcome, JobError> {
    let submissions: Vec<Submission> = bench.blobs.get_json(submissions)?;
    let accepted: Vec<_> = submissions
        .iter()
        .enumerate()
        .filter_map(|(position, submission)| Some((position, submission.files.as_ref().ok()?)))
        .collect();
    let handed_out = fingerprints(
        bench,
        [&bench.assignment.starter, &bench.assignment.provided],
    )?;
    let handed_out = handed_out
        .into_iter()
        .filter_map(Result::transpose)
        .collect::<Result<Vec<_>, _>>()
        .map_err(JobError::internal)?;
    let answers = fingerprints(bench, accepted.iter().map(|&(_, files)| files))?;
    let (lexed, prints): (Vec<_>, Vec<_>) = answers
        .into_iter()
        .map(|answer| (answer.is_ok(), answer.ok().flatten().unwrap_or_default()))
        .unzip();
    let models = models(bench)?;

    let mut results = vec![Similarity::default(); submissions.len()];
    for ((&(position, files), closest), lexed) in
        accepted.iter().zip(rank(&prints, &handed_out)).zip(lexed)
    {
        let structure = match models.is_empty() {
            true => Ok(None),
            false => ask_about(bench, files, |program| Request::Structure {
                program,
                models: models.clone(),
            })?,
        };
        let named = |(other, score): (usize, f64)| Match {
            submission: submissions[accepted[other].0].id.clone(),
            score,
        };
        results[position] = Similarity {
            status: if lexed && structure.is_ok() {
                SimilarityStatus::Ran
            } else {
                SimilarityStatus::InternalError
            },
            structure: structure.unwrap_or_default(),
            matches: closest.into_iter().map(named).collect(),
        };
    }
    Ok(Outcome::Similarity(results))
}

/// The graphs of the reference and the alternatives. There are none without a reference.
fn models(bench: &Workbench) -> Result<Vec<Graph>, JobError> {
    let assignment = &bench.assignment;
    if assignment.reference.is_empty() {
        return Ok(Vec::new());
    }
    let alternatives = assignment
        .alternatives
        .iter()
        .filter(|(path, _)| is_source(path));
    let alternatives = alternatives.map(|(path, &digest)| Files::from([(path.clone(), digest)]));
    let mut models = Vec::new();
    for files in [assignment.reference.clone()]
        .into_iter()
        .chain(alternatives)
    {
        let graph: Option<Graph> =
            ask_about(bench, &files, Request::Graph)?.map_err(JobError::internal)?;
        models.extend(graph.filter(|graph| !graph.is_empty()));
    }
    Ok(models)
}

fn ask_about<T: DeserializeOwned>(
    bench: &Workbench,
    files: &Files,
    request: impl FnOnce(Authored) -> Request,
) -> Result<Answer<T>, JobError> {
    let Ok(units) = bench.units(files)? else {
        return Ok(Ok(None));
    };
    let program = bench.authored(units);
    Ok(bench
        .ask(&request(program), CPU, CHILD_MEMORY_MIB)?
        .or_else(blame))
}

fn blame<T>(died: Died) -> Answer<T> {
    match died {
        Died::Timeout | Died::Memory => Ok(None),
        Died::Crashed(message) => Err(message),
    }
}

fn fingerprints<'a>(
    bench: &Workbench,
    all: impl IntoIterator<Item = &'a Files>,
) -> Result<Vec<Answer<Fingerprints>>, JobError> {
    let (mut answers, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
    for files in all {
        let texts = files
            .values()
            .map(|&digest| Ok(bench.blobs.get(digest)?.to_vec()))
            .collect::<Result<Vec<_>, JobError>>()?;
        bytes += texts.iter().map(Vec::len).sum::<usize>();
        batch.push(texts);
        if bytes >= BATCH_BYTES {
            answers.extend(lex(bench, &std::mem::take(&mut batch))?);
            bytes = 0;
        }
    }
    answers.extend(lex(bench, &batch)?);
    Ok(answers)
}

/// A batch that kills its child is halved, until only the submission that does so goes without.
fn lex(bench: &Workbench, batch: &[Vec<Vec<u8>>]) -> Result<Vec<Answer<Fingerprints>>, JobError> {
    match bench.ask::<Vec<Fingerprints>>(
        &Request::Fingerprints(batch.to_vec()),
        CPU,
        CHILD_MEMORY_MIB,
    )? {
        Ok(prints) if prints.len() == batch.len() => {
            Ok(prints.into_iter().map(|prints| Ok(Some(prints))).collect())
        }
        Ok(_) => Err(JobError::internal(
            "the analysis left out a submission's fingerprints",
        )),
        Err(died) if batch.len() <= 1 => Ok(vec![blame(died); batch.len()]),
        Err(_) => {
            let (first, second) = batch.split_at(batch.len() / 2);
            Ok([lex(bench, first)?, lex(bench, second)?].concat())
        }
    }
}
