//! Makes the pool of a class from its candidates and from `alternatives/`.

use proofmark_model::Files;
use proofmark_model::verdict::{Proof, Through};
use proofmark_plan::{Artifacts, Candidates, Class, Frozen, digest_of};
use proofmark_search::is_transitive;
use proofmark_search::request::ControlFlow;

use super::stone::StoredStone;
use super::{ClassPool, FORMAT, PooledStone};
use crate::{JobContext, JobError, Variant, panel, proof, trial};

/// The most alternatives that are used. Each costs a proof, and all are proved in this one job.
const ALTERNATIVES: usize = 16;

pub(crate) fn run(
    context: &JobContext,
    class: &Class,
    candidates: &Candidates,
) -> Result<Frozen, JobError> {
    let mut witnesses = Vec::new();
    for input in &candidates.witnesses {
        if context.admits(input)? {
            witnesses.extend(context.expect(input)?);
        }
    }
    let (disputes, remarks) =
        panel::find(context, &candidates.questions, &candidates.voters)?.unzip();
    let pool = ClassPool {
        disputes,
        format: FORMAT,
        witnesses: trial::store_trials(context.blobs, witnesses)?,
        stones: stones(context, class, candidates)?,
    };
    let is_empty = pool.witnesses.is_none() && pool.stones.is_empty() && pool.disputes.is_none();
    Ok(Frozen {
        pool: (!is_empty)
            .then(|| context.blobs.put_json(&pool))
            .transpose()?,
        programs: candidates.programs,
        disputes: remarks.unwrap_or_default(),
    })
}

/// Collects the stepping stones, with the teacher's alternatives first.
fn stones(
    context: &JobContext,
    class: &Class,
    candidates: &Candidates,
) -> Result<Vec<PooledStone>, JobError> {
    let mut stones = Vec::new();
    if !is_transitive(&context.assignment.settings.output) {
        return Ok(stones);
    }
    for (name, files) in context.alternatives().take(ALTERNATIVES) {
        if context.build(&files, Variant::Plain)?.is_ok()
            && let (
                Proof::Proved {
                    assumes,
                    certificate,
                    ..
                },
                _,
            ) = proof::equivalence(
                context,
                &class.subject(&files),
                &class.methods,
                &Artifacts::default(),
                &[],
            )?
            && assumes.is_empty()
        {
            add(context, &mut stones, &files, Some(name), certificate)?;
        }
    }
    for (files, certificate) in &candidates.stones {
        add(context, &mut stones, files, None, certificate.clone())?;
    }
    Ok(stones)
}

/// Adds a stone, unless an earlier one has the same graph: a duplicate would use up the attempt of a different stone.
fn add(
    context: &JobContext,
    stones: &mut Vec<PooledStone>,
    files: &Files,
    alternative: Option<&str>,
    certificate: serde_json::Value,
) -> Result<(), JobError> {
    let Ok(units) = context.units(files)? else {
        return Ok(());
    };
    let program = context.authored(units);
    let graph = (context.analyse(ControlFlow { program }, 0.0)?).unwrap_or_default();
    if let Some(graph) = graph.filter(|graph| stones.iter().all(|old| old.graph != *graph)) {
        stones.push(PooledStone {
            name: Through {
                stone: digest_of(files),
                alternative: alternative.map(String::from),
                submission: None,
            },
            graph,
            stone: context.blobs.put_json(&StoredStone {
                files: files.clone(),
                certificate,
            })?,
        });
    }
    Ok(())
}
