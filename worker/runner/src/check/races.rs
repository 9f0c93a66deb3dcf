//! Looks for data races with ThreadSanitizer, in a program that starts threads.
//!
//! ThreadSanitizer reports two accesses that nothing orders, whether or not they collide in the run. Which pairs it
//! sees still depends on the schedule, so each input is run several times. A finding has been seen twice on its witness.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proofmark_model::Files;
use proofmark_model::verdict::{Finding, FindingKind, Warning};
use proofmark_sandbox::{Ending, Limits};
use proofmark_search::Uncharged;
use regex::Regex;

use crate::allowance::Allowance;
use crate::diagnostics::regex;
use crate::job_context::once;
use crate::lines::Lines;
use crate::sanitize::unoptimised_with;
use crate::{Binary, JobContext, JobError, Trial, Variant, unit};

/// ThreadSanitizer cannot be combined with AddressSanitizer.
pub(crate) const FLAGS: &[&str] = &["-fno-sanitize=all", "-fsanitize=thread"];

const STARTING: [&str; 3] = ["pthread_create", "thrd_create", "GOMP_parallel"];
/// ThreadSanitizer does not see the order that functions with these prefixes create, and would report false races.
#[rustfmt::skip]
const UNSEEN: [&str; 11] = [
    "thrd_", "mtx_", "cnd_", "call_once", "GOMP_", "pthread_cancel", "pthread_mutex_clocklock",
    "pthread_rwlock_clock", "sem_clockwait", "flockfile", "__tsan_atomic_thread_fence",
];
/// The same holds for inline assembly and for `futex`, which only the sources show.
static OWN_LOCK: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:__)?asm(?:__)?\s*(?:\w+\s*)?\(|_futex\b"));

const RUNS_OF_AN_INPUT: usize = 4;
const MOST_GENERATED: usize = 12;
const ALLOWED_TIMEOUTS: u32 = 8;
const MOST_FINDINGS: usize = 10;

/// One of a report's two accesses, with its stack.
static ACCESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)\n  (?:previous )?(?:atomic )?(read|write) of size .*((?:\n +#[0-9]+ 0x.*)*)")
});
static FRAME: LazyLock<Regex> = LazyLock::new(|| regex(r"#[0-9]+ 0x([0-9a-f]+)"));

/// A file and a line.
type Place<'a> = (&'a str, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Write,
    Read,
}

/// One run's races, each by its place. That is the write's, or the first of two writes', so that it does not depend on
/// which thread came first.
type Reported<'a> = BTreeMap<Place<'a>, Access>;

#[derive(Default)]
pub(crate) struct Races {
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    /// What the search adds to the bound of a `clean`. It is empty for a program without threads.
    pub bound: String,
}

/// A program that is built with ThreadSanitizer.
struct Instrumented<'a> {
    binary: Binary,
    lines: Lines<'a>,
}

pub(crate) fn search(
    context: &JobContext,
    files: &Files,
    trials: &[&Trial],
) -> Result<Races, JobError> {
    let mut result = Races::default();
    if trials.is_empty() || !context.limits(Variant::Plain).allow_several() {
        return Ok(result);
    }
    if context.binary(files)?.imported(&STARTING)?.is_empty() {
        return Ok(result);
    }
    context.require_thread_sanitizer()?;
    let submission = match Instrumented::build(context, files)? {
        Ok(submission) => submission,
        Err(cause) => {
            result.bound = format!("; data races were not checked, since {cause}");
            return Ok(result);
        }
    };
    let (reference, mut has_exited) = (OnceCell::new(), false);
    let mut allowance = Allowance::new(context, ALLOWED_TIMEOUTS);
    for trial in sample(trials) {
        if !allowance.take() {
            break;
        }
        let mut seen = submission.races(context, trial, &mut has_exited)?;
        let is_known = |place: Place| {
            result
                .findings
                .iter()
                .any(|it| (&*it.file, it.line) == place)
        };
        seen.retain(|&place, &mut (_, times)| times >= 2 && !is_known(place));
        if seen.is_empty() {
            continue;
        }
        let build = || Instrumented::build(context, &context.assignment.reference);
        let is_shared = match once(&reference, build)? {
            Ok(reference) => !reference.races(context, trial, &mut false)?.is_empty(),
            Err(_) => false,
        };
        for (place @ (file, line), (access, _)) in seen {
            let warning = Uncharged::SharedWithReference.warning(FindingKind::DataRace, file, line);
            match is_shared {
                true => result.warnings.push(warning),
                false => result.findings.push(finding(place, access, trial)),
            }
        }
    }
    result.findings.truncate(MOST_FINDINGS);
    result.bound = match has_exited {
        true => "; ThreadSanitizer saw no data race in the schedules that were run",
        false => "; data races were not checked, since no run under ThreadSanitizer exited",
    }
    .into();
    Ok(result)
}

/// The tests, and generated inputs of all sizes.
fn sample<'t>(trials: &[&'t Trial]) -> impl Iterator<Item = &'t Trial> {
    let (tests, generated): (Vec<&Trial>, Vec<_>) = trials.iter().partition(|it| it.test.is_some());
    let step = generated.len().div_ceil(MOST_GENERATED).max(1);
    tests.into_iter().chain(generated.into_iter().step_by(step))
}

fn finding((file, line): Place, access: Access, trial: &Trial) -> Finding {
    let clash = match access {
        Access::Write => "writes memory that another thread uses",
        Access::Read => "reads memory that another thread writes",
    };
    Finding {
        kind: FindingKind::DataRace,
        file: file.into(),
        line,
        message: format!("line {line} {clash}, and no lock or join keeps the two apart"),
        witness: trial.input.clone(),
        test: trial.test.clone(),
    }
}

impl<'a> Instrumented<'a> {
    /// The inner error says why ThreadSanitizer cannot judge this program.
    fn build(context: &JobContext, files: &'a Files) -> Result<Result<Self, String>, JobError> {
        let sources = files.iter().chain(&context.assignment.provided);
        for (_, &digest) in sources.filter(|(path, _)| *path != unit::STAND_IN) {
            if OWN_LOCK.is_match(&String::from_utf8_lossy(&context.blobs.get(digest)?)) {
                return Ok(Err(
                    "ThreadSanitizer does not follow inline assembly or `futex`".into(),
                ));
            }
        }
        let Ok(binary) = unoptimised_with(context, files, Variant::Sanitized, FLAGS)? else {
            return Ok(Err("it does not build with ThreadSanitizer".into()));
        };
        let imports = binary.imports()?;
        let is_unseen = |name: &&String| UNSEEN.iter().any(|start| name.starts_with(start));
        if let Some(name) = imports.iter().find(is_unseen) {
            let name = name.trim_start_matches("__tsan_");
            return Ok(Err(format!("ThreadSanitizer does not follow `{name}`")));
        }
        let lines = Lines::of(&binary.bytes()?, files);
        Ok(Ok(Self { binary, lines }))
    }

    /// The races on a trial, each with the number of runs that showed it.
    fn races(
        &self,
        context: &JobContext,
        trial: &Trial,
        has_exited: &mut bool,
    ) -> Result<BTreeMap<Place<'a>, (Access, usize)>, JobError> {
        let (limits, mut seen) = (limits(context), BTreeMap::new());
        for number in 1..=RUNS_OF_AN_INPUT {
            let run = context
                .with_folder(|folder| context.run_trial(folder, &self.binary, trial, limits))?;
            *has_exited |= matches!(run.ending, Ending::Exited(_));
            let stderr = String::from_utf8_lossy(&run.stderr);
            for (place, access) in read(&stderr, |address| self.lines.at(address)) {
                let (first, times) = seen.entry(place).or_insert((access, 0));
                (*first, *times) = (access.min(*first), *times + 1);
            }
            // A slow run is repeated only to confirm a race.
            let is_slow = run.cpu + run.idle > limits.cpu / 4;
            if is_slow && (seen.is_empty() || number == 2) {
                break;
            }
        }
        Ok(seen)
    }
}

/// ThreadSanitizer starts a thread of its own in each process.
pub(crate) fn limits(context: &JobContext) -> Limits {
    let plain = context.limits(Variant::Plain);
    Limits {
        cpu: plain.cpu,
        processes: 2 * plain.processes,
        ..context.limits(Variant::Sanitized)
    }
}

/// Reads ThreadSanitizer's reports. A race with no access in the student's files is left out.
fn read<'a>(stderr: &str, place_of: impl Fn(u64) -> Option<Place<'a>>) -> Reported<'a> {
    let race = |report: &str| {
        let accesses = ACCESS.captures_iter(report).filter_map(|found| {
            let frames = FRAME.captures_iter(&found[2]);
            // A frame's address is that of the instruction after the call.
            let mut calls =
                frames.flat_map(|it| u64::from_str_radix(&it[1], 16).ok()?.checked_sub(1));
            let access = match found[1].eq_ignore_ascii_case("write") {
                true => Access::Write,
                false => Access::Read,
            };
            Some((access, calls.find_map(&place_of)?))
        });
        accesses.min()
    };
    let reports = stderr.split("WARNING: ThreadSanitizer: ").skip(1);
    let races: BTreeSet<_> = (reports.filter(|it| it.starts_with("data race")))
        .filter_map(race)
        .collect();
    // Where a line does both, its write comes last and stays.
    let writes_last = races.into_iter().rev();
    writes_last.map(|(access, place)| (place, access)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_race_has_one_place_whichever_thread_came_first() {
        let place = |first: &str, one: u32, second: &str, other: u32| {
            let report = format!(
                "WARNING: ThreadSanitizer: data race (pid=1)\n  {first} of size 4 at 0x8 by thread T2:\n    \
                 #0 0x7f00 \n    #1 0x{one} \n\n  Previous {second} of size 4 at 0x8 by main thread:\n    \
                 #0 0x{other} \n\n  Thread T2 (tid=3, running) created by main thread at:\n    #0 0x2 \n"
            );
            let races = read(&report, |at| (at < 9).then_some(("a.c", at as u32)));
            Vec::from_iter(races.into_iter().map(|((_, line), access)| (line, access)))
        };
        assert_eq!(place("Read", 4, "write", 7), [(6, Access::Write)]);
        assert_eq!(place("Write", 7, "read", 4), [(6, Access::Write)]);
        assert_eq!(place("Write", 7, "atomic write", 4), [(3, Access::Write)]);
        assert_eq!(place("Write", 99, "read", 4), [(3, Access::Read)]);
        assert_eq!(place("Write", 99, "read", 99), []);
    }
}
