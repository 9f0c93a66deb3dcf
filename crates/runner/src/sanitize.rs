//! Looks for faults under ASan and UBSan, on the inputs that the interpreter did not run to their end.
//!
//! A finding has been seen twice on its witness, which is a test or an input that the reference ends on.

use std::cell::OnceCell;

use proofmark_course::{Files, Input};
use proofmark_plan::verdict::Finding;
use proofmark_sandbox::{Ending, Limits, Run};
use rustix::process::Signal;

use crate::allowance::Allowance;
use crate::lines::Lines;
use crate::sanitizer_report::{self, Fault};
use crate::workbench::once;
use crate::{Binary, Built, JobError, Trial, Variant, Workbench, driver};

/// An optimiser would drop a faulty access whose result is not needed, and blur the lines of the rest.
const FLAGS: [&str; 3] = ["-O0", "-g1", "-gz=none"];
const SHORTEST: usize = 92;
const LONGEST: usize = 8;
const ALLOWED_TIMEOUTS: u32 = 4;

/// When a search has seen enough.
#[derive(Clone, Copy)]
pub(crate) struct Enough {
    pub findings: usize,
    pub timeouts: usize,
}

#[derive(Default)]
pub(crate) struct Sanitized {
    pub findings: Vec<Finding>,
    /// In how many runs the program exited.
    pub exits: usize,
}

/// The tests, and both ends of the pool, less the trials whose numbers are in `ended`. The tests count first.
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
    bench: &Workbench,
    files: &Files,
    trials: &[&Trial],
    enough: Enough,
) -> Result<Sanitized, JobError> {
    let mut result = Sanitized::default();
    if trials.is_empty() {
        return Ok(result);
    }
    let Some(suspect) = Suspect::new(bench, files)? else {
        return Ok(result);
    };
    let mut allowance = Allowance::new(bench, ALLOWED_TIMEOUTS);
    let (mut shown, mut timeouts) = (Vec::<(Fault, &Trial)>::new(), 0);
    for &trial in trials {
        if shown.len() == enough.findings || timeouts == enough.timeouts || !allowance.take() {
            break;
        }
        let run = suspect.run(trial)?;
        result.exits += usize::from(matches!(run.ending, Ending::Exited(_)));
        timeouts += usize::from(matches!(run.ending, Ending::Timeout | Ending::Idle));
        if let Some(fault) = suspect.fault(&run)
            && !shown.iter().any(|(old, _)| old.place() == fault.place())
            && suspect.replay(&fault, trial)?.is_some()
        {
            shown.push((fault, trial));
        }
    }
    for (fault, trial) in shown {
        result.findings.push(suspect.finding(fault, trial)?);
    }
    Ok(result)
}

/// The file and the line of the fault that a program shows on this input, if it shows one.
pub(crate) fn place(
    bench: &Workbench,
    files: &Files,
    input: &Input,
) -> Result<Option<(String, u32)>, JobError> {
    let Some(suspect) = Suspect::new(bench, files)? else {
        return Ok(None);
    };
    let run = suspect.run(&Trial::generated(input.clone(), []))?;
    Ok(suspect
        .fault(&run)
        .map(|fault| (fault.file.into(), fault.line)))
}

pub(crate) fn unoptimised(
    bench: &Workbench,
    files: &Files,
    variant: Variant,
) -> Result<Built<Binary>, JobError> {
    let build = |flags: &[&str]| driver::build(bench, files, variant, flags);
    match build(&FLAGS)? {
        // Unoptimised, a plain `inline` function links only under the older rule.
        Err(_) => build(&[&FLAGS[..], &["-fgnu89-inline"]].concat()),
        built => Ok(built),
    }
}

struct Suspect<'a> {
    bench: &'a Workbench<'a>,
    files: &'a Files,
    binary: Binary,
    program: Vec<u8>,
    lines: Lines<'a>,
    plain: OnceCell<Built<Binary>>,
}

impl<'a> Suspect<'a> {
    /// `None` where flags such as `-static` rule the sanitizers out.
    fn new(bench: &'a Workbench<'a>, files: &'a Files) -> Result<Option<Self>, JobError> {
        let Ok(binary) = unoptimised(bench, files, Variant::Sanitized)? else {
            return Ok(None);
        };
        let program = binary.bytes()?;
        Ok(Some(Self {
            bench,
            files,
            lines: Lines::of(&program, files),
            program,
            binary,
            plain: OnceCell::new(),
        }))
    }

    fn run_as(&self, binary: &Binary, trial: &Trial) -> Result<Run, JobError> {
        let bench = self.bench;
        // The sanitizers get no more time, which an endless loop would use up.
        let limits = Limits {
            cpu: bench.limits(Variant::Plain).cpu,
            ..bench.limits(binary.variant)
        };
        bench.with_folder(|folder| bench.run_trial(folder, binary, trial, limits))
    }

    fn run(&self, trial: &Trial) -> Result<Run, JobError> {
        self.run_as(&self.binary, trial)
    }

    fn fault(&self, run: &Run) -> Option<Fault<'a>> {
        (run.ending == Ending::Signalled(Signal::ABORT.as_raw()))
            .then(|| sanitizer_report::read(&run.stderr, &self.program, &self.lines))?
    }

    /// The same fault on this trial, unless it may follow from a refused allocation.
    fn replay(&self, fault: &Fault, trial: &Trial) -> Result<Option<Fault<'a>>, JobError> {
        let again = self.fault(&self.run(trial)?);
        let Some(again) = again.filter(|again| again.place() == fault.place()) else {
            return Ok(None);
        };
        // ASan may return NULL without a word, but the plain build tells.
        let build = || unoptimised(self.bench, self.files, Variant::Plain);
        let Ok(plain) = once(&self.plain, build)? else {
            return Ok(None);
        };
        Ok((!self.run_as(plain, trial)?.refused_allocation).then_some(again))
    }

    fn finding(&self, fault: Fault<'a>, trial: &Trial) -> Result<Finding, JobError> {
        let generated = |input: &Input| Trial::generated(input.clone(), []);
        let mut smallest = None;
        if trial.files.is_empty() && self.bench.admits(&trial.input)? {
            let (small, found) = self.bench.shrink(trial.input.clone(), false, |input| {
                let shown = self.fault(&self.run(&generated(input))?);
                let is_same = shown.is_some_and(|shown| shown.place() == fault.place());
                Ok((is_same && self.bench.expect(input)?.is_ok()).then_some(true))
            })?;
            if found {
                smallest = self.replay(&fault, &generated(&small))?.zip(Some(small));
            }
        }
        let (mut fault, witness) = smallest.unwrap_or((fault, trial.input.clone()));
        if let Some(test) = trial.test.as_ref().filter(|_| !trial.files.is_empty()) {
            // A witness has no place for files.
            fault.message += &format!(" (with the files of test {test})");
        }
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
