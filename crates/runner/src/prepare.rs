//! The `Prepare` job: finds the teacher's mistakes before any student is graded.

use proofmark_course::settings::Compare;
use proofmark_course::{Digest, Input};
use proofmark_plan::{Outcome, Preparation, Remark};

use crate::largest::{self, Largest};
use crate::prepared::Declared;
use crate::{
    Binary, BuildFailure, Failure, JobError, Prepared, Variant, Workbench, driver, pool, property,
    setup,
};

pub(crate) fn run(bench: &Workbench, with_inputs: bool) -> Result<Outcome, JobError> {
    let preparation = match prepare(bench, with_inputs) {
        Err(JobError::Checker(message)) => Preparation::Broken { message },
        other => other?,
    };
    Ok(Outcome::Prepare(preparation))
}

fn prepare(bench: &Workbench, with_inputs: bool) -> Result<Preparation, JobError> {
    let broken = |message| Ok(Preparation::Broken { message });
    let mut warnings = Vec::new();
    if let Err(message) = driver::prepare(bench, &mut warnings)? {
        return broken(message);
    }
    if let Some((shape, contract)) = bench
        .assignment
        .settings
        .shape
        .as_ref()
        .zip(bench.contract())
        && let Err(message) = contract.interface.facts(&shape.ensures)
    {
        return broken(message);
    }
    let mut properties = match property::prepare(bench, with_inputs)? {
        Ok(properties) => properties,
        Err(message) => return broken(message),
    };
    let reference = match bench.build(&bench.assignment.reference, Variant::Plain)? {
        Ok(binary) => bench.plain_reference.get_or_init(|| binary),
        Err(failure) => return broken(unbuildable(&failure)),
    };
    if bench.assignment.checker.is_some() {
        match bench.build_checker()? {
            Ok(binary) => bench.checker.get_or_init(|| binary),
            Err(failure) => {
                return broken(format!(
                    "{} does not build; correct it:\n{failure}",
                    bench.checker_name()
                ));
            }
        };
    }

    let mut outputs = Vec::new();
    for mut test in driver::tests(bench)? {
        match try_reference(bench, reference, &mut test)? {
            Ok(stdout) => outputs.push(stdout),
            Err(message) => return broken(message),
        }
        warnings.extend(not_admitted(bench, &test)?);
    }
    for (name, files) in bench.alternatives() {
        if let Err(failure) = bench.build(&files, Variant::Plain)? {
            warnings.push(format!(
                "alternatives/{name} does not build; correct or remove it:\n{failure}"
            ));
        }
    }
    let mut warnings = warnings.into_iter().map(Remark::Plain).collect();
    let (mut inferred, mut pool, mut largest) = (None, Vec::new(), Largest::default());
    if with_inputs {
        inferred = setup::stand_in(bench, &mut warnings)?;
        pool = pool::generate(bench, &mut warnings)?;
        largest = largest::equivalence::prepare(bench, &pool, &mut warnings)?;
        property::add_largest(bench, &mut properties, &mut warnings)?;
        warnings.extend(property::remarks(bench, &properties)?);
    }
    let (contract, (grammar, inferred)) = (bench.contract().cloned(), inferred.unzip());
    let prepared = Prepared::store(
        bench.blobs,
        outputs,
        (pool, largest),
        reference.calls_rand,
        contract,
        properties,
        grammar,
    )?;
    Ok(Preparation::Ready {
        prepared,
        warnings,
        inferred,
    })
}

pub(crate) fn unbuildable(failure: &BuildFailure) -> String {
    format!("the reference does not build; correct it, or `[build] flags`:\n{failure}")
}

/// The test's expected output, or why the reference fails the test.
fn try_reference(
    bench: &Workbench,
    reference: &Binary,
    test: &mut Declared,
) -> Result<Result<Digest, String>, JobError> {
    let limits = bench.limits(Variant::Plain);
    bench.with_folder(|folder| {
        let run = bench.run_trial(folder, reference, &test.trial, limits)?;
        test.trial.expected.stdout = match test.stdout {
            Some(digest) => bench.blobs.get(digest)?,
            None => run.stdout[..].into(),
        };
        let Some(failure) = bench.judge(&run, folder, &test.trial, limits)? else {
            return Ok(Ok(test
                .stdout
                .map_or_else(|| bench.blobs.put(&run.stdout), Ok)?));
        };
        Ok(Err(explain(bench, test, &failure, &run.stdout)))
    })
}

fn explain(bench: &Workbench, test: &Declared, failure: &Failure, stdout: &[u8]) -> String {
    let name = test.trial.test.as_deref().unwrap_or_default();
    let start = format!("the reference fails test `{name}`: {}", failure.message);
    if failure.passed_a_limit() {
        return format!("{start}; correct the reference, or raise `[limits]`");
    }
    let Some((expected, actual)) = &failure.excerpts else {
        return format!("{start}; correct the reference or the test");
    };
    let exact = bench.assignment.settings.output.compare == Compare::Exact;
    let advice = if exact
        && after_common_start(expected.as_bytes(), actual.as_bytes()).starts_with(b"\r\n")
    {
        "the expected file has Windows line ends (CRLF), which `compare = \"exact\"` does not ignore; \
         save it with LF, or set `compare = \"lines\"`"
    } else if expected.starts_with('\u{feff}') {
        "the expected file starts with a byte order mark; save it without one"
    } else {
        "correct the reference or the test"
    };
    let wanted = &test.trial.expected.stdout;
    let place = if test.stdout.is_none() || bench.rule.accepts(wanted, stdout) {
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

fn not_admitted(bench: &Workbench, test: &Declared) -> Result<Option<String>, JobError> {
    let (Some(grammar), Input::Program { stdin, .. }) = (bench.grammar()?, &test.trial.input)
    else {
        return Ok(None);
    };
    let name = test.trial.test.as_deref().unwrap_or_default();
    Ok(grammar.validate(stdin).err().map(|mismatch| {
        format!("tests/{name}.in is not admitted by input.ctd: {mismatch}; the test still counts, but correct one of the two")
    }))
}
