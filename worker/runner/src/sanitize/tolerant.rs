//! Runs a program past the undefined behaviour that may be harmless, and finds out whether an overflow matters.
//!
//! UBSan stops at a signed overflow, and cannot tell whether anything uses the value. So a second build, the tolerant
//! one, goes on with the wrapped value and keeps all the other checks. It is then run again with other values in the
//! place of the overflowed one. If the result changes, the value is used. `support.c` holds the other half of this.

use std::time::Duration;

use proofmark_model::Files;
use proofmark_model::settings::ExitCode;

use proofmark_sandbox::{Ending, Limits, Run};

use crate::sanitizer_report::{self, Tolerated};
use crate::{Binary, Built, JobContext, JobError, OtherOutputs, Trial, Variant, sanitize};

const FLAGS: [&str; 4] = [
    "-fno-sanitize=signed-integer-overflow",
    "-fsanitize-recover=shift-base,float-cast-overflow,bounds",
    "-Wl,--wrap=__addvsi3,--wrap=__subvsi3,--wrap=__mulvsi3,--wrap=__negvsi2,--wrap=__absvsi2",
    "-Wl,--wrap=__addvdi3,--wrap=__subvdi3,--wrap=__mulvdi3,--wrap=__negvdi2,--wrap=__absvdi2",
];
/// The teacher's flags that define signed overflow.
const WRAPPING_FLAGS: [&str; 2] = ["-fwrapv", "-fno-strict-overflow"];

/// The file in the program's folder that holds a [`Substitute`].
const SUBSTITUTE_FILE: &str = "proofmark-substitute";
/// Selects all sites. A site is an operation that overflows, and sites are numbered in the order of their first
/// overflow.
const EVERY_SITE: u8 = u8::MAX;
/// The codes of zero, the type's largest value and its smallest.
const VALUES: [u8; 3] = [1, 2, 3];
/// If the substituted value is unused, a run does the same work as the first one. These margins allow for timing noise.
const SLOWDOWN: u32 = 4;
const EXTRA_TIME: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
struct Substitute {
    site: u8,
    value: u8,
}

/// Whether a run depends on a value that overflowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dependence {
    None,
    /// The run depends on the value from this site.
    On(usize),
    /// The run did not end, is not deterministic, or has an overflow that cannot be replaced.
    Unknown,
}

pub(crate) struct TolerantRun {
    pub run: Run,
    /// The files that the run left.
    pub files: OtherOutputs,
    /// For each of the sanitizers' reports, whether its fault may be harmless.
    reports: Vec<Option<Tolerated>>,
}

impl TolerantRun {
    fn has_result_of(&self, other: &Self, exit_code: ExitCode) -> bool {
        let ends_alike = match (self.run.ending, other.run.ending) {
            (Ending::Exited(_), Ending::Exited(_)) if exit_code == ExitCode::Ignore => true,
            (own, others) => own == others,
        };
        ends_alike && (&self.run.stdout, &self.files) == (&other.run.stdout, &other.files)
    }

    /// Whether it has a fault that cannot be harmless.
    pub fn has_fault(&self) -> bool {
        self.reports.contains(&None)
    }

    /// How many operations had this fault.
    pub fn count(&self, fault: Tolerated) -> usize {
        self.reports.iter().filter(|&&it| it == Some(fault)).count()
    }
}

pub(crate) struct Tolerant {
    pub binary: Binary,
}

impl Tolerant {
    pub fn build(context: &JobContext, files: &Files) -> Result<Built<Self>, JobError> {
        let stated = &context.assignment.settings.build.flags;
        let mut flags = FLAGS.to_vec();
        if !(stated.iter()).any(|flag| WRAPPING_FLAGS.contains(&flag.as_str())) {
            flags.push("-ftrapv");
        }
        let built = sanitize::unoptimised_with(context, files, Variant::Sanitized, &flags)?;
        Ok(built.map(|binary| Self { binary }))
    }

    /// Runs it with each overflowed value wrapped.
    pub fn run(
        &self,
        context: &JobContext,
        trial: &Trial,
        limits: Limits,
    ) -> Result<TolerantRun, JobError> {
        self.run_with(context, trial, limits, None)
    }

    fn run_with(
        &self,
        context: &JobContext,
        trial: &Trial,
        limits: Limits,
        substitute: Option<Substitute>,
    ) -> Result<TolerantRun, JobError> {
        context.with_folder(|folder| {
            if let Some(Substitute { site, value }) = substitute {
                folder.write(SUBSTITUTE_FILE, &[site, value])?;
            }
            let run = context.run_trial(folder, &self.binary, trial, limits)?;
            let files = context.files_left(&trial.input, folder)?;
            let reports = sanitizer_report::tolerated(&run.stderr);
            Ok(TolerantRun {
                run,
                files,
                reports,
            })
        })
    }

    /// Finds out whether the run depends on an overflowed value. `wrapped` is what [`Self::run`] gave on this trial.
    pub fn dependence(
        &self,
        context: &JobContext,
        trial: &Trial,
        limits: Limits,
        wrapped: &TolerantRun,
    ) -> Result<Dependence, JobError> {
        let overflows = wrapped.count(Tolerated::Overflow);
        let exit_code = context.assignment.settings.output.exit_code;
        let has_ended = matches!(wrapped.run.ending, Ending::Exited(_) | Ending::Signalled(_));
        if overflows > 0 && has_ended {
            let limits = Limits {
                cpu: wrapped.run.cpu * SLOWDOWN + EXTRA_TIME,
                ..limits
            };
            let changes = |substitute| {
                let run = self.run_with(context, trial, limits, substitute)?;
                Ok::<_, JobError>(!run.has_result_of(wrapped, exit_code))
            };
            for value in VALUES {
                let at = |site| Some(Substitute { site, value });
                if !changes(at(EVERY_SITE))? {
                    continue;
                }
                if changes(None)? {
                    return Ok(Dependence::Unknown);
                }
                // The last site is to blame if no earlier one is.
                let mut site = 0;
                while site + 1 < overflows && !changes(at(site as u8))? {
                    site += 1;
                }
                return Ok(Dependence::On(site));
            }
        }
        let is_open = wrapped.count(Tolerated::Conversion) > 0 || overflows > 0 && !has_ended;
        Ok(match is_open {
            true => Dependence::Unknown,
            false => Dependence::None,
        })
    }
}
