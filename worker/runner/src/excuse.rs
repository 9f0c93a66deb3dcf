//! Excuses failures on generated inputs that are not the student's bugs, and so refute nothing.
//!
//! Each check here costs at least one process, so it runs only on a failure that is about to refute.

use proofmark_model::verdict::{CaseStatus, Refutation, Rounding};
use proofmark_model::{Channel, Input, Numbers, Obstacle};
use proofmark_sandbox::{Ending, Limits};
use proofmark_search::request::Explain;
use proofmark_search::{Difference, Origin};

use crate::judge::{DEMANDING, refutation};
use crate::{Binary, Failure, JobContext, JobError, Prepared, Trial, Variant, driver, random};

/// The most that a program may print if `pattern` ignores its prompts. More is treated as an endless loop.
const PROMPT_BYTES: u64 = 128 << 20;

const RANDOM: &str = "the output depends on rand()";

pub(crate) type Failed = (Trial, Failure);

const CROWDED: &str =
    "the program needs more processes and threads than the limit allows on a generated input";

impl JobContext<'_> {
    /// The first of these failures that refutes. Those before it are noted as excused.
    pub(crate) fn first_unexcused(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        failures: Vec<Failed>,
    ) -> Result<Option<Failed>, JobError> {
        let (before, time) = (self.occupied(), &self.excuses.time);
        let found = self.sift(prepared, binary, failures);
        time.set(time.get() + (self.occupied() - before));
        found
    }

    fn sift(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        failures: Vec<Failed>,
    ) -> Result<Option<Failed>, JobError> {
        let mut remaining = Vec::new();
        for (trial, failure) in failures {
            remaining.extend(
                self.beyond_prompts(binary, &trial, failure)?
                    .map(|failure| (trial, failure)),
            );
        }
        let differences = remaining.iter().filter_map(|(trial, failure)| {
            let wrong = failure.output.as_ref().filter(|_| trial.test.is_none())?;
            Some(Difference {
                input: trial.input.clone(),
                channel: wrong.channel.clone(),
                expected: trial.expected.text(&wrong.channel).to_vec(),
                actual: wrong.text.clone(),
            })
        });
        let mut explanations = self.explain(binary, differences.collect())?.into_iter();
        for (trial, failure) in remaining {
            let output = failure.output.as_ref().filter(|_| trial.test.is_none());
            let explanation = output.and_then(|_| explanations.next());
            let seen = || self.excuses.seen.borrow_mut();
            if let Some(origin @ (Origin::Rounding | Origin::TurnedBranch)) = explanation {
                let is_far_off = origin == Origin::TurnedBranch;
                if is_far_off && !std::mem::replace(&mut seen().is_far_off, true) {
                    // This input is the better example, since it is why there is no proof.
                    seen().rounding = None;
                }
                let (expected, actual) = failure.excerpts.unwrap_or_default();
                let witness = trial.input;
                seen().rounding.get_or_insert(Box::new(Rounding {
                    witness,
                    expected,
                    actual,
                }));
            } else if trial.test.is_none()
                && random::decides(self, prepared, binary, &trial, &failure)?
            {
                seen().doubt.get_or_insert((Obstacle::Randomness, RANDOM));
            } else if self.reference_has_ub(&trial)? {
                continue;
            } else if failure.lacked_processes && trial.test.is_none() {
                seen().doubt.get_or_insert((Obstacle::Limits, CROWDED));
            } else if failure.passed_a_limit() && self.is_demanding(&trial, &failure)? {
                seen().doubt.get_or_insert((Obstacle::Limits, DEMANDING));
            } else if explanation == Some(Origin::PerhapsRounding) {
                seen().perhaps_rounding = true;
            } else if let Some((panel, output)) = self.excuses.panel.get().zip(output)
                && panel.agrees(self, &trial, output)?
            {
                seen().disputed.get_or_insert(Refutation {
                    disputed: true,
                    ..refutation(&trial, failure)
                });
            } else {
                return Ok(Some((trial, failure)));
            }
        }
        Ok(None)
    }

    /// If prompts may have exceeded the output limit, reruns the program with a higher one. Returns the failure that
    /// remains, if any.
    fn beyond_prompts(
        &self,
        binary: &Binary,
        trial: &Trial,
        failure: Failure,
    ) -> Result<Option<Failure>, JobError> {
        let limits = self.limits(Variant::Plain);
        let ignores_prompts = self.assignment.settings.output.pattern.is_some();
        if failure.status != CaseStatus::OutputLimit || trial.test.is_some() || !ignores_prompts {
            return Ok(Some(failure));
        }
        let roomy = Limits {
            output_bytes: limits.output_bytes.max(PROMPT_BYTES),
            ..self.limits(Variant::Sanitized)
        };
        let roomy = Limits {
            memory_bytes: limits.memory_bytes,
            ..roomy
        };
        self.with_folder(|folder| {
            let run = self.run_trial(folder, binary, trial, roomy)?;
            if !matches!(run.ending, Ending::Exited(_)) {
                return Ok(Some(failure));
            }
            self.judge(&run, folder, trial, roomy)
        })
    }

    /// Whether the reference needs over a tenth of the limit that the submission exceeded.
    fn is_demanding(&self, trial: &Trial, failure: &Failure) -> Result<bool, JobError> {
        let tenth = self.tenth(failure);
        let run = self.with_folder(|folder| {
            self.run_trial(folder, self.reference(Variant::Plain)?, trial, tenth)
        })?;
        Ok(Failure::of_ending(&run, tenth).is_some()
            || run.refused_allocation
            || run.idle > tenth.cpu)
    }

    /// Finds the origin of each difference. If the analysis cannot handle the submission, it is asked about the
    /// reference alone.
    fn explain(
        &self,
        binary: &Binary,
        differences: Vec<Difference>,
    ) -> Result<Vec<Origin>, JobError> {
        let count = differences.len();
        let programs = [(&binary.files, true), (&self.assignment.reference, false)];
        for (files, has_submission) in programs.into_iter().filter(|_| count > 0) {
            if let Ok(analysis_input) = self.analysis_input(files, &[], &[])? {
                let (seconds, differences) =
                    (analysis_input.settings.budget.proof, differences.clone());
                let request = Explain {
                    analysis_input,
                    has_submission,
                    differences,
                };
                if let Ok(Some(explanations)) = self.analyse(request, seconds)? {
                    return Ok(explanations);
                }
            }
        }
        let by_text = |it: &Difference| match self.is_near(
            &it.input,
            &it.channel,
            &it.expected,
            &it.actual,
        ) {
            true => Origin::PerhapsRounding,
            false => Origin::Mistake,
        };
        Ok(differences.iter().map(by_text).collect())
    }

    /// Whether two outputs differ only in the last digits of floats.
    pub(crate) fn is_near(
        &self,
        input: &Input,
        channel: &Channel,
        one: &[u8],
        other: &[u8],
    ) -> bool {
        let rule = match channel {
            Channel::Stdout => self.rule.clone(),
            _ => self.rule.without_pattern(),
        };
        let [one, other] = [one, other].map(|output| {
            let printed = driver::printed(input, output);
            let result = &output[..output.len() - printed.len()];
            Numbers::of([result].into_iter().chain(rule.pieces(printed)))
        });
        one.differ_in_last_digits(&other)
    }
}
