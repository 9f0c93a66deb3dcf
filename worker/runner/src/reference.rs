//! Uses the reference as the oracle for a generated input: it decides whether the input is valid, and what the output
//! must be.

use std::sync::Arc;

use proofmark_model::settings::ExitCode;
use proofmark_model::verdict::Reason;
use proofmark_model::{Channel, Input};

use proofmark_sandbox::{Ending, Limits, Run, STDERR_BYTES};

use crate::job_context::once;
use crate::judge::too_many_processes;
use crate::sanitize::{Dependence, Tolerant};
use crate::sanitizer_report::Tolerated;
use crate::{
    Binary, Failure, JobContext, JobError, OtherOutputs, Trial, Variant, diagnostics, driver,
    sanitizer_report,
};

/// Why an input is not valid, although the grammar may admit it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Invalid {
    /// The reference exceeds a limit on it.
    TooDemanding(Reason, String),
    /// The reference is wrong on it.
    Faulty(Reason, String),
}

impl JobContext<'_> {
    /// The reference's binary, which is built on first use. `Prepare` has shown that it builds.
    pub fn reference(&self, variant: Variant) -> Result<&Binary, JobError> {
        let (cell, flags) = match variant {
            Variant::Plain => (&self.plain_reference, &[][..]),
            // gcc defines a left shift of a signed number, so that leaves the input valid.
            Variant::Sanitized => (&self.sanitized_reference, &["-fno-sanitize=shift-base"][..]),
        };
        once(cell, || {
            self.build_once(&self.assignment.reference, variant, flags)?.map_err(|failure| {
                JobError::internal(format!(
                    "the reference does not build here (are gcc's libasan and libubsan installed?):\n{failure}"
                ))
            })
        })
    }

    /// The trial for an input, if the reference ends on it without undefined behaviour.
    pub fn expect(&self, input: &Input) -> Result<Result<Trial, Invalid>, JobError> {
        Ok(
            match self.expect_unconfirmed(input, self.limits(Variant::Plain))? {
                Ok(trial) => self.confirm(&trial)?.map(|()| trial),
                invalid => invalid,
            },
        )
    }

    /// The cheap half of `expect`: what the plain reference prints.
    pub(crate) fn expect_unconfirmed(
        &self,
        input: &Input,
        limits: Limits,
    ) -> Result<Result<Trial, Invalid>, JobError> {
        self.reference_result(Variant::Plain, input, limits)
    }

    /// The other half: the sanitized reference ends cleanly, and agrees with the plain one.
    pub(crate) fn confirm(&self, trial: &Trial) -> Result<Result<(), Invalid>, JobError> {
        let limits = self.limits(Variant::Sanitized);
        let (input, plain) = (&trial.input, &trial.expected);
        let sanitized = match self.reference_result(Variant::Sanitized, input, limits)? {
            Ok(again) => again.expected,
            Err(invalid) => return Ok(Err(invalid)),
        };
        let agrees = |(channel, text): (&Channel, &Arc<[u8]>)| match sanitized.others.get(channel) {
            Some(again) => self.is_same_text(input, channel, text, again),
            // A run past a harmless overflow has the sanitizers' reports there.
            None => *channel == Channel::Stderr,
        };
        let others_agree = plain.others.iter().all(agrees);
        Ok(
            if others_agree && self.accepts(input, &plain.stdout, &sanitized.stdout)? {
                Ok(())
            } else if !others_agree || sanitized.stdout != plain.stdout {
                // The sanitizers miss uninitialized reads, but lay memory out differently.
                Err(Invalid::Faulty(
                    Reason::UndefinedBehaviour,
                    "its output changes from build to build, as with an uninitialized variable"
                        .into(),
                ))
            } else {
                let cause = driver::misfit(input, &plain.stdout);
                let cause = cause.unwrap_or("the checker does not accept its output".into());
                Err(Invalid::Faulty(Reason::WrongOutput, cause))
            },
        )
    }

    /// The reference's run past an overflow and the files that it leaves, if it ends without another fault and nothing uses the value.
    fn past_unused_overflow(
        &self,
        input: &Input,
        limits: Limits,
    ) -> Result<Option<(Run, OtherOutputs)>, JobError> {
        let Ok(tolerant) = Tolerant::build(self, &self.assignment.reference)? else {
            return Ok(None);
        };
        let trial = Trial::generated(input.clone(), []);
        let wrapped = tolerant.run(self, &trial, limits)?;
        if wrapped.has_fault() || !matches!(wrapped.run.ending, Ending::Exited(_)) {
            return Ok(None);
        }
        let was_replaced = wrapped.count(Tolerated::Overflow) > 0;
        let is_unused = match tolerant.dependence(self, &trial, limits, &wrapped)? {
            Dependence::On(_) => false,
            // A value that decides a branch is used even if the result stays the same, which only the interpreter sees.
            Dependence::None if was_replaced => {
                self.interpreted_reference_is_faulty(input)? != Some(true)
            }
            Dependence::None | Dependence::Unknown => {
                self.interpreted_reference_is_faulty(input)? == Some(false)
            }
        };
        Ok(is_unused.then_some((wrapped.run, wrapped.files)))
    }

    fn reference_result(
        &self,
        variant: Variant,
        input: &Input,
        limits: Limits,
    ) -> Result<Result<Trial, Invalid>, JobError> {
        let (mut run, mut others) = self.with_folder(|folder| {
            let run = self.run_in(folder, self.reference(variant)?, input, limits)?;
            let others = match run.ending {
                Ending::Exited(_) => self.other_outputs(input, &run, folder)?,
                _ => OtherOutputs::new(),
            };
            Ok((run, others))
        })?;
        if variant == Variant::Sanitized
            && matches!(run.ending, Ending::Signalled(_))
            && matches!(sanitizer_report::tolerated(&run.stderr)[..], [Some(_)])
        {
            (run, others) = self
                .past_unused_overflow(input, limits)?
                .unwrap_or((run, others));
        }
        let must_be_zero = self.assignment.settings.output.exit_code == ExitCode::Zero;
        Ok(match (Failure::of_ending(&run, limits), run.ending) {
            (Some(failure), _) if failure.passed_a_limit() => {
                Err(Invalid::TooDemanding(failure.reason(), failure.message))
            }
            (Some(failure), _) => Err(match diagnostics::sanitizer_report(&run.stderr) {
                Some(report) => Invalid::Faulty(
                    Reason::UndefinedBehaviour,
                    format!("undefined behaviour ({report})"),
                ),
                None => Invalid::Faulty(Reason::Crash, failure.message),
            }),
            (None, _) if run.refused_process => Err(Invalid::TooDemanding(
                Reason::Crash,
                format!("it {}", too_many_processes(limits)),
            )),
            (None, _) if run.refused_allocation => Err(Invalid::TooDemanding(
                Reason::Crash,
                "an allocation is refused".into(),
            )),
            (None, Ending::Exited(status @ 1..)) if must_be_zero => Err(Invalid::Faulty(
                Reason::WrongOutput,
                format!("it exits with status {status}"),
            )),
            (None, _) if self.result_parts.stderr && run.stderr.len() >= STDERR_BYTES => {
                Err(Invalid::TooDemanding(
                    Reason::WrongOutput,
                    format!(
                        "it prints {} KiB or more to standard error",
                        STDERR_BYTES >> 10
                    ),
                ))
            }
            (None, _) => Ok(Trial::generated(input.clone(), run.stdout).with_others(others)),
        })
    }
}
