//! Runs jobs on small assignments, with the real gcc in the real sandbox.

mod build;
mod full_disk;
mod function;
mod judge;
mod prepare;
mod projects;
mod refute;

use std::sync::LazyLock;

use proofmark_course::{Assignment, Test};
use proofmark_model::verdict::{Build, Case, Tests};
use proofmark_model::{Blobs, Digest, Files, MemoryBlobs};
use proofmark_plan::{Job, Outcome, Preparation, Subject};
use proofmark_runner::{JobContext, JobError, Runner};
use proofmark_testbed::{assert_holds, binary};

static RUNNER: LazyLock<Runner> =
    LazyLock::new(|| Runner::new().unwrap().with_analyser(&binary()).unwrap());
static BLOBS: LazyLock<MemoryBlobs> = LazyLock::new(MemoryBlobs::default);

fn blob(bytes: impl AsRef<[u8]>) -> Digest {
    BLOBS.put(bytes.as_ref()).unwrap()
}

fn files(contents: &[(&str, &str)]) -> Files {
    contents
        .iter()
        .map(|&(path, text)| (path.into(), blob(text)))
        .collect()
}

/// A program whose `main` has this body, on line 6.
fn source(body: &str) -> String {
    let includes =
        ["stdio", "stdlib", "string", "time"].map(|name| format!("#include <{name}.h>\n"));
    format!(
        "{}int main(int argc, char **argv) {{\n{body}\n}}\n",
        includes.concat()
    )
}

fn program(body: &str) -> Files {
    files(&[("main.c", &source(body))])
}

fn test(stdin: &str, stdout: Option<&str>) -> Test {
    Test {
        name: "1".into(),
        stdin: blob(stdin),
        stdout: stdout.map(blob),
        argv: Vec::new(),
        exit: None,
        files: Files::new(),
        stderr: None,
        expect: Files::new(),
    }
}

/// An assignment with one test, which has no input and expects the reference's output.
fn assignment(reference: &str) -> Assignment {
    Assignment {
        reference: files(&[("reference.c", &source(reference))]),
        tests: vec![test("", None)],
        ..Assignment::default()
    }
}

fn stored(assignment: &Assignment) -> Digest {
    blob(serde_json::to_vec(assignment).unwrap())
}

fn context(assignment: &Assignment) -> JobContext<'static> {
    JobContext::new(&RUNNER, &*BLOBS, stored(assignment)).unwrap()
}

fn preparation(assignment: &Assignment) -> Preparation {
    let job = Job::Prepare {
        assignment: stored(assignment),
        inputs: assignment.grammar.is_some(),
    };
    match RUNNER.run(&job, &*BLOBS).unwrap().outcome {
        Outcome::Prepare(preparation) => preparation,
        other => panic!("{other:?}"),
    }
}

fn ready(assignment: &Assignment) -> (Digest, Vec<String>) {
    match preparation(assignment) {
        Preparation::Ready {
            prepared, warnings, ..
        } => (
            prepared,
            warnings
                .iter()
                .map(|remark| remark.message().into())
                .collect(),
        ),
        Preparation::Broken { message } => panic!("{message}"),
    }
}

fn try_grade(assignment: &Assignment, files: Files) -> Result<(Build, Tests), JobError> {
    let subject = Subject {
        assignment: stored(assignment),
        prepared: ready(assignment).0,
        files,
    };
    let finished = RUNNER.run(&Job::Test { subject, run: true }, &*BLOBS)?;
    match finished.outcome {
        Outcome::Test { build, tests, .. } => Ok((build, tests)),
        other => panic!("{other:?}"),
    }
}

/// The first test of a submission that builds.
#[track_caller]
fn case(assignment: &Assignment, files: Files) -> Case {
    let (build, mut tests) = try_grade(assignment, files).unwrap();
    assert_eq!(build, Build::Ok);
    tests.cases.remove(0)
}
