//! The `proof` job: refute if a run can, and otherwise prove.

use std::collections::BTreeMap;

use proofmark_model::verdict::{Proof, Proofs, Refutation, Screening};
use proofmark_model::{Digest, Input, Method};
use proofmark_plan::{Settled, Subject};
use proofmark_search::{AnalysisInput, ProofOutcome, Request};

use crate::analysis_input::Known;
use crate::largest::equivalence::conclude;
use crate::property::Judge;
use crate::screen::{self, Screened};
use crate::{Binary, JobContext, JobError, Prepared, Trial, earlier, recheck, shape};

fn unknown(cause: impl Into<String>) -> Proof {
    let cause = cause.into();
    Proof::Unknown { cause }
}

/// Reuses proofs that were made under other tests, if they cover the present ones. They come from whoever made the
/// plan, so they count only if they prove all that the assignment asks for, and the checker accepts each again.
pub(crate) fn settled(
    context: &JobContext,
    subject: &Subject,
    digest: Digest,
) -> Result<Option<Proofs>, JobError> {
    let Settled { toolchain, proofs } = context.blobs.get_json(digest)?;
    for test in Prepared::load(context.blobs, subject.prepared)?.tests(context)? {
        if !test.files.is_empty() || !context.admits(&test.input)? {
            return Ok(None);
        }
    }
    let settings = &context.assignment.settings;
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
        && toolchain == context.runner.toolchain()
        && recheck::proofs_hold(context, subject, &proofs)?;
    Ok(stands.then_some(proofs))
}

pub(crate) fn run(
    context: &JobContext,
    subject: &Subject,
    methods: &[Method],
) -> Result<Proofs, JobError> {
    let settings = &context.assignment.settings;
    let (judge, mut properties) = (Judge::new(context, &subject.files), BTreeMap::new());
    if !settings.properties.is_empty() {
        for property in &Prepared::load(context.blobs, subject.prepared)?.properties {
            properties.insert(property.name().into(), judge.decide(property, methods)?);
        }
    }
    let (proof, screening) = equivalence(context, subject, methods, &[])?;
    Ok(Proofs {
        proof,
        properties,
        shape: match settings.shape {
            Some(_) => shape::decide(context, subject, methods)?,
            None => Proof::Skipped,
        },
        screening,
    })
}

/// Decides whether the submission is equivalent to the reference. The trials in `first` are tried before the generated
/// inputs.
pub(crate) fn equivalence(
    context: &JobContext,
    subject: &Subject,
    methods: &[Method],
    first: &[Trial],
) -> Result<(Proof, Screening), JobError> {
    let prepared = Prepared::load(context.blobs, subject.prepared)?;
    let (tests, mut pool) = (
        prepared.tests(context)?,
        [first, &prepared.pool(context)?].concat(),
    );
    let mut analysis_input = context.analysis_input(&subject.files, &tests, &pool)?;
    let kept_state = earlier::add_trials(context, &mut analysis_input, &mut pool)?;
    let mut screening = Screening::Inconclusive;
    let proof = match screen::run(
        context,
        &subject.files,
        &prepared,
        analysis_input,
        [&tests, &pool],
    )? {
        Screened::Faulty(fault) => Proof::Refuted(Refutation::from(&fault)),
        Screened::Wrong(refutation) => Proof::Refuted(refutation),
        // A program that is slow on the generated inputs may exceed a limit on the largest.
        Screened::Inconclusive(cause) => {
            let binary = context.rebuild(&subject.files)?;
            conclude(context, &prepared, &binary, unknown(cause))?.0
        }
        Screened::Passed {
            analysis_input,
            binary,
        } => {
            let mut proof = search(
                context,
                &prepared,
                analysis_input,
                &binary,
                [&tests, &pool],
                methods,
            )?;
            if !matches!(proof, Proof::Refuted(_)) {
                (proof, screening) = conclude(context, &prepared, &binary, proof)?;
            }
            shortfall(&proof, &tests).map_or(proof, Proof::bounded)
        }
    };
    let (excused, has_passed) = (
        context.excuses.seen.take(),
        screening == Screening::Complete,
    );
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
    context: &JobContext,
    prepared: &Prepared,
    analysis_input: Known<Box<AnalysisInput>>,
    binary: &Binary,
    [tests, pool]: [&[Trial]; 2],
    methods: &[Method],
) -> Result<Proof, JobError> {
    if context.grammar_text().is_none() && context.contract().is_none() {
        return Ok(unknown(
            "the assignment has no input.ctd to say which inputs are valid",
        ));
    }
    let seconds = context.assignment.settings.budget.proof;
    let attempted: Known<ProofOutcome> = match analysis_input {
        Ok(analysis_input) => {
            context.analyse(&request(context, analysis_input, methods)?, seconds)?
        }
        Err(cause) => Err(cause),
    };
    let attempted = attempted.unwrap_or_else(|cause| ProofOutcome {
        proof: unknown(cause),
        ..ProofOutcome::default()
    });
    if let Some(fault) = &attempted.fault
        && context.upholds(fault, [tests, pool])?
    {
        return Ok(Proof::Refuted(Refutation::from(fault)));
    }
    for suspect in &attempted.suspects {
        if let Some(refutation) = context.replay(prepared, binary, suspect)? {
            return Ok(Proof::Refuted(refutation));
        }
    }
    let is_new = |input: &&Input| pool.iter().all(|trial| trial.input != **input);
    for input in attempted.every_input.iter().filter(is_new) {
        if let Some(refutation) = context.replay_admitted(prepared, binary, input)? {
            return Ok(Proof::Refuted(refutation));
        }
    }
    // The analysis cannot run the teacher's checker, so it reports any other right answer as a difference.
    if context.assignment.checker.is_some() && !attempted.suspects.is_empty() {
        return Ok(Proof::bounded(
            "the checker accepts its output on the tests and the generated inputs",
        ));
    }
    Ok(attempted.proof)
}

/// Chooses the request. Once a difference is excused no proof is possible, so the analysis looks only for an unexcused
/// one.
fn request(
    context: &JobContext,
    analysis_input: Box<AnalysisInput>,
    methods: &[Method],
) -> Result<Request, JobError> {
    let classmates = context
        .excuses
        .panel
        .get()
        .map(|panel| panel.classmates(context))
        .transpose()?;
    Ok(match classmates {
        None if context.excuses.seen.borrow().allows_proof() => {
            Request::Prove(analysis_input, methods.to_vec())
        }
        _ => Request::Refute(
            analysis_input,
            methods.to_vec(),
            classmates.unwrap_or_default(),
        ),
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
