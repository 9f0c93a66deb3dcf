//! Finds the tests in `unit/`, and what they need of a submission, by building and running them with the reference.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proofmark_model::{is_header, is_source};
use proofmark_plan::{Remark, UnitTest};
use proofmark_sandbox::{Folder, Run};
use regex::bytes::Regex;

use super::build::{STAND_IN, TEST_FLAGS, built, compiler_flags, own_objects, test_objects};
use super::object::Object;
use super::report::{Report, State, TEXT_BYTES};
use super::sources::{Layout, PREFIX, words_in};
use super::tap::{Expected, Stream};
use super::tokens::{self, regex};
use super::{FOLDER, Names, Source, Suite, Visibility};
use crate::layout::{defined_functions, listed};
use crate::{Binary, BuildFailure, Generated, JobContext, JobError, Stage, Variant};

/// A test suite that defines one of these means it for every submission, whichever the reference uses.
const ALLOCATORS: [&str; 4] = ["malloc", "calloc", "realloc", "free"];

static MARKER: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?-u)^# [0-9]+ "(?:\./)*([^"]*)""#));
static TEST_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?-u)\bvoid\s+(?:(?:static|inline|__attribute__\s*\(\([^;{}]*?\)\))\s*)*(test_\w+)\s*\(\s*(?:void\s*)?\)\s*\{",
    )
});
/// What Unity's `RUN_TEST` expands to.
static RUN_TEST: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)\bUnityDefaultTestRun\s*\(\s*(\w+)\s*,"));

/// The teacher's mistake. A student may see its first line, so that names no test.
pub(crate) struct Mistake(pub String);

impl From<BuildFailure> for Mistake {
    fn from(failure: BuildFailure) -> Self {
        Self(format!(
            "the reference does not build with unit/; correct one of them, or `[build] flags`:\n{failure}"
        ))
    }
}

type Checked<T> = Result<Result<T, Mistake>, JobError>;

fn mistake<T>(message: impl Into<String>) -> Checked<T> {
    Ok(Err(Mistake(message.into())))
}

pub(crate) fn prepare(context: &JobContext, warnings: &mut Vec<Remark>) -> Checked<Suite> {
    let mut suite = Suite {
        provided: context.assignment.provided.clone(),
        ..Suite::default()
    };
    add_stand_in(context, &mut suite)?;
    suite.sources = built!(suite.enter(context, find_sources));
    built!(resolve_symbols(context, &mut suite));
    (suite.tests, suite.tap) = built!(suite.enter(context, |context| {
        let binary = built!(context.build(&context.assignment.reference, Variant::Plain));
        match suite.tap {
            Some(_) => try_tap(context, &suite, &binary, warnings),
            None => try_functions(context, &suite, &binary, warnings),
        }
    }));
    let mut names = BTreeSet::from_iter(context.assignment.test_names());
    if let Some(test) = suite.tests.iter().find(|it| !names.insert(it.name.clone())) {
        return mistake(format!(
            "two tests have the same name; rename one of them:\n{}",
            test.name
        ));
    }
    if suite.tests.is_empty() {
        return mistake("every test in unit/ is skipped; enable one, or remove the folder");
    }
    Ok(Ok(suite))
}

/// Writes a provided source with a `main` that uses what the tests use, and defines what they replace. The rules for
/// such a source then select a submission's sources.
fn add_stand_in(context: &JobContext, suite: &mut Suite) -> Result<(), JobError> {
    let mut text = String::new();
    for (index, name) in suite.needed.iter().enumerate() {
        text += &format!(
            "extern char used{index} __asm__(\"{name}\") __attribute__((weak));\n\
             __attribute__((used)) static char *const use{index} = &used{index};\n"
        );
    }
    let replacing = suite
        .defined
        .iter()
        .filter(|(_, it)| **it == Visibility::Replacing);
    for (index, (name, _)) in replacing.enumerate() {
        text +=
            &format!("void mock{index}(void) __asm__(\"{name}\");\nvoid mock{index}(void) {{}}\n");
    }
    text += "int main(void) { return 0; }\n";
    (suite.provided).insert(STAND_IN.into(), context.blobs.put(text.as_bytes())?);
    Ok(())
}

/// The sources to compile, each with its tests. They are read after preprocessing, which applies macros and `#if`.
fn find_sources(context: &JobContext) -> Checked<Vec<Source>> {
    let (assignment, mut sources) = (&context.assignment, Vec::new());
    let project = built!(context.project(&assignment.reference));
    let layout = Layout::new(context, &project, &assignment.reference)?;
    let tree = built!(layout.write(context, &Suite::default()));
    let paths: Vec<_> = assignment
        .unit
        .keys()
        .map(|path| format!("{FOLDER}{path}"))
        .collect();
    let included = layout.project.included_by(&paths);
    for path in paths
        .iter()
        .filter(|it| is_source(it) && !included.contains(it.as_str()))
    {
        if let Some(source) = layout.own_includes(path).find(|it| is_source(it)) {
            return mistake(format!(
                "{path} includes the reference's `{source}`, which a submission need not have; include a header instead"
            ));
        }
        let request = [
            &TEST_FLAGS[..],
            &["-E", "-fno-working-directory", "-x", "c", path],
        ]
        .concat();
        let arguments = compiler_flags(&[tree.flags(path), &context.flags()].concat(), &request);
        let code =
            code_of_tests(&built!(context.compile(Stage::Preprocess, &tree, &arguments)).stdout);
        let mut functions: Vec<_> = tokens::captured(&TEST_FUNCTION, &code).collect();
        let defined: Names = defined_functions(&code).collect();
        for name in tokens::captured(&RUN_TEST, &code) {
            if defined.contains(&name) && !functions.contains(&name) {
                functions.push(name);
            }
        }
        sources.push(Source {
            path: path.clone(),
            functions,
            uses_unity: layout
                .project
                .included_by([path])
                .iter()
                .any(|it| it.ends_with("/unity.h")),
            includes_submission: layout.own_includes(path).next().is_some(),
        });
    }
    Ok(Ok(sources))
}

/// The lines of a preprocessed text that come from `unit/`, without their literals.
fn code_of_tests(preprocessed: &[u8]) -> Vec<u8> {
    let mut is_in_tests = false;
    let lines = preprocessed
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| {
            if let Some(marker) = MARKER.captures(line) {
                is_in_tests = proofmark_ir::normal_path(&String::from_utf8_lossy(&marker[1]))
                    .starts_with(FOLDER);
            }
            is_in_tests && !line.starts_with(b"#")
        });
    tokens::code(&Vec::from_iter(lines).concat())
}

/// Sorts the tests' symbols into their own, the submission's and the C library's.
fn resolve_symbols(context: &JobContext, suite: &mut Suite) -> Checked<()> {
    let reference = &context.assignment.reference;
    let tests = built!(suite.enter(context, |context| test_objects(
        context,
        suite,
        reference,
        &context.flags()
    )));
    let mut mains = Vec::new();
    for object in &tests {
        for symbol in object.defined().filter(|it| !it.name.starts_with(PREFIX)) {
            mains.extend((symbol.name == "main").then_some(object.path.as_str()));
            let entry = suite.defined.entry(symbol.name.clone());
            entry
                .and_modify(|it| *it = Visibility::Source)
                .or_insert(Visibility::Tests);
        }
    }
    if suite.functions().next().is_none() {
        match mains.len() {
            0 => {
                return mistake(
                    "unit/ has no test; add a function `void test_NAME(void)`, or a `main` that prints TAP",
                );
            }
            1 => suite.tap = Some(Expected::default()),
            _ => {
                return mistake(format!(
                    "only one `main` can print TAP, but {} each have one",
                    listed(&mains)
                ));
            }
        }
    }
    if suite
        .sources
        .iter()
        .any(|it| it.uses_unity && !it.functions.is_empty())
        && !suite.defined.contains_key("Unity")
    {
        return mistake(
            "the tests use Unity, but unit/ has no unity.c; put it there with its headers",
        );
    }
    let undefined = tests
        .iter()
        .flat_map(Object::undefined)
        .map(|it| it.name.clone());
    let undefined =
        undefined.filter(|name| !suite.defined.contains_key(name) && !name.starts_with(PREFIX));
    suite.needed = undefined.collect();
    add_stand_in(context, suite)?;

    let own = built!(suite.enter(context, |context| {
        let tree = built!(context.lay_out(reference, &Generated::default()));
        own_objects(context, &tree, &context.flags())
    }));
    let defined: Names = own
        .iter()
        .flat_map(Object::defined)
        .map(|it| it.name.clone())
        .collect();
    (suite.needed, suite.library) = std::mem::take(&mut suite.needed)
        .into_iter()
        .partition(|it| defined.contains(it));
    if suite.needed.is_empty() && !suite.sources.iter().any(|it| it.includes_submission) {
        return mistake(
            "the tests in unit/ use nothing of the reference, so any submission would pass them; if unit/ holds a solution or a stub, remove it",
        );
    }
    let used: Names = own
        .iter()
        .flat_map(|it| &it.symbols)
        .map(|it| it.name.clone())
        .collect();
    let declared = words_in(
        context,
        context
            .assignment
            .provided
            .iter()
            .filter(|(path, _)| is_header(path)),
    )?;
    for (name, visibility) in &mut suite.defined {
        if *visibility == Visibility::Source || name == "main" {
            continue;
        }
        if used.contains(name) {
            *visibility = Visibility::Replacing;
        } else if declared.contains(name)
            || ALLOCATORS.contains(&name.as_str())
            || name.starts_with("__wrap_")
        {
            *visibility = Visibility::Offered;
        }
    }
    add_stand_in(context, suite)?;
    Ok(Ok(()))
}

fn unit_test(name: &str, path: &str) -> UnitTest {
    UnitTest {
        name: name.into(),
        file: path[FOLDER.len()..].into(),
    }
}

fn reference_fails<T>(name: &str, reason: &str) -> Checked<T> {
    mistake(format!(
        "the reference fails a unit test; correct the reference or the test:\n{name}: {reason}"
    ))
}

fn left_out(name: &str, reason: &str) -> Remark {
    Remark::Plain(format!(
        "the unit test `{name}` counts for nobody, since {reason}"
    ))
}

/// Runs the reference once, and warns if that takes long.
fn run_reference<T>(
    context: &JobContext,
    (suite, reference): (&Suite, &Binary),
    name: &str,
    warnings: &mut Vec<Remark>,
    read: impl Fn(Report) -> Result<T, JobError>,
) -> Result<T, JobError> {
    let limits = context.limits(Variant::Plain);
    let judge = |run: &Run, _: &Folder| read(Report::of(run, limits));
    let (result, time) = context.run_repeatedly(reference, &suite.trial(name), limits, judge)?;
    if time.is_some_and(|time| time > limits.cpu / 2) {
        warnings.push(crate::prepare::slow_reference(name));
    }
    Ok(result)
}

fn try_functions(
    context: &JobContext,
    suite: &Suite,
    reference: &Binary,
    warnings: &mut Vec<Remark>,
) -> Checked<(Vec<UnitTest>, Option<Expected>)> {
    let mut tests = Vec::new();
    for source in &suite.sources {
        for name in &source.functions {
            let read = |report: Report| {
                Ok((
                    report.failure(context)?,
                    report.state,
                    report.passed_an_ignore,
                ))
            };
            match run_reference(context, (suite, reference), name, warnings, read)? {
                (None, ..) => tests.push(unit_test(name, &source.path)),
                (_, State::Ignored, _) => {
                    warnings.push(left_out(name, "it calls `TEST_IGNORE_MESSAGE`"))
                }
                (Some(failure), _, true) => {
                    let reason = format!(
                        "it has `TEST_IGNORE()`, and the reference fails it: {}",
                        failure.message
                    );
                    warnings.push(left_out(name, &reason));
                }
                (Some(failure), ..) => return reference_fails(name, &failure.message),
            }
        }
    }
    Ok(Ok((tests, None)))
}

fn try_tap(
    context: &JobContext,
    suite: &Suite,
    reference: &Binary,
    warnings: &mut Vec<Remark>,
) -> Checked<(Vec<UnitTest>, Option<Expected>)> {
    let read = |report: Report| {
        // A suite may end by calling `exit`.
        let early = report
            .interruption()
            .filter(|_| report.state == State::Failed || !report.has_exited());
        Ok((Stream::of(&report), early, report.text.len() >= TEXT_BYTES))
    };
    let (stream, early, is_cut) = run_reference(
        context,
        (suite, reference),
        UnitTest::WHOLE_SUITE,
        warnings,
        read,
    )?;
    let count = stream.points.len();
    if let Some(failure) = early {
        return reference_fails(&format!("after {count} results"), &failure.message);
    }
    if is_cut {
        return mistake(format!(
            "the tests in unit/ print over {} KiB of TAP; print less",
            TEXT_BYTES >> 10
        ));
    }
    if count == 0 {
        return mistake(
            "unit/ has no function `void test_NAME(void)`, and its files print no line of TAP, such as `ok 1 - NAME`; add either, and keep a framework's files in unit/ too",
        );
    }
    if let Some(plan) = stream.plan.filter(|&plan| plan != count) {
        return mistake(format!(
            "the tests in unit/ plan {plan} results, but report {count} with the reference; correct the plan or the reference"
        ));
    }
    let mut tests = Vec::new();
    for point in &stream.points {
        match (point.has_directive, point.is_ok) {
            (true, _) => warnings.push(left_out(&point.name, "it is marked SKIP or TODO")),
            (_, true) => tests.push(unit_test(&point.name, FOLDER)),
            (_, false) => return reference_fails(&point.name, "the test reported `not ok`"),
        }
    }
    Ok(Ok((tests, Some(Expected::of(&stream)))))
}
