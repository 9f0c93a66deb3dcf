//! The `proof` job: refute if a run can, and otherwise prove.

use std::collections::BTreeMap;

use proofmark_analysis::{AnalysisInput, ProofOutcome, Request};
use proofmark_model::verdict::{Proof, Proofs, Refutation, Screening};
use proofmark_model::{Digest, Input, Method};
use proofmark_plan::{Settled, Subject};

use crate::brief::Known;
use crate::largest::equivalence::conclude;
use crate::property::Judge;
use crate::screen::{self, Screened};
use crate::{Binary, JobError, Prepared, Trial, Workbench, earlier, recheck, shape};

fn unknown(cause: impl Into<String>) -> Proof {
    let cause = cause.into();
    Proof::Unknown { cause }
}

/// Reuses proofs that were made under other tests, if they cover the present ones. They come from whoever made the
/// plan, so they count only if they prove all that the assignment asks for, and the checker accepts each again.
pub(crate) fn settled(
    bench: &Workbench,
    subject: &Subject,
    digest: Digest,
) -> Result<Option<Proofs>, JobError> {
    let Settled { toolchain, proofs } = bench.blobs.get_json(digest)?;
    for test in Prepared::load(bench.blobs, subject.prepared)?.tests(bench)? {
        if !test.files.is_empty() || !bench.admits(&test.input)? {
            return Ok(None);
        }
    }
    let settings = &bench.assignment.settings;
    let is_proved = |proof: &Proof| matches!(proof, Proof::Proved { .. });
    let has_property = |name| proofs.properties.get(name).is_some_and(is_proved);
    let is_complete = is_proved(&proofs.proof)
        && proofs.properties.len() == settings.properties.len()
        && settings.properties.iter().all(|it| has_property(&it.name))
        && match settings.shape {
            Some(_) => is_proved(&proofs.shape),
            None => proofs.shape == Proof::Skipped,
        };
    let stands = is_complete
        && toolchain == bench.runner.toolchain()
        && recheck::proofs_hold(bench, subject, &proofs)?;
    Ok(stands.then_some(proofs))
}

pub(crate) fn run(
    bench: &Workbench,
    subject: &Subject,
    methods: &[Method],
) -> Result<Proofs, JobError> {
    let settings = &bench.assignment.settings;
    let (judge, mut properties) = (Judge::new(bench, &subject.files), BTreeMap::new());
    if !settings.properties.is_empty() {
        for property in &Prepared::load(bench.blobs, subject.prepared)?.properties {
            properties.insert(property.name().into(), judge.decide(property, methods)?);
        }
    }
    let (proof, screening) = equivalence(bench, subject, methods, &[])?;
    Ok(Proofs {
        proof,
        properties,
        shape: match settings.shape {
            Some(_) => shape::decide(bench, subject, methods)?,
            None => Proof::Skipped,
        },
        screening,
    })
}

/// Decides whether the submission is equivalent to the reference. The trials in `first` are tried before the generated
/// inputs.
pub(crate) fn equivalence(
    bench: &Workbench,
    subject: &Subject,
    methods: &[Method],
    first: &[Trial],
) -> Result<(Proof, Screening), JobError> {
    let prepared = Prepared::load(bench.blobs, subject.prepared)?;
    let (tests, mut pool) = (
        prepared.tests(bench)?,
        [first, &prepared.pool(bench)?].concat(),
    );
    let mut brief = bench.brief(&subject.files, &tests, &pool)?;
    let kept_state = earlier::add_trials(bench, &mut brief, &mut pool)?;
    let mut screening = Screening::Inconclusive;
    let proof = match screen::run(bench, &subject.files, &prepared, brief, [&tests, &pool])? {
        Screened::Faulty(fault) => Proof::Refuted(Refutation::from(&fault)),
        Screened::Wrong(refutation) => Proof::Refuted(refutation),
        // A program that is slow on the generated inputs may exceed a limit on the largest.
        Screened::Inconclusive(cause) => {
            let binary = bench.rebuild(&subject.files)?;
            conclude(bench, &prepared, &binary, unknown(cause))?.0
        }
        Screened::Passed { brief, binary } => {
            let mut proof = search(bench, &prepared, brief, &binary, [&tests, &pool], methods)?;
            if !matches!(proof, Proof::Refuted(_)) {
                (proof, screening) = conclude(bench, &prepared, &binary, proof)?;
            }
            shortfall(&proof, &tests).map_or(proof, Proof::bounded)
        }
    };
    let (excused, has_passed) = (bench.excuses.seen.take(), screening == Screening::Complete);
    if !excused.allows_proof() {
        screening = Screening::Inconclusive;
    }
    Ok((
        excused.qualify(earlier::qualify(proof, kept_state), has_passed),
        screening,
    ))
}

/// Runs the proof search on a program that passes every trial, and replays its candidate counterexamples.
fn search(
    bench: &Workbench,
    prepared: &Prepared,
    brief: Known<Box<AnalysisInput>>,
    binary: &Binary,
    [tests, pool]: [&[Trial]; 2],
    methods: &[Method],
) -> Result<Proof, JobError> {
    if bench.grammar_text().is_none() && bench.contract().is_none() {
        return Ok(unknown(
            "the assignment has no input.ctd to say which inputs are valid",
        ));
    }
    let seconds = bench.assignment.settings.budget.proof;
    let attempted: Known<ProofOutcome> = match brief {
        Ok(brief) => bench.analyse(&request(bench, brief, methods)?, seconds)?,
        Err(cause) => Err(cause),
    };
    let attempted = attempted.unwrap_or_else(|cause| ProofOutcome {
        proof: unknown(cause),
        ..ProofOutcome::default()
    });
    if let Some(fault) = &attempted.fault
        && bench.upholds(fault, [tests, pool])?
    {
        return Ok(Proof::Refuted(Refutation::from(fault)));
    }
    for suspect in &attempted.suspects {
        if let Some(refutation) = bench.replay(prepared, binary, suspect)? {
            return Ok(Proof::Refuted(refutation));
        }
    }
    let is_new = |input: &&Input| pool.iter().all(|trial| trial.input != **input);
    for input in attempted.every_input.iter().filter(is_new) {
        if let Some(refutation) = bench.replay_admitted(prepared, binary, input)? {
            return Ok(Proof::Refuted(refutation));
        }
    }
    // The analysis cannot run the teacher's checker, so it reports any other right answer as a difference.
    if bench.assignment.checker.is_some() && !attempted.suspects.is_empty() {
        return Ok(Proof::bounded(
            "the checker accepts its output on the tests and the generated inputs",
        ));
    }
    Ok(attempted.proof)
}

/// Chooses the request. Once a difference is excused no proof is possible, so the analysis looks only for an unexcused
/// one.
fn request(
    bench: &Workbench,
    brief: Box<AnalysisInput>,
    methods: &[Method],
) -> Result<Request, JobError> {
    let classmates = bench
        .excuses
        .panel
        .get()
        .map(|panel| panel.classmates(bench))
        .transpose()?;
    Ok(match classmates {
        None if bench.excuses.seen.borrow().allows_proof() => {
            Request::Prove(brief, methods.to_vec())
        }
        _ => Request::Refute(brief, methods.to_vec(), classmates.unwrap_or_default()),
    })
}

/// The bound to report in place of `proved`, if the proof does not cover tests with arguments or files.
pub(crate) fn shortfall(proof: &Proof, tests: &[Trial]) -> Option<&'static str> {
    let needs_more = |test: &Trial| {
        !test.files.is_empty()
            || matches!(&test.input, Input::Program { argv, .. } if !argv.is_empty())
    };
    match proof {
        Proof::Proved { .. } if tests.iter().any(needs_more) => {
            Some("no difference on the tests, nor on any valid input without arguments and files")
        }
        _ => None,
    }
}
