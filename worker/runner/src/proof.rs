//! The `proof` job: refute if a run can, and otherwise prove.

use std::collections::BTreeMap;

use proofmark_model::verdict::{Proof, Proofs, Refutation, Screening};
use proofmark_model::{Input, InputSource, Method, Obstacle};
use proofmark_plan::{Artifacts, Subject};
use proofmark_search::request::{Prove, Refute};
use proofmark_search::{AnalysisInput, ProofOutcome};

use crate::analysis_input::Known;
use crate::error::unless_missing;
use crate::largest::equivalence::conclude;
use crate::property::Judge;
use crate::screen::{self, Screened};
use crate::{Binary, JobContext, JobError, Prepared, Search, Trial, earlier, shape};

fn unknown(obstacle: Obstacle, cause: impl Into<String>) -> ProofOutcome {
    ProofOutcome {
        proof: Proof::unknown(obstacle, cause),
        ..ProofOutcome::default()
    }
}

pub(crate) fn run(
    context: &JobContext,
    subject: &Subject,
    methods: &[Method],
    artifacts: &Artifacts,
) -> Result<Proofs, JobError> {
    if context.assignment.has_only_unit_tests() {
        return Ok(Proofs {
            proof: Proof::unknown(
                Obstacle::OnlyUnitTests,
                "the assignment has only unit tests, which say nothing of other inputs",
            ),
            ..Proofs::default()
        });
    }
    let settings = &context.assignment.settings;
    let (judge, mut properties) = (Judge::new(context, &subject.files), BTreeMap::new());
    if !settings.properties.is_empty() {
        for property in &Prepared::load(context.blobs, subject.prepared)?.properties {
            properties.insert(property.name().into(), judge.decide(property, methods)?);
        }
    }
    let (proof, screening) = equivalence(context, subject, methods, artifacts, &[])?;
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
    artifacts: &Artifacts,
    first: &[Trial],
) -> Result<(Proof, Screening), JobError> {
    let (files, prepared) = (
        &subject.files,
        Prepared::load(context.blobs, subject.prepared)?,
    );
    let (tests, generated) = (prepared.tests(context)?, prepared.pool(context)?);
    let load = |digest| unless_missing(context.blobs.get_json(digest).map_err(JobError::from));
    let screened: Screened = match artifacts.screened.map(load).transpose()?.flatten() {
        Some(screened) => screened,
        None => Screened::run(context, files, [&tests, &generated])?,
    };
    let faulty = |fault| {
        Ok((
            Proof::Refuted(Refutation::from(fault)),
            Screening::Inconclusive,
        ))
    };
    if let Some(fault) = &screened.fault {
        return faulty(fault);
    }

    let mut pool = [first, &generated].concat();
    let mut analysis_input = context.analysis_input(files, &tests, &pool)?;
    let (sequences, kept_state) = earlier::add_trials(context, &mut analysis_input, &mut pool)?;
    let further = [first, &sequences].concat();
    if let Some(fault) = &screen::first_fault(context, files, analysis_input.clone(), &further)? {
        return faulty(fault);
    }

    let (binary, settled) = (context.binary(files)?, screened.settled(&generated));
    let unsettled = pool.iter().filter(|trial| !settled.contains(trial));
    let native = tests.iter().skip(artifacts.passed_tests).chain(unsettled);
    let native = Vec::from_iter(native.cloned());
    let mut screening = Screening::Inconclusive;
    let proof = match context.refute(&prepared, &binary, &native)? {
        Search::Refuted(refutation) => Proof::Refuted(*refutation),
        // A program that is slow on the generated inputs may exceed a limit on the largest.
        Search::Inconclusive((obstacle, cause)) => {
            conclude(context, &prepared, &binary, Proof::unknown(obstacle, cause))?.0
        }
        Search::Passed => {
            let attempted = search(context, analysis_input, methods)?;
            let known = [&tests[..], &pool];
            let mut proof = replay(context, &prepared, &binary, attempted, known, &native)?;
            if !matches!(proof, Proof::Refuted(_)) {
                (proof, screening) = conclude(context, &prepared, &binary, proof)?;
            }
            shortfall(context, &proof).map_or(proof, |bound| {
                Proof::bounded(Obstacle::UndescribedInputs, bound)
            })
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

/// Runs the proof search on a program that passes every trial. Once a difference is excused, it looks only for an
/// unexcused one and, if that difference is rounding, for a proof in exact arithmetic.
fn search(
    context: &JobContext,
    analysis_input: Known<AnalysisInput>,
    methods: &[Method],
) -> Result<ProofOutcome, JobError> {
    let (seconds, methods) = (context.assignment.settings.budget.proof, methods.to_vec());
    let panel = context.excuses.panel.get();
    let may_prove = panel.is_none() && context.excuses.seen.borrow().allows_proof();
    let attempted = match analysis_input {
        _ if context.grammar()?.is_none() && context.contract().is_none() => {
            return Ok(unknown(
                Obstacle::NoGrammar,
                "the assignment has no input.ctd to say which inputs are valid",
            ));
        }
        Err(cause) => return Ok(unknown(Obstacle::Unmodelled, cause)),
        Ok(analysis_input) if may_prove => context.analyse(
            Prove {
                analysis_input,
                methods,
            },
            seconds,
        )?,
        Ok(analysis_input) => {
            let classmates = panel.map(|panel| panel.classmates(context)).transpose()?;
            let classmates = classmates.unwrap_or_default();
            let is_only_rounding =
                panel.is_none() && context.excuses.seen.borrow().allows_exact_proof();
            context.analyse(
                Refute {
                    analysis_input,
                    methods,
                    classmates,
                    is_only_rounding,
                },
                seconds,
            )?
        }
    };
    Ok(attempted.unwrap_or_else(|cause| unknown(Obstacle::Budget, cause)))
}

/// Replays the search's candidate counterexamples, and returns its verdict if none refutes. The real binary has already
/// been run on `native`.
fn replay(
    context: &JobContext,
    prepared: &Prepared,
    binary: &Binary,
    attempted: ProofOutcome,
    [tests, pool]: [&[Trial]; 2],
    native: &[Trial],
) -> Result<Proof, JobError> {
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
    let is_new = |input: &&Input| {
        let mut generated = native.iter().filter(|trial| trial.test.is_none());
        generated.all(|trial| trial.input != **input)
    };
    for input in attempted.every_input.iter().filter(is_new) {
        if let Some(refutation) = context.replay_admitted(prepared, binary, input)? {
            return Ok(Proof::Refuted(refutation));
        }
    }
    // The analysis cannot run the teacher's checker, so it reports any other right answer as a difference.
    if context.assignment.checker.is_some() && !attempted.suspects.is_empty() {
        return Ok(Proof::bounded(
            Obstacle::Checker,
            "the checker accepts its output on the tests and the generated inputs",
        ));
    }
    Ok(attempted.proof)
}

/// The bound to report in place of `proved`, if a test passes arguments or a file that no grammar describes.
pub(crate) fn shortfall(context: &JobContext, proof: &Proof) -> Option<String> {
    let is_proved = matches!(proof, Proof::Proved { .. });
    let others = match context
        .assignment
        .first_undescribed()
        .filter(|_| is_proved)?
        .1
    {
        InputSource::File(_) => "files",
        _ => "arguments",
    };
    Some(format!(
        "no difference on the tests, nor on any input that the grammars admit; the tests pass {others} that no \
         grammar of the teacher's describes"
    ))
}
