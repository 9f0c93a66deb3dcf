//! Runs one program under ASan and UBSan, and reports the faults that it shows on a trial.
//!
//! The first build stops at any fault. Only where that fault may be harmless is the [`Tolerant`] build made and run.

use std::cell::OnceCell;

use proofmark_model::Files;
use proofmark_sandbox::{Ending, Limits, Run};
use rustix::process::Signal;

use super::{Dependence, Tolerant, unoptimised};
use crate::job_context::once;
use crate::lines::Lines;
use crate::sanitizer_report::{self, Fault, Report, Tolerated};
use crate::{Binary, Built, JobContext, JobError, Trial, Variant};

/// What a program does on one trial.
pub(crate) struct Shown<'a> {
    pub ending: Ending,
    /// The first fault that is not harmless.
    pub fault: Option<Fault<'a>>,
    pub harmless: Vec<Fault<'a>>,
}

/// A program's executable, with the table that maps its addresses to source lines.
struct Symbols<'a> {
    program: Vec<u8>,
    lines: Lines<'a>,
}

impl<'a> Symbols<'a> {
    fn of(binary: &Binary, files: &'a Files) -> Result<Self, JobError> {
        let program = binary.bytes()?;
        let lines = Lines::of(&program, files);
        Ok(Self { program, lines })
    }

    fn reports(&self, run: &Run) -> Vec<Report<'a>> {
        sanitizer_report::read(&run.stderr, &self.program, &self.lines)
    }
}

pub(crate) struct Suspect<'a> {
    context: &'a JobContext<'a>,
    files: &'a Files,
    limits: Limits,
    binary: Binary,
    symbols: Symbols<'a>,
    tolerant: OnceCell<Option<(Tolerant, Symbols<'a>)>>,
    /// The build without optimisation and without the sanitizers.
    plain: OnceCell<Built<Binary>>,
    /// The build with the assignment's own flags.
    real: OnceCell<Built<Binary>>,
}

fn was_aborted(run: &Run) -> bool {
    run.ending == Ending::Signalled(Signal::ABORT.as_raw())
}

impl<'a> Suspect<'a> {
    /// `None` where flags such as `-static` rule the sanitizers out.
    pub fn new(context: &'a JobContext<'a>, files: &'a Files) -> Result<Option<Self>, JobError> {
        let Ok(binary) = unoptimised(context, files, Variant::Sanitized)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            context,
            files,
            // The sanitized build gets no extra time, since an endless loop would use it all.
            limits: Limits {
                cpu: context.limits(Variant::Plain).cpu,
                ..context.limits(Variant::Sanitized)
            },
            symbols: Symbols::of(&binary, files)?,
            binary,
            tolerant: OnceCell::new(),
            plain: OnceCell::new(),
            real: OnceCell::new(),
        }))
    }

    /// The reference. It gets more time, so that it reaches every fault that a copy of it reaches.
    pub fn reference(context: &'a JobContext<'a>) -> Result<Option<Self>, JobError> {
        let limits = context.limits(Variant::Sanitized);
        let reference = Self::new(context, &context.assignment.reference)?;
        Ok(reference.map(|reference| Self {
            limits,
            ..reference
        }))
    }

    fn run(&self, binary: &Binary, trial: &Trial, limits: Limits) -> Result<Run, JobError> {
        (self.context).with_folder(|folder| self.context.run_trial(folder, binary, trial, limits))
    }

    pub fn show(&self, trial: &Trial) -> Result<Shown<'a>, JobError> {
        let run = self.run(&self.binary, trial, self.limits)?;
        let first = self.symbols.reports(&run).into_iter().next();
        // A child's fault ends only the child.
        let is_fatal = was_aborted(&run) || self.limits.allow_several();
        Ok(match first.filter(|_| is_fatal) {
            Some(first) if first.tolerated.is_some() => self.show_past(first, trial)?,
            first => Shown {
                ending: run.ending,
                fault: first
                    .and_then(|report| report.fault.or_else(|| self.fault_in_unit_test(&run))),
                harmless: Vec::new(),
            },
        })
    }

    fn fault_in_unit_test(&self, run: &Run) -> Option<Fault<'a>> {
        self.context.unit.as_ref()?;
        sanitizer_report::blame_for_block(&run.stderr, &self.symbols.lines)
    }

    /// Runs the tolerant build, to continue past the fault `first` at which the first build stopped.
    fn show_past(&self, first: Report<'a>, trial: &Trial) -> Result<Shown<'a>, JobError> {
        let build = || match Tolerant::build(self.context, self.files)? {
            Ok(tolerant) => {
                let symbols = Symbols::of(&tolerant.binary, self.files)?;
                Ok(Some((tolerant, symbols)))
            }
            Err(_) => Ok(None),
        };
        let Some((tolerant, symbols)) = once(&self.tolerant, build)? else {
            return Ok(Shown {
                ending: Ending::Signalled(Signal::ABORT.as_raw()),
                fault: None,
                harmless: Vec::new(),
            });
        };
        let wrapped = tolerant.run(self.context, trial, self.limits)?;
        let mut reports = symbols.reports(&wrapped.run);
        // Where both builds report the same fault, keep UBSan's more detailed message.
        let mut is_repeated = false;
        for fault in reports.iter_mut().filter_map(|it| it.fault.as_mut()) {
            if let Some(same) = first
                .fault
                .as_ref()
                .filter(|it| it.place() == fault.place())
            {
                (*fault, is_repeated) = (same.clone(), true);
            }
        }
        let is_overflow = |report: &&Report| {
            matches!(
                report.tolerated,
                Some(Tolerated::Overflow | Tolerated::Conversion)
            )
        };
        let used = match tolerant.dependence(self.context, trial, self.limits, &wrapped)? {
            Dependence::On(site) => (reports.iter())
                .filter(|report| report.tolerated == Some(Tolerated::Overflow))
                .nth(site),
            // The tolerant build may compile the operation differently, so that its value cannot be replaced. The
            // overflow therefore counts as unused only if that build reported it too.
            Dependence::None if is_repeated || !is_overflow(&&first) => None,
            Dependence::None | Dependence::Unknown if !self.really_fails(trial)? => None,
            Dependence::None | Dependence::Unknown => {
                [&first].into_iter().chain(&reports).find(is_overflow)
            }
        };
        let fatal = (reports.iter()).find(|report| report.tolerated.is_none());
        let fault = used.or(fatal).and_then(|report| report.fault.clone());
        // Once one overflow is used, nothing is known of the others.
        let harmless = ([&first].into_iter().chain(&reports))
            .filter(|report| {
                report.tolerated.is_some_and(|it| it != Tolerated::RowEnd)
                    && !(used.is_some() && is_overflow(report))
            })
            .filter_map(|report| report.fault.clone());
        Ok(Shown {
            ending: wrapped.run.ending,
            fault,
            harmless: harmless.collect(),
        })
    }

    /// Whether the program, as the assignment builds it, gives a wrong result or none on this trial.
    fn really_fails(&self, trial: &Trial) -> Result<bool, JobError> {
        let (context, limits) = (self.context, self.context.limits(Variant::Plain));
        let Ok(real) = once(&self.real, || context.build(self.files, Variant::Plain))? else {
            return Ok(false);
        };
        // A candidate for a smaller witness comes without its expected output.
        let trial = match trial.test {
            Some(_) => Ok(trial.clone()),
            None => context.expect_unconfirmed(&trial.input, limits)?,
        };
        match trial {
            Ok(trial) => Ok(context.attempt(real, &trial, limits)?.is_some()),
            Err(_) => Ok(false),
        }
    }

    /// Whether a fault on this trial may follow from a refused allocation. ASan may return NULL silently, but the plain
    /// build reports the refusal.
    pub fn may_lack_memory(&self, trial: &Trial) -> Result<bool, JobError> {
        let build = || unoptimised(self.context, self.files, Variant::Plain);
        let Ok(plain) = once(&self.plain, build)? else {
            return Ok(true);
        };
        let limits = Limits {
            cpu: self.limits.cpu,
            ..self.context.limits(plain.variant)
        };
        Ok(self.run(plain, trial, limits)?.refused_allocation)
    }
}
