//! Looks for leaks in native runs, on the inputs that the interpreter did not run to their end.
//!
//! LeakSanitizer needs `/proc` and `ptrace`, which the sandbox denies. So the program is built with the allocator of
//! `leaks.c`, which reports the lost blocks when it exits. A finding has been seen twice on its witness.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use elf::ElfBytes;
use elf::endian::AnyEndian;
use proofmark_model::verdict::{Finding, FindingKind, Warning};
use proofmark_model::{Files, Input};
use proofmark_sandbox::{Ending, Limits};
use proofmark_search::{ReferenceLeaks, Uncharged};
use regex::bytes::Regex;

use crate::allowance::Allowance;
use crate::job_context::once;
use crate::lines::Lines;
use crate::{Binary, Generated, JobContext, JobError, Stage, Trial, Variant};

const OBJECT: &str = "proofmark-leaks.o";
#[rustfmt::skip]
const OBJECT_FLAGS: [&str; 7] =
    ["-c", "-O1", "-fPIC", "-fno-omit-frame-pointer", "-fno-inline", "-fno-builtin", "-U_FORTIFY_SOURCE"];
/// An optimiser would drop a block that is never used, and a local that is not needed any more. Lazy binding would
/// leave old pointers on the stack, at places that differ between runs.
#[rustfmt::skip]
const PROGRAM_FLAGS: [&str; 8] = [
    OBJECT, "-w", "-O0", "-g1", "-gz=none", "-fno-omit-frame-pointer", "-no-pie", "-Wl,--wrap=main,--wrap=exit,-z,now",
];
/// With these functions, a program can keep a pointer where the search does not look.
#[rustfmt::skip]
const HIDING: [&str; 13] = [
    "mmap", "mmap64", "sbrk", "brk", "shmat", "valloc", "pvalloc", "fork", "pthread_create", "thrd_create",
    "pthread_setspecific", "tss_set", "swapcontext",
];
const ALLOWED_TIMEOUTS: u32 = 2;
const MOST_FINDINGS: usize = 10;

static ALLOCATES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("alloc|memalign|strn?dup|getline|getdelim|asprintf").expect("a valid pattern")
});

/// A file and a line.
type Place<'a> = (&'a str, u32);

/// What the search can say where it has no finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scope {
    #[default]
    NotSearched,
    NeverAllocates,
    /// In the runs that exited, each lost block would have been reported.
    Searched,
}

#[derive(Default)]
pub(crate) struct Leaks {
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    pub scope: Scope,
}

/// The lost blocks that one line allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Leak {
    blocks: usize,
    /// Whether any was lost early, and not still held by `main` when it returned.
    is_early: bool,
}

/// What one run left unfreed.
#[derive(Debug, PartialEq)]
struct Report<'a> {
    leaks: BTreeMap<Place<'a>, Leak>,
    /// The totals also count the blocks that cannot be traced to a line of the program's own files.
    totals: ReferenceLeaks,
}

/// A program that is built with `leaks.c`.
struct Tracked<'a> {
    binary: Binary,
    lines: Lines<'a>,
}

struct Search<'a> {
    context: &'a JobContext<'a>,
    submission: Tracked<'a>,
    reference: OnceCell<Option<Tracked<'a>>>,
}

/// Searches the trials for leaks. `is_faultless` says whether a trial shows no other fault, which would make the count
/// meaningless.
pub(crate) fn search(
    context: &JobContext,
    files: &Files,
    trials: &[&Trial],
    is_faultless: impl Fn(&Trial) -> Result<bool, JobError>,
) -> Result<Leaks, JobError> {
    let mut result = Leaks::default();
    if trials.is_empty() {
        return Ok(result);
    }
    if !may_allocate(context, files)? {
        result.scope = Scope::NeverAllocates;
        return Ok(result);
    }
    let Some(submission) = Tracked::build(context, files)? else {
        return Ok(result);
    };
    let search = Search {
        context,
        submission,
        reference: OnceCell::new(),
    };
    let mut allowance = Allowance::new(context, ALLOWED_TIMEOUTS);
    let (mut found, mut dismissed) = (BTreeMap::new(), Vec::new());
    let (mut has_reported, mut has_missed) = (false, false);
    for &trial in trials {
        if found.len() >= MOST_FINDINGS || !allowance.take() {
            break;
        }
        let Some(Report { mut leaks, totals }) = search.submission.report(context, trial)? else {
            continue;
        };
        has_reported = true;
        has_missed |= leaks.values().map(|leak| leak.blocks).sum::<usize>() != totals.lost;
        leaks.retain(|place, _| !found.contains_key(place) && !dismissed.contains(place));
        if leaks.is_empty() {
            continue;
        }
        // Without the reference's count nothing is charged, since the reference may leak as much.
        let Some(of_reference) = search.reference_leaks(trial)? else {
            has_missed = true;
            continue;
        };
        for (place @ (file, line), leak) in leaks {
            if of_reference.excuse(leak.blocks, leak.is_early) {
                let warning =
                    Uncharged::SharedWithReference.warning(FindingKind::MemoryLeak, file, line);
                result
                    .warnings
                    .extend((!result.warnings.contains(&warning)).then_some(warning));
            } else if !is_faultless(trial)? {
                dismissed.push(place);
            } else if search.is_charged(place, trial)? && !context.reference_has_ub(trial)? {
                found.insert(place, trial);
            } else {
                has_missed = true;
            }
        }
    }
    for (place, trial) in found {
        result.findings.push(search.finding(place, trial)?);
    }
    if has_reported && !has_missed {
        result.scope = Scope::Searched;
    }
    Ok(result)
}

impl Search<'_> {
    /// The reference's leaks on this trial, or `None` if they cannot be counted.
    fn reference_leaks(&self, trial: &Trial) -> Result<Option<ReferenceLeaks>, JobError> {
        let (context, files) = (self.context, &self.context.assignment.reference);
        if !may_allocate(context, files)? {
            return Ok(Some(ReferenceLeaks::default()));
        }
        // A unit test that does not free what it is given makes every program leak, in however many blocks.
        let totals = |report: Report| match context.unit.is_some() && !report.leaks.is_empty() {
            true => ReferenceLeaks {
                unfreed: usize::MAX,
                ..report.totals
            },
            false => report.totals,
        };
        match once(&self.reference, || Tracked::build(context, files))? {
            Some(reference) => Ok(reference.report(context, trial)?.map(totals)),
            None => Ok(None),
        }
    }

    /// Whether new runs of both programs show a leak at `place` that is worse than the reference's.
    fn is_charged(&self, place: Place, trial: &Trial) -> Result<bool, JobError> {
        let report = self.submission.report(self.context, trial)?;
        let Some(leak) = report.and_then(|report| report.leaks.get(&place).copied()) else {
            return Ok(false);
        };
        let of_reference = self.reference_leaks(trial)?;
        Ok(of_reference.is_some_and(|it| !it.excuse(leak.blocks, leak.is_early)))
    }

    fn finding(&self, place: Place, trial: &Trial) -> Result<Finding, JobError> {
        let (context, (file, line)) = (self.context, place);
        let message = format!("line {line} allocates a block that is never freed");
        let mut witness = trial.input.clone();
        if context.admits(&witness)? {
            let generated = |input: &Input| Trial::generated(input.clone(), []);
            let (small, ()) = context.shrink(witness.clone(), (), |input| {
                let leaks = self.is_charged(place, &generated(input))?;
                Ok((leaks && context.expect(input)?.is_ok()).then_some(()))
            })?;
            if self.is_charged(place, &generated(&small))? {
                witness = small;
            }
        }
        Ok(Finding {
            kind: FindingKind::MemoryLeak,
            file: file.into(),
            line,
            message,
            witness,
            test: trial.test.clone(),
        })
    }
}

/// Most programs never name a function that allocates, and need no build.
fn may_allocate(context: &JobContext, files: &Files) -> Result<bool, JobError> {
    for &digest in files.values().chain(context.assignment.provided.values()) {
        if ALLOCATES.is_match(&context.blobs.get(digest)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `leaks.c`, which is compiled when a job first needs it.
fn object(context: &JobContext) -> Result<&'static [u8], JobError> {
    static KEPT: OnceLock<Vec<u8>> = OnceLock::new();
    if let Some(object) = KEPT.get() {
        return Ok(object);
    }
    let folder = context.folder()?;
    folder.write("leaks.c", include_bytes!("leaks.c"))?;
    let arguments = OBJECT_FLAGS.iter().chain(&["leaks.c", "-o", OBJECT]);
    let arguments: Vec<_> = arguments.map(|&word| word.to_owned()).collect();
    (context.gcc(Stage::Build, &folder, &arguments)?).map_err(JobError::internal)?;
    let object = folder.read(OBJECT)?.unwrap_or_default();
    Ok(KEPT.get_or_init(|| object))
}

fn may_hide_pointers(program: &[u8]) -> bool {
    let imports = || {
        let file = ElfBytes::<AnyEndian>::minimal_parse(program).ok()?;
        let (symbols, names) = file.dynamic_symbol_table().ok()??;
        let mut imported = symbols.iter().filter(|symbol| symbol.is_undefined());
        let is_hiding = |name: &str| HIDING.contains(&name);
        Some(imported.any(|symbol| names.get(symbol.st_name as usize).is_ok_and(is_hiding)))
    };
    imports().unwrap_or(true)
}

impl<'a> Tracked<'a> {
    /// `None` if its leaks cannot be found in this way, as when it has its own `malloc`.
    fn build(context: &JobContext, files: &'a Files) -> Result<Option<Self>, JobError> {
        // A function's driver keeps every node that it passes in or gets back.
        if context.assignment.settings.function.is_some() {
            return Ok(None);
        }
        let mut generated = Generated {
            files: vec![(OBJECT.into(), object(context)?.to_vec())],
            flags: PROGRAM_FLAGS.map(String::from).into(),
            ..Generated::default()
        };
        if context.assignment.settings.check.free_all {
            generated
                .flags
                .push("-Wl,--defsym=__proofmark_free_all=1".into());
        }
        let mut built = context.build_with(files, Variant::Plain, &generated)?;
        if built.is_err() {
            // Without optimisation, a plain `inline` function links only under the GNU89 rules.
            generated.flags.push("-fgnu89-inline".into());
            built = context.build_with(files, Variant::Plain, &generated)?;
        }
        let Some(binary) = built.ok().filter(|it| it.variant == Variant::Plain) else {
            return Ok(None);
        };
        let program = binary.bytes()?;
        let lines = Lines::of(&program, files);
        Ok((!may_hide_pointers(&program)).then_some(Self { binary, lines }))
    }

    /// `None` unless the program exits, and was granted every allocation.
    fn report(&self, context: &JobContext, trial: &Trial) -> Result<Option<Report<'a>>, JobError> {
        // Each block has a header, so the program gets the sanitizers' memory.
        let limits = Limits {
            cpu: context.limits(Variant::Plain).cpu,
            ..context.limits(Variant::Sanitized)
        };
        let run =
            context.with_folder(|folder| context.run_trial(folder, &self.binary, trial, limits))?;
        let report = String::from_utf8_lossy(&run.stderr);
        Ok(read(&report, |call| self.lines.at(call))
            .filter(|_| matches!(run.ending, Ending::Exited(_))))
    }
}

/// Reads the last lines of a run's standard error, as `leaks.c` writes them.
fn read<'a>(stderr: &str, place_of: impl Fn(u64) -> Option<Place<'a>>) -> Option<Report<'a>> {
    // The program can write such lines too, so no number is trusted to be small.
    let numbers = |text: &str| -> Option<Vec<usize>> {
        let words = text.split_whitespace();
        words
            .map(|word| Some(u32::from_str_radix(word, 16).ok()? as usize))
            .collect()
    };
    let mut lines = stderr
        .lines()
        .rev()
        .skip_while(|line| !line.starts_with("==LEAKS:"));
    let [lost, unfreed] = numbers(lines.next()?.strip_prefix("==LEAKS:")?)?[..] else {
        return None;
    };
    let mut leaks = BTreeMap::<_, Leak>::new();
    for group in lines.map_while(|line| line.strip_prefix("==LEAK:")) {
        let [blocks, early, ref returns @ ..] = numbers(group)?[..] else {
            return None;
        };
        // A return address belongs to the instruction after the call.
        let mut calls = returns.iter().filter_map(|address| address.checked_sub(1));
        if let Some(place) = calls.find_map(|call| place_of(call as u64)) {
            let leak = leaks.entry(place).or_default();
            leak.blocks += blocks;
            leak.is_early |= early > 0;
        }
    }
    let totals = ReferenceLeaks { lost, unfreed };
    Some(Report { leaks, totals })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_read_only_if_it_is_whole() {
        let read = |stderr| read(stderr, |address| (address == 0x10).then_some(("a.c", 3)));
        let report =
            read("oops\n==LEAK: 2 0 11 0\n==LEAK: 1 1 31 11\n==LEAK: 4 0 31 0\n==LEAKS: 7 a\n")
                .unwrap();
        let leak = Leak {
            blocks: 3,
            is_early: true,
        };
        assert_eq!(report.leaks, [(("a.c", 3), leak)].into());
        assert_eq!((report.totals.lost, report.totals.unfreed), (7, 10));
        assert_eq!(read("\n==LEAK: 2 0 11 0"), None);
        assert_eq!(read("\n==LEAK: 2\n==LEAKS: 2 2\n"), None);
    }
}
