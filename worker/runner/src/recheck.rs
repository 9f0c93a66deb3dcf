//! Confirms stored verdicts with no search: the checker checks each certificate, and each witness is run again.
//!
//! A witness goes through the same code as an input that a search has just found, so the same rules decide whether it
//! counts.

use std::cell::OnceCell;

use proofmark_model::verdict::{Finding, FindingKind, Proof, Proofs, Reason, Refutation};
use proofmark_model::{Digest, Files, Input, InputSource};
use proofmark_plan::{Job, Outcome, Settled, Subject, digest_of};
use proofmark_search::request::{Admits, Breach, CheckProof, Faults};
use proofmark_search::{AnalysisInput, Confirmed, Goal, Questions, Request};

use crate::analysis_input::Known;
use crate::check::{leaks, races};
use crate::job_context::once;
use crate::prepared::Property;
use crate::property::Judge;
use crate::sanitize::{self, Enough};
use crate::unit::{self, Suite};
use crate::{Binary, JobContext, JobError, Prepared, Trial, Variant, proof, shape};

/// A recheck gets this multiple of the assignment's budget. The original check fitted within the budget, but the
/// solver's effort depends on what the process has asked before.
const BUDGET_FACTOR: f64 = 4.0;

/// There is only one trial, so this only has to leave room for all of its faults.
const EVERY_FAULT: Enough = Enough {
    findings: 100,
    timeouts: 1,
};

/// Whether a race shows depends on the schedule, so one search that misses it does not refute it.
const RACE_SEARCHES: usize = 4;

const NOT_ADMITTED: &str = "the assignment does not admit the witness";

/// Which of a row's verdicts is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'p> {
    Proof,
    Property(&'p str),
    Shape,
}

impl<'p> Part<'p> {
    /// Pairs each verdict with its part.
    pub fn each(
        proof: &'p Proof,
        properties: impl IntoIterator<Item = (&'p String, &'p Proof)>,
        shape: &'p Proof,
    ) -> impl Iterator<Item = (Self, &'p Proof)> {
        let properties = (properties.into_iter()).map(|(name, it)| (Self::Property(name), it));
        [(Self::Proof, proof)]
            .into_iter()
            .chain(properties)
            .chain([(Self::Shape, shape)])
    }
}

/// Why a verdict is not confirmed.
#[derive(Debug, thiserror::Error)]
pub enum Unconfirmed {
    #[error("{0}")]
    Fails(String),
    #[error("it could not be checked: {0}")]
    Error(#[from] JobError),
}

impl From<String> for Unconfirmed {
    fn from(reason: String) -> Self {
        Self::Fails(reason)
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), Unconfirmed> {
    (holds.then_some(())).ok_or_else(|| otherwise.to_owned().into())
}

/// Confirms the verdicts on one submission.
pub struct Rechecker<'b> {
    context: &'b JobContext<'b>,
    files: &'b Files,
    prepared: Prepared,
    tests: Vec<Trial>,
    analysis_input: Known<AnalysisInput>,
    binary: OnceCell<Binary>,
}

impl<'b> Rechecker<'b> {
    /// `context` must have loaded the subject's `Prepared` with `adopt`.
    pub fn new(context: &'b JobContext<'b>, subject: &'b Subject) -> Result<Self, JobError> {
        let prepared = Prepared::load(context.blobs, subject.prepared)?;
        let tests = prepared.tests(context)?;
        let analysis_input =
            context
                .analysis_input(&subject.files, &tests, &[])?
                .map(|mut analysis_input| {
                    let budget = &mut analysis_input.settings.budget;
                    budget.proof = BUDGET_FACTOR * budget.proof.max(budget.check);
                    analysis_input
                });
        Ok(Self {
            context,
            files: &subject.files,
            prepared,
            tests,
            analysis_input,
            binary: OnceCell::new(),
        })
    }

    /// Checks a `proved`, and returns the solver's questions if it `records_questions`. A chain goes through one of
    /// the teacher's alternatives, or through the submission that `classmate` finds by its digest.
    pub fn proof(
        &self,
        part: Part,
        proof: &Proof,
        classmate: &dyn Fn(Digest) -> Option<Files>,
        records_questions: bool,
    ) -> Result<Questions, Unconfirmed> {
        let (context, stone) = (self.context, self.stone(proof, classmate)?);
        let units = stone.as_ref().map(|files| context.units(files));
        let units = units.transpose()?.transpose()?;
        let request = |analysis_input| CheckProof {
            analysis_input,
            goal: match part {
                Part::Shape => Goal::Shape,
                Part::Proof | Part::Property(_) => Goal::Behaviour,
            },
            proof: proof.clone(),
            stone: units,
            records_questions,
        };
        let Confirmed {
            questions,
            every_input,
        } = self.ask(part, request)??;
        if let (Part::Proof, Some(bound)) = (part, proof::shortfall(context, proof)) {
            return Err(format!("the certificate shows only this: {bound}").into());
        }
        if !every_input.is_empty() {
            let files = stone.as_ref().unwrap_or(self.files);
            require(
                self.passes_natively(part, files, &every_input)?,
                "the real program fails on an input that the proof has run",
            )?;
        }
        Ok(questions)
    }

    fn stone(
        &self,
        proof: &Proof,
        classmate: &dyn Fn(Digest) -> Option<Files>,
    ) -> Result<Option<Files>, String> {
        let Proof::Proved {
            through: Some(through),
            ..
        } = proof
        else {
            return Ok(None);
        };
        let mut alternatives = self.context.alternatives().map(|(_, files)| files);
        let found = alternatives.find(|files| digest_of(files) == through.stone);
        let gone = "its stepping stone is no longer in the course; grade again with `--refreeze`";
        Ok(Some(
            found.or_else(|| classmate(through.stone)).ok_or(gone)?,
        ))
    }

    fn passes_natively(
        &self,
        part: Part,
        files: &Files,
        inputs: &[Input],
    ) -> Result<bool, Unconfirmed> {
        if let Part::Property(name) = part {
            let judge = Judge::new(self.context, files);
            return Ok(judge.run_natively(self.property(name)?, inputs)? == Ok(None));
        }
        let binary = self.context.binary(files)?;
        for input in inputs {
            if (self
                .context
                .replay_admitted(&self.prepared, &binary, input)?)
            .is_some()
            {
                return Ok(false);
            }
        }
        Ok(self.context.excuses.seen.take().allows_proof())
    }

    /// Confirms that the witness is valid, and that the submission fails on it for the stated reason.
    pub fn refutation(&self, part: Part, refutation: &Refutation) -> Result<(), Unconfirmed> {
        let Refutation {
            reason, witness, ..
        } = refutation;
        let fails = match part {
            _ if witness.unit_test_name().is_some() => self.fails_unit_test(witness, *reason)?,
            Part::Proof => self.fails(refutation)?,
            Part::Property(name) => {
                let input = witness.clone();
                let is_admitted = self.ask(part, |analysis_input| Admits {
                    analysis_input,
                    input,
                })??;
                require(is_admitted, "the property does not admit the witness")?;
                let faults = match reason {
                    Reason::UndefinedBehaviour | Reason::Crash => self.interpret(part, witness)?,
                    Reason::WrongOutput | Reason::Timeout => Vec::new(),
                };
                faults.iter().any(|it| refutes_for(it, *reason)) || {
                    let (judge, inputs) = (Judge::new(self.context, self.files), [witness.clone()]);
                    let found = judge.run_natively(self.property(name)?, &inputs)??;
                    found.is_some_and(|found| found.reason == *reason)
                }
            }
            // Any failure but a wrong result refutes the shape too.
            Part::Shape => {
                self.breaks_shape(refutation)?
                    || *reason != Reason::WrongOutput && self.fails(refutation)?
            }
        };
        require(
            fails,
            "the submission does not fail in that way on the witness",
        )
    }

    /// Confirms that the witness is valid, and that it shows a fault of this kind on this line.
    pub fn finding(&self, finding: &Finding) -> Result<(), Unconfirmed> {
        let trial = match self.test_with(&finding.witness, &finding.test) {
            _ if finding.witness.unit_test_name().is_some() => self.unit_test(&finding.witness)?.1,
            Some(test) => test.clone(),
            None => self.generated(&finding.witness)?,
        };
        let place = |it: &Finding| (it.kind, it.file.clone(), it.line);
        require(
            self.shows(&trial, |found| place(found) == place(finding))?,
            "the submission does not show that fault on the witness",
        )
    }

    fn fails(&self, refutation: &Refutation) -> Result<bool, Unconfirmed> {
        let (context, reason, witness) = (self.context, refutation.reason, &refutation.witness);
        let test = self.test_with(witness, &refutation.test);
        require(test.is_some() || self.admits(witness)?, NOT_ADMITTED)?;
        if reason != Reason::UndefinedBehaviour {
            let seen = match test {
                Some(test) => {
                    (context.attempt(self.binary()?, test, context.limits(Variant::Plain))?)
                        .map(|failure| failure.reason())
                }
                None => (context.replay_admitted(&self.prepared, self.binary()?, witness)?)
                    .map(|found| found.reason),
            };
            // A failed assertion is a crash that is found as a fault.
            if seen == Some(reason) || reason != Reason::Crash {
                return Ok(seen == Some(reason));
            }
        }
        let trial = test.cloned().map_or_else(|| self.generated(witness), Ok)?;
        self.shows(&trial, |found| refutes_for(found, reason))
    }

    /// The suite, and the trial of the unit test that this witness names.
    fn unit_test(&self, witness: &Input) -> Result<(&Suite, Trial), Unconfirmed> {
        let name = witness.unit_test_name().unwrap_or_default();
        let suite = self.prepared.unit.as_ref().filter(|suite| suite.has(name));
        let suite = suite.ok_or_else(|| NOT_ADMITTED.to_owned())?;
        Ok((suite, suite.trial(name)))
    }

    fn fails_unit_test(&self, witness: &Input, reason: Reason) -> Result<bool, Unconfirmed> {
        let (suite, trial) = self.unit_test(witness)?;
        let (verdicts, _) = suite.run_submission(self.context, self.files)?;
        let failure = verdicts
            .into_iter()
            .find(|it| Some(&it.0) == trial.test.as_ref());
        Ok(failure
            .and_then(|it| it.1)
            .is_some_and(|it| it.reason() == reason)
            || self.shows(&trial, |found| refutes_for(found, reason))?)
    }

    fn breaks_shape(&self, refutation: &Refutation) -> Result<bool, Unconfirmed> {
        let witness = &refutation.witness;
        let is_test = self.test_with(witness, &refutation.test).is_some();
        require(is_test || self.admits(witness)?, NOT_ADMITTED)?;
        let input = witness.clone();
        let breach = self.ask(Part::Shape, |analysis_input| Breach {
            analysis_input,
            input,
        })?;
        Ok(match breach.unwrap_or_default() {
            Some(breach) if breach.refutation.reason == refutation.reason => {
                shape::is_real(self.context, self.binary()?, &breach)?
            }
            _ => false,
        })
    }

    /// Whether the interpreter, or else a native run, shows a `wanted` fault that counts against the submission.
    fn shows(&self, trial: &Trial, wanted: impl Fn(&Finding) -> bool) -> Result<bool, Unconfirmed> {
        if trial.input.unit_test_name().is_some() {
            let (suite, _) = self.unit_test(&trial.input)?;
            return Ok(unit::findings(self.context, suite, self.files, trial)?
                .iter()
                .any(wanted));
        }
        for found in self.interpret(Part::Proof, &trial.input)? {
            if wanted(&found) && self.context.upholds(&found, [&self.tests, &[]])? {
                return Ok(true);
            }
        }
        for _ in 0..RACE_SEARCHES {
            let races = races::search(self.context, self.files, &[trial])?;
            if races.findings.iter().any(&wanted) {
                return Ok(true);
            }
        }
        let sanitized = sanitize::search(self.context, self.files, &[trial], EVERY_FAULT)?;
        if !sanitized.findings.is_empty() {
            return Ok(sanitized.findings.iter().any(wanted));
        }
        let leaks = leaks::search(self.context, self.files, &[trial], |_| Ok(true))?;
        Ok(leaks.findings.iter().any(wanted))
    }

    /// The faults that the interpreter shows. It shows none in a program that it cannot run.
    fn interpret(&self, part: Part, input: &Input) -> Result<Vec<Finding>, JobError> {
        let input = input.clone();
        Ok(self
            .ask(part, |analysis_input| Faults {
                analysis_input,
                input,
            })?
            .unwrap_or_default())
    }

    /// Whether the input is admitted. One with earlier calls is admitted only if they do not change the reference's
    /// result.
    fn admits(&self, input: &Input) -> Result<bool, JobError> {
        let is_admitted = self.context.admits(input)?;
        match input {
            Input::Call(args) if is_admitted && !args.earlier.is_empty() => {
                let mut alone = args.clone();
                alone.earlier.clear();
                let expected = |input: &Input| {
                    let trial = self.context.expect(input);
                    trial.map(|it| it.map(|it| it.expected))
                };
                Ok(expected(input)? == expected(&Input::Call(alone))?)
            }
            _ => Ok(is_admitted),
        }
    }

    /// The teacher's test with this input. Two tests may have the same, so the named one goes first.
    fn test_with(&self, input: &Input, name: &Option<String>) -> Option<&Trial> {
        let tests = self.tests.iter().filter(|test| test.input == *input);
        tests.min_by_key(|test| test.test != *name)
    }

    /// The trial for a valid input that is not a test. Without `args.ctd`, `check` tries any command line with
    /// the other parts of a valid input.
    fn generated(&self, input: &Input) -> Result<Trial, Unconfirmed> {
        let is_open =
            !(self.context.assignment.other_grammars).contains_key(&InputSource::Arguments);
        let mut is_admitted = self.admits(input)?;
        if is_open && matches!(input, Input::Program { .. }) {
            let lines = self.tests.iter().map(|test| test.input.argv());
            for argv in lines.chain([&[][..]]) {
                let usual = input.clone().with_argv(argv.to_vec());
                is_admitted = is_admitted
                    || self.test_with(&usual, &None).is_some()
                    || self.admits(&usual)?;
            }
        }
        require(is_admitted, NOT_ADMITTED)?;
        let invalid = "the witness is not a valid input, since the reference fails on it";
        Ok((self.context.expect(input)?).map_err(|_| invalid.to_owned())?)
    }

    fn binary(&self) -> Result<&Binary, JobError> {
        once(&self.binary, || self.context.binary(self.files))
    }

    fn property(&self, name: &str) -> Result<&Property, String> {
        let mut properties = self.prepared.properties.iter();
        (properties.find(|property| property.name() == name))
            .ok_or_else(|| "the assignment has no such property".into())
    }

    fn analysis_input_for(&self, part: Part) -> Known<AnalysisInput> {
        let mut analysis_input = self.analysis_input.clone()?;
        if let Part::Property(name) = part {
            analysis_input.contract = Some(self.property(name)?.contract.clone());
            (analysis_input.tests, analysis_input.test_names) = Default::default();
        }
        Ok(analysis_input)
    }

    fn ask<T, R: Request<Reply = Known<T>>>(
        &self,
        part: Part,
        request: impl FnOnce(AnalysisInput) -> R,
    ) -> Result<Known<T>, JobError> {
        let analysis_input = match self.analysis_input_for(part) {
            Ok(analysis_input) => analysis_input,
            Err(cause) => return Ok(Err(cause)),
        };
        let seconds = analysis_input.settings.budget.proof;
        let reply = self.context.analyse(request(analysis_input), seconds)?;
        Ok(reply.flatten())
    }
}

fn refutes_for(finding: &Finding, reason: Reason) -> bool {
    finding.kind != FindingKind::MemoryLeak && Refutation::from(finding).reason == reason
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
        if !context.admits(&test.input)? {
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
        && proofs_hold(context, subject, &proofs)?;
    Ok(stands.then_some(proofs))
}

/// Whether each `proved` among the results of an earlier `proof` job holds. One that cannot be checked does not.
fn proofs_hold(context: &JobContext, subject: &Subject, proofs: &Proofs) -> Result<bool, JobError> {
    let parts = Part::each(&proofs.proof, &proofs.properties, &proofs.shape);
    let proved = Vec::from_iter(parts.filter(|(_, it)| matches!(it, Proof::Proved { .. })));
    if proved.is_empty() {
        return Ok(true);
    }
    let rechecker = Rechecker::new(context, subject)?;
    let holds = |(part, proof)| rechecker.proof(part, proof, &|_| None, false).is_ok();
    Ok(proved.into_iter().all(holds))
}

impl crate::Runner {
    /// Whether the proofs in an outcome from outside the cache hold, so that it can be reused for this job.
    pub fn accepts_proofs(
        &self,
        job: &Job,
        outcome: &Outcome,
        blobs: &dyn proofmark_model::Blobs,
    ) -> Result<bool, JobError> {
        match (job, outcome) {
            (Job::Proof { subject, .. }, Outcome::Proof(proofs)) => {
                let context = JobContext::new(self, blobs, subject.assignment)?;
                context.adopt(subject.prepared)?;
                proofs_hold(&context, subject, proofs)
            }
            // Only the job itself has the stepping stones, so a proof through one is not reused.
            (_, Outcome::Second(revision)) => {
                Ok(!matches!(revision.proof, Some(Proof::Proved { .. })))
            }
            _ => Ok(job.fits(outcome)),
        }
    }
}
