//! Looks for faults under ASan and UBSan, on the inputs that the interpreter did not run to their end.
//!
//! A finding has been seen twice on its witness, which is a test or an input that the reference ends on. A fault that
//! is harmless, or that the reference has too, becomes a warning.

mod suspect;
mod tolerant;

use std::cell::OnceCell;

use proofmark_model::verdict::{Finding, FindingKind, Warning};
use proofmark_model::{Files, Input};
use proofmark_sandbox::Ending;
use proofmark_search::Uncharged;

use crate::allowance::Allowance;
use crate::job_context::once;
use crate::sanitizer_report::Fault;
use crate::{Binary, Built, JobContext, JobError, Trial, Variant};
use suspect::{Shown, Suspect};
pub(crate) use tolerant::{Dependence, Tolerant};

/// An optimiser would drop a faulty access whose result is not needed, and blur the lines of the rest.
const FLAGS: [&str; 3] = ["-O0", "-g1", "-gz=none"];
const SHORTEST: usize = 92;
const LONGEST: usize = 8;
const ALLOWED_TIMEOUTS: u32 = 4;

/// The numbers of findings and of timeouts at which a search stops.
#[derive(Clone, Copy)]
pub(crate) struct Enough {
    pub findings: usize,
    pub timeouts: usize,
}

impl Enough {
    pub const FOR_CHECK: Self = Self {
        findings: 10,
        timeouts: 2,
    };
}

#[derive(Default)]
pub(crate) struct Sanitized {
    pub findings: Vec<Finding>,
    /// One place may occur more than once.
    pub warnings: Vec<Warning>,
    /// The number of runs in which the program exited.
    pub exits: usize,
}

impl Sanitized {
    pub fn absorb(&mut self, more: Self) {
        self.findings.extend(more.findings);
        self.warnings.extend(more.warnings);
        self.exits += more.exits;
    }
}

/// The tests and both ends of the pool, without the trials whose indices are in `ended`. The tests are numbered first.
pub(crate) fn remaining<'t>(
    tests: &'t [Trial],
    pool: &'t [Trial],
    ended: &[usize],
) -> Vec<&'t Trial> {
    let open = |trials: &'t [Trial], first: usize| -> Vec<_> {
        let numbered = (first..).zip(trials);
        let left = numbered.filter(|(number, _)| !ended.contains(number));
        left.map(|(_, trial)| trial).collect()
    };
    let mut pool = open(pool, tests.len());
    if pool.len() > SHORTEST + LONGEST {
        pool.drain(SHORTEST..pool.len() - LONGEST);
    }
    [open(tests, 0), pool].concat()
}

pub(crate) fn search(
    context: &JobContext,
    files: &Files,
    trials: &[&Trial],
    enough: Enough,
) -> Result<Sanitized, JobError> {
    let mut result = Sanitized::default();
    if trials.is_empty() {
        return Ok(result);
    }
    let Some(suspect) = Suspect::new(context, files)? else {
        return Ok(result);
    };
    let search = Search {
        context,
        suspect,
        reference: OnceCell::new(),
    };
    let mut allowance = Allowance::new(context, ALLOWED_TIMEOUTS);
    let (mut found, mut timeouts) = (Vec::<(Fault, &Trial)>::new(), 0);
    for &trial in trials {
        if found.len() >= enough.findings || timeouts == enough.timeouts || !allowance.take() {
            break;
        }
        let shown = search.suspect.show(trial)?;
        result.exits += usize::from(matches!(shown.ending, Ending::Exited(_)));
        timeouts += usize::from(matches!(shown.ending, Ending::Timeout | Ending::Idle));
        let mut warn = |why: Uncharged, fault: &Fault| {
            let warning = why.warning(fault.kind, fault.file, fault.line);
            if !result.warnings.contains(&warning) {
                result.warnings.push(warning);
            }
        };
        for fault in &shown.harmless {
            warn(Uncharged::Harmless, fault);
        }
        for (fault, is_harmless) in search.chargeable(shown) {
            if found.iter().any(|(old, _)| old.place() == fault.place()) {
                continue;
            }
            match search.blame(fault.kind, is_harmless, trial)? {
                Blame::Submission if search.replay(&fault, trial)?.is_some() => {
                    found.push((fault, trial))
                }
                Blame::Both if !is_harmless => warn(Uncharged::SharedWithReference, &fault),
                Blame::Submission | Blame::Both | Blame::Input => {}
            }
        }
    }
    for (fault, trial) in found {
        result.findings.push(search.finding(fault, trial)?);
    }
    Ok(result)
}

/// The file and the line of the fault that a program shows on this input, if it shows one.
pub(crate) fn place(
    context: &JobContext,
    files: &Files,
    input: &Input,
) -> Result<Option<(String, u32)>, JobError> {
    let Some(suspect) = Suspect::new(context, files)? else {
        return Ok(None);
    };
    let shown = suspect.show(&Trial::generated(input.clone(), []))?;
    let mut harmless = shown.harmless.into_iter();
    let fault = (shown.fault).or(harmless.find(|it| it.kind == FindingKind::SignedOverflow));
    Ok(fault.map(|fault| (fault.file.into(), fault.line)))
}

/// Whether the sanitizers show a fault of this kind in the reference, on one of the teacher's tests.
pub(crate) fn reference_has(
    context: &JobContext,
    kind: FindingKind,
    test: &Trial,
) -> Result<bool, JobError> {
    let Some(reference) = Suspect::reference(context)? else {
        return Ok(false);
    };
    Ok((reference.show(test)?.fault).is_some_and(|fault| fault.kind == kind))
}

pub(crate) fn unoptimised(
    context: &JobContext,
    files: &Files,
    variant: Variant,
) -> Result<Built<Binary>, JobError> {
    unoptimised_with(context, files, variant, &[])
}

pub(crate) fn unoptimised_with(
    context: &JobContext,
    files: &Files,
    variant: Variant,
    flags: &[&str],
) -> Result<Built<Binary>, JobError> {
    let build = |more: &[&str]| context.build_once(files, variant, &[&FLAGS, flags, more].concat());
    match build(&[])? {
        // Without optimisation, a plain `inline` function links only under the GNU89 rules.
        Err(_) => build(&["-fgnu89-inline"]),
        built => Ok(built),
    }
}

/// What a fault in the submission is attributed to.
#[derive(Clone, Copy, PartialEq)]
enum Blame {
    Submission,
    /// On this valid input, the reference has a fault of the same kind that is at least as severe.
    Both,
    /// The generated input turns out not to be valid.
    Input,
}

struct Search<'a> {
    context: &'a JobContext<'a>,
    suspect: Suspect<'a>,
    /// The reference, built like the submission. The optimised build that validated the pool may hide a fault.
    reference: OnceCell<Option<Suspect<'a>>>,
}

impl<'a> Search<'a> {
    /// The faults that may cost points, each with whether it is harmless.
    fn chargeable(&self, shown: Shown<'a>) -> impl Iterator<Item = (Fault<'a>, bool)> + use<'a> {
        let is_strict = self.context.assignment.settings.check.strict;
        let harmless = shown.harmless.into_iter().filter(move |_| is_strict);
        (shown.fault.into_iter().map(|fault| (fault, false)))
            .chain(harmless.map(|fault| (fault, true)))
    }

    fn blame(
        &self,
        kind: FindingKind,
        is_harmless: bool,
        trial: &Trial,
    ) -> Result<Blame, JobError> {
        if let Some(reference) = once(&self.reference, || Suspect::reference(self.context))? {
            let shown = reference.show(trial)?;
            if shown.fault.is_some() && trial.test.is_none() {
                return Ok(Blame::Input);
            }
            let harmless = shown.harmless.iter().filter(|_| is_harmless);
            if shown.fault.iter().chain(harmless).any(|it| it.kind == kind) {
                return Ok(Blame::Both);
            }
        }
        Ok(match self.context.reference_has_ub(trial)? {
            true => Blame::Input,
            false => Blame::Submission,
        })
    }

    /// The fault of the same kind and place that the submission shows on this trial, if it does.
    fn same(&self, fault: &Fault, trial: &Trial) -> Result<Option<(Fault<'a>, bool)>, JobError> {
        let mut shown = self.chargeable(self.suspect.show(trial)?);
        Ok(shown.find(|(again, _)| again.place() == fault.place()))
    }

    /// The same fault on this trial, unless it may follow from a refused allocation.
    fn replay(&self, fault: &Fault, trial: &Trial) -> Result<Option<(Fault<'a>, bool)>, JobError> {
        Ok(match self.same(fault, trial)? {
            Some(again) if !self.suspect.may_lack_memory(trial)? => Some(again),
            _ => None,
        })
    }

    fn finding(&self, fault: Fault<'a>, trial: &Trial) -> Result<Finding, JobError> {
        let generated = |input: &Input| Trial::generated(input.clone(), []);
        let mut smallest = None;
        if self.context.admits(&trial.input)? {
            let (small, found) = self.context.shrink(trial.input.clone(), false, |input| {
                let is_same = self.same(&fault, &generated(input))?.is_some();
                Ok((is_same && self.context.expect(input)?.is_ok()).then_some(true))
            })?;
            let small = generated(&small);
            if found
                && let Some((again, is_harmless)) = self.replay(&fault, &small)?
                && self.blame(again.kind, is_harmless, &small)? == Blame::Submission
            {
                smallest = Some((again, small.input));
            }
        }
        let (fault, witness) = smallest.unwrap_or((fault, trial.input.clone()));
        Ok(Finding {
            kind: fault.kind,
            file: fault.file.into(),
            line: fault.line,
            message: fault.message,
            witness,
            test: trial.test.clone(),
        })
    }
}
