//! The `Prepare` job: finds the teacher's mistakes before any student is graded.

mod admission;
mod refused;

use proofmark_model::settings::Compare;
use proofmark_model::{Channel, Digest, Input, readable};
use proofmark_plan::{Outcome, Preparation, Remark};
use proofmark_sandbox::{Folder, Run};

use self::refused::Refusal;
use crate::largest;
use crate::prepared::{Largest, TestResults};
use crate::trial::Declared;
use crate::{
    Binary, BuildFailure, Failure, JobContext, JobError, Prepared, Variant, diagnostics, driver,
    pool, property, rules, setup, unit,
};

/// How much of the end of the reference's standard error is shown.
const STDERR_LINES: usize = 10;
const STDERR_LINE_CHARS: usize = 200;

pub(crate) fn run(context: &JobContext, with_inputs: bool) -> Result<Outcome, JobError> {
    let preparation = match with_unit_tests(context, with_inputs) {
        Err(JobError::Checker(message)) => Preparation::Broken { message },
        other => rules::review(context, other?)?,
    };
    Ok(Outcome::Prepare(preparation))
}

/// Prepares the program or the function, unless there is none, and then the unit tests.
fn with_unit_tests(context: &JobContext, with_inputs: bool) -> Result<Preparation, JobError> {
    if let Some(message) = context.missing_tool() {
        return Ok(Preparation::Broken { message });
    }
    if let Some(cause) = context.why_opaque(&context.assignment.reference)? {
        let message =
            format!("the reference cannot be analysed, since {cause}; simplify the Makefile");
        return Ok(Preparation::Broken { message });
    }
    let (program, mut warnings, inferred) = if context.assignment.has_only_unit_tests() {
        Default::default()
    } else {
        match prepare(context, with_inputs)? {
            Preparation::Ready {
                prepared,
                warnings,
                inferred,
                ..
            } if !context.assignment.unit.is_empty() => (Some(prepared), warnings, inferred),
            all => return Ok(all),
        }
    };
    Ok(match unit::prepare(context, &mut warnings)? {
        Ok(suite) => Preparation::Ready {
            unit_tests: suite.tests.clone(),
            prepared: Prepared::store_suite(context.blobs, program, suite)?,
            warnings,
            inferred,
        },
        Err(mistake) => Preparation::Broken { message: mistake.0 },
    })
}

fn prepare(context: &JobContext, with_inputs: bool) -> Result<Preparation, JobError> {
    let broken = |message| Ok(Preparation::Broken { message });
    if let Some(refusal) = &context.assignment.package.refusal {
        return broken(refusal.clone());
    }
    let mut warnings = Vec::new();
    if let Err(message) = driver::prepare(context, &mut warnings)? {
        return broken(message);
    }
    if let Some((shape, contract)) = context
        .assignment
        .settings
        .shape
        .as_ref()
        .zip(context.contract())
        && let Err(message) = contract.interface.facts(&shape.ensures)
    {
        return broken(message);
    }
    let mut properties = match property::prepare(context, with_inputs)? {
        Ok(properties) => properties,
        Err(message) => return broken(message),
    };
    let reference = match context.build(&context.assignment.reference, Variant::Plain)? {
        Ok(binary) => context.plain_reference.get_or_init(|| binary),
        Err(failure) => return broken(unbuildable(&failure)),
    };
    if context.assignment.checker.is_some() {
        match context.build_checker()? {
            Ok(binary) => context.checker.get_or_init(|| binary),
            Err(failure) => {
                return broken(format!(
                    "{} does not build; correct it:\n{failure}",
                    context.checker_name()
                ));
            }
        };
    }

    let mut warnings = Vec::from_iter(warnings.into_iter().map(Remark::Plain));
    let Tried { results, doubts } = match try_tests(context, reference, &mut warnings)? {
        Ok(tried) => tried,
        Err(message) => return broken(message),
    };
    for (name, files) in context.alternatives() {
        if let Err(failure) = context.build(&files, Variant::Plain)? {
            warnings.push(Remark::Plain(format!(
                "alternatives/{name} does not build; correct or remove it:\n{failure}"
            )));
        }
    }
    warnings.extend(doubts.into_iter().map(|doubt| Remark::Doubt { doubt }));
    let (mut inferred, mut pool, mut largest) = (None, Vec::new(), Largest::default());
    if with_inputs {
        inferred = setup::stand_in(context, &mut warnings)?;
        warnings.extend(admission::undescribed(context)?);
        pool = pool::generate(context, &mut warnings)?;
        largest = largest::equivalence::prepare(context, &pool, &mut warnings)?;
        property::add_largest(context, &mut properties, &mut warnings)?;
        warnings.extend(property::remarks(context, &properties)?);
    }
    let (contract, (grammar, inferred)) = (context.contract().cloned(), inferred.unzip());
    let prepared = Prepared::store(
        context.blobs,
        results,
        (pool, largest),
        reference.calls_rand,
        contract,
        properties,
        grammar.unwrap_or_default(),
    )?;
    Ok(Preparation::Ready {
        prepared,
        warnings,
        inferred,
        unit_tests: Vec::new(),
    })
}

pub(crate) fn slow_reference(test: &str) -> Remark {
    Remark::Plain(format!(
        "the reference needs over half of the time limit on test `{test}`, so a right program may run out of time; raise `[limits] cpu_seconds`"
    ))
}

pub(crate) fn unbuildable(failure: &BuildFailure) -> String {
    format!("the reference does not build; correct it, or `[build]`:\n{failure}")
}

/// What the reference's runs on the tests show.
struct Tried {
    results: TestResults,
    /// Why those results may not be what the teacher meant.
    doubts: Vec<String>,
}

/// The inner error says why the assignment is broken.
fn try_tests(
    context: &JobContext,
    reference: &Binary,
    warnings: &mut Vec<Remark>,
) -> Result<Result<Tried, String>, JobError> {
    let watched = refused::watched_reference(context, reference)?;
    let (mut results, mut refused, mut complaint) = (TestResults::default(), None, String::new());
    let (mut slow, mut unasked) = (None, None);
    let mut demands_something = context.assignment.checker.is_some();
    for mut test in driver::tests(context)? {
        let name = test.trial.test.clone().unwrap_or_default();
        let refusal = watched
            .as_ref()
            .map(|it| refused::during(context, it, &test.trial));
        let refusal = refusal.transpose()?.flatten();
        let stated = Vec::from_iter(test.trial.expected.others.keys().cloned());
        let Attempt {
            expected,
            stderr,
            is_near_limit,
            refused_process,
        } = try_reference(context, reference, &mut test)?;
        let crowded = refused_process.then(|| Refusal::Process(context.limits(Variant::Plain)));
        let refusal = crowded.or(refusal);
        slow = slow.or(is_near_limit.then(|| name.clone()));
        let cause = refusal
            .as_ref()
            .map(|it| format!("in test `{name}` {}", it.describe()));
        match (expected, &cause) {
            (Err(message), None) => return Ok(Err(message + &stderr)),
            (Err(message), Some(cause)) => return Ok(Err(format!("{cause}\n{message}{stderr}"))),
            (_, Some(cause))
                if test.stdout.is_none() && refusal.is_some_and(|it| it.spoils_the_run()) =>
            {
                return Ok(Err(format!(
                    "{cause}; so its output cannot be the expected one{stderr}"
                )));
            }
            (Ok(stdout), _) => results.outputs.push(stdout),
        }
        for (channel, text) in &test.trial.expected.others {
            if !stated.contains(channel) {
                let position = results.outputs.len() - 1;
                (results.other_outputs).push((position, channel.clone(), context.blobs.put(text)?));
                unasked = unasked.or_else(|| unasked_file(context, &test, channel));
            }
        }
        refused = refused
            .or(cause.map(|cause| format!("{cause}; it refuses the submissions too{stderr}")));
        if complaint.is_empty() {
            complaint = stderr;
        }
        let expected = &test.trial.expected;
        demands_something |= (expected.others.iter())
            .any(|(channel, text)| *channel != Channel::Stderr || !text.is_empty())
            || expected.exit.is_some_and(|status| status != 0)
            || matches!(test.trial.input, Input::Call(_))
            || !context.rule.accepts(&expected.stdout, b"");
        warnings.extend(admission::mismatch(context, &test.trial)?);
    }
    warnings.extend(slow.as_deref().map(slow_reference));
    let idle = (!demands_something && !results.outputs.is_empty()).then(|| {
        format!(
            "no test expects any output, so a program that does nothing passes them all{complaint}"
        )
    });
    let doubts = refused.into_iter().chain(idle).chain(unasked).collect();
    Ok(Ok(Tried { results, doubts }))
}

/// Warns of a file that may be the reference's own business: a test states its result without the file, no other test
/// expects it, and the input does not name it.
fn unasked_file(context: &JobContext, test: &Declared, channel: &Channel) -> Option<String> {
    let (Channel::File(path), Input::Program { stdin, argv, .. }) = (channel, &test.trial.input)
    else {
        return None;
    };
    let is_named = argv.iter().any(|word| word.contains(path))
        || String::from_utf8_lossy(stdin).contains(path)
        || test.trial.input.file_digests().contains_key(path);
    let name = test.trial.test.as_deref()?;
    (test.stdout.is_some() && !is_named && !context.result_parts.files.contains(path)).then(|| {
        format!(
            "the reference leaves the file `{path}`, so every submission must leave it too; if that is meant, put it in \
             tests/{name}.expect/, and otherwise have the reference remove it"
        )
    })
}

/// Lines to append to a message. They follow its first line, which is all that a student sees of it.
fn standard_error(run: &Run) -> String {
    let text = readable(&run.stderr);
    let lines: Vec<_> = text.trim().lines().collect();
    let last = lines[lines.len().saturating_sub(STDERR_LINES)..].iter();
    let shown = |line: &&str| format!("\n  {}", diagnostics::shortened(line, STDERR_LINE_CHARS));
    match last.map(shown).collect::<String>() {
        nothing if nothing.is_empty() => nothing,
        lines => format!("\nthe reference's standard error:{lines}"),
    }
}

/// The reference's run on one test.
struct Attempt {
    /// The test's expected output, or why the reference fails the test.
    expected: Result<Digest, String>,
    stderr: String,
    is_near_limit: bool,
    refused_process: bool,
}

fn try_reference(
    context: &JobContext,
    reference: &Binary,
    test: &mut Declared,
) -> Result<Attempt, JobError> {
    let (limits, trial) = (context.limits(Variant::Plain), test.trial.clone());
    let judge = |run: &Run, folder: &Folder| {
        test.trial.expected.stdout = match test.stdout {
            Some(digest) => context.blobs.get(digest)?,
            None => run.stdout[..].into(),
        };
        for (channel, text) in context.other_outputs(&trial.input, run, folder)? {
            test.trial.expected.others.entry(channel).or_insert(text);
        }
        let expected = match context.judge(run, folder, &test.trial, limits)? {
            Some(failure) => Err(explain(context, test, &failure, &run.stdout)),
            None => Ok(test
                .stdout
                .map_or_else(|| context.blobs.put(&run.stdout), Ok)?),
        };
        Ok((expected, standard_error(run), run.refused_process))
    };
    let ((expected, stderr, refused_process), time) =
        context.run_repeatedly(reference, &trial, limits, judge)?;
    Ok(Attempt {
        expected,
        stderr,
        is_near_limit: time.is_some_and(|time| time > limits.cpu / 2),
        refused_process,
    })
}

fn explain(context: &JobContext, test: &Declared, failure: &Failure, stdout: &[u8]) -> String {
    let name = test.trial.test.as_deref().unwrap_or_default();
    let start = format!("the reference fails test `{name}`: {}", failure.message);
    if failure.passed_a_limit() {
        return format!("{start}; correct the reference, or raise `[limits]`");
    }
    let Some((expected, actual)) = &failure.excerpts else {
        return format!("{start}; correct the reference or the test");
    };
    let other_file = match failure.output.as_ref().map(|it| &it.channel) {
        Some(Channel::Stderr) => Some(format!("tests/{name}.err: ")),
        Some(Channel::File(path)) => Some(format!("tests/{name}.expect/{path}: ")),
        _ => None,
    };
    let (wanted, stdout) = match &failure.output {
        Some(wrong) => (test.trial.expected.text(&wrong.channel), &wrong.text[..]),
        None => (&test.trial.expected.stdout[..], stdout),
    };
    let exact = context.assignment.settings.output.compare == Compare::Exact;
    let is_utf8 = |text| str::from_utf8(text).is_ok();
    let advice = if exact
        && after_common_start(expected.as_bytes(), actual.as_bytes()).starts_with(b"\r\n")
    {
        "the expected file has Windows line ends (CRLF), which `compare = \"exact\"` does not ignore; \
         save it with LF, or set `compare = \"lines\"`"
    } else if expected.starts_with('\u{feff}') {
        "the expected file starts with a byte order mark; save it without one"
    } else if wanted.contains(&b'\r') && !wanted.contains(&b'\n') && stdout.contains(&b'\n') {
        "the expected file ends its lines with CR alone; save it with LF"
    } else if wanted.contains(&0) && !stdout.contains(&0) {
        "the expected file may be in UTF-16 without a byte order mark; save it as UTF-8"
    } else if !is_utf8(wanted) && is_utf8(stdout) {
        "the expected file is in another encoding than the reference's output; save it as UTF-8"
    } else if is_utf8(wanted) && !wanted.is_ascii() && !is_utf8(stdout) {
        "the reference prints in another encoding than the expected file has; save its source and the test's input as UTF-8"
    } else {
        "correct the reference or the test"
    };
    let place = if let Some(file) = other_file {
        file
    } else if test.stdout.is_none() || context.rule.accepts(wanted, stdout) {
        String::new()
    } else {
        let common = &wanted[..wanted.len() - after_common_start(wanted, stdout).len()];
        format!(
            "tests/{name}.out:{}: ",
            common.split(|&byte| byte == b'\n').count()
        )
    };
    format!("{place}{start}; {advice}\nexpected: {expected:?}\n  actual: {actual:?}")
}

fn after_common_start<'a>(expected: &'a [u8], actual: &[u8]) -> &'a [u8] {
    &expected[expected
        .iter()
        .zip(actual)
        .take_while(|(e, a)| e == a)
        .count()..]
}
